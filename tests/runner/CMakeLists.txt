add_executable(sql_runner cases.c main.c ../hbase/database.c)
target_link_libraries(sql_runner PRIVATE bennu_inner test_scratch)

file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/docs/*.md)
file(GLOB_RECURSE scripts CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/tests/sql/*.sql)
foreach(file ${scripts} ${pages})
  file(RELATIVE_PATH name ${PROJECT_SOURCE_DIR} ${file})
  add_test(NAME ${name} COMMAND sql_runner ${file})
endforeach()

if(BENNU_HBASE)
  add_dependencies(hbase_tests sql_runner)
  foreach(file ${scripts} ${pages})
    file(RELATIVE_PATH name ${PROJECT_SOURCE_DIR} ${file})
    add_test(NAME hbase:${name} COMMAND sql_runner -H ${PROJECT_SOURCE_DIR}/docs/hbase.md ${file}
             CONFIGURATIONS hbase)
    set_tests_properties(hbase:${name} PROPERTIES LABELS hbase)
  endforeach()
endif()
