# Each NAME_test.c here is a suite, oracle_NAME_test, that compares Bennu with a PostgreSQL server.
# The other C files are its helpers.
pkg_check_modules(LIBPQ REQUIRED IMPORTED_TARGET libpq)

file(GLOB sources CONFIGURE_DEPENDS *.c)
set(suites ${sources})
list(FILTER suites INCLUDE REGEX "_test\\.c$")
list(FILTER sources EXCLUDE REGEX "_test\\.c$")
add_library(test_oracle STATIC ${sources} ../hbase/database.c)
target_link_libraries(test_oracle PUBLIC test_support PkgConfig::LIBPQ bennu_inner)
foreach(suite ${suites})
  get_filename_component(name ${suite} NAME_WE)
  bennu_suite(oracle_${name} ${suite} test_oracle)
endforeach()

target_link_options(oracle_isolation_test PRIVATE LINKER:--wrap=pthread_cond_timedwait)
target_link_libraries(oracle_expression_test PRIVATE test_sql)

# These run on HBase too, where they turn the coprocessor's pushdown on and off as they go.
if(BENNU_HBASE)
  foreach(name access join_order query)
    add_dependencies(hbase_tests oracle_${name}_test)
    add_test(NAME hbase_oracle_${name}_test COMMAND oracle_${name}_test CONFIGURATIONS hbase)
    set_tests_properties(hbase_oracle_${name}_test PROPERTIES LABELS hbase
      ENVIRONMENT BENNU_ORACLE=hbase)
  endforeach()
endif()
