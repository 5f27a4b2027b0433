# The programs and coprocessors of docs/examples/.
set(examples ${PROJECT_SOURCE_DIR}/docs/examples)
set(public_headers ${PROJECT_SOURCE_DIR}/api ${PROJECT_SOURCE_DIR}/exec/coprocessor)

function(example_program name expected)
  add_executable(example_${name} ${examples}/${name}.c)
  target_include_directories(example_${name} PRIVATE ${public_headers})
  target_link_libraries(example_${name} PRIVATE $<IF:$<BOOL:${BENNU_LTO}>,bennu_whole,bennu_api>)
  add_test(NAME example_${name} COMMAND example_${name} ${CMAKE_CURRENT_BINARY_DIR}/${name}.db)
  set_tests_properties(example_${name} PROPERTIES PASS_REGULAR_EXPRESSION "^${expected}\n$")
endfunction()
example_program(first "3 Edsger\n2 Grace")
example_program(threaded_writer "1000 visits")
example_program(bulk_load "200000 readings, mean 19.5")

foreach(source ${examples}/audit.c ${examples}/top_k.c outdated.c)
  get_filename_component(name ${source} NAME_WE)
  add_library(coprocessor_${name} MODULE ${source})
  target_include_directories(coprocessor_${name} PRIVATE ${public_headers})
  set_target_properties(coprocessor_${name} PROPERTIES PREFIX "" OUTPUT_NAME ${name})
  add_dependencies(api_coprocessor_test coprocessor_${name})
endforeach()
target_compile_definitions(api_coprocessor_test
                           PRIVATE COPROCESSOR_DIRECTORY="${CMAKE_CURRENT_BINARY_DIR}")
