# These suites run the bennu program as a user does, in a scratch folder that is their home too.
add_library(test_program STATIC program.c)
target_link_libraries(test_program PUBLIC test_support bennu_base)
target_compile_definitions(test_program PUBLIC BENNU_PROGRAM="$<TARGET_FILE:bennu>"
                                               TEST_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}")
add_dependencies(test_program bennu)

file(GLOB suites CONFIGURE_DEPENDS *_test.c)
foreach(suite ${suites})
  get_filename_component(name ${suite} NAME_WE)
  bennu_suite(cli_${name} ${suite} test_program bennu_cli)
endforeach()
