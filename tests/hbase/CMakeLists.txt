# Each NAME_test.c is a suite, hbase_NAME_test, that needs a cluster: `./dev test hbase` starts one
# and names it in BENNU_HBASE. The other C files here are their helpers.
add_custom_target(hbase_tests)
if(NOT BENNU_HBASE)
  return()
endif()

add_compile_definitions(CLUSTER_SCRIPT="${CMAKE_CURRENT_SOURCE_DIR}/cluster/run")
file(GLOB sources CONFIGURE_DEPENDS *.c)
set(suites ${sources})
list(FILTER suites INCLUDE REGEX "_test\\.c$")
list(FILTER sources EXCLUDE REGEX "_test\\.c$")
if(sources)
  add_library(test_hbase STATIC EXCLUDE_FROM_ALL ${sources})
  target_link_libraries(test_hbase PUBLIC ${helpers} bennu_inner)
  set(helpers test_hbase)
endif()
foreach(suite ${suites})
  get_filename_component(name ${suite} NAME_WE)
  add_executable(hbase_${name} EXCLUDE_FROM_ALL ${suite})
  target_link_libraries(hbase_${name} PRIVATE ${helpers} bennu_inner)
  add_dependencies(hbase_tests hbase_${name})
  # Only `ctest -C hbase` runs it.
  add_test(NAME hbase_${name} COMMAND hbase_${name} CONFIGURATIONS hbase)
  set_tests_properties(hbase_${name} PROPERTIES LABELS hbase)
endforeach()
target_compile_definitions(hbase_mapping_test PRIVATE
  MAPPED_TABLES="${CMAKE_CURRENT_SOURCE_DIR}/mapped/tables.txt")
# It kills the servers that the others use.
set_tests_properties(hbase_faults_test PROPERTIES RUN_SERIAL ON)
target_link_libraries(hbase_sharing_test PRIVATE test_program)
foreach(function malloc calloc realloc aligned_alloc mmap)
  target_link_options(hbase_allocation_test PRIVATE LINKER:--wrap=${function})
endforeach()
target_link_options(hbase_client_test PRIVATE
  LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=free)
