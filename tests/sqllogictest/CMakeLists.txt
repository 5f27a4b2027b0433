add_executable(sqllogictest main.c)
target_link_libraries(sqllogictest PRIVATE bennu_inner)
add_test(NAME sqllogictest COMMAND sqllogictest ${CMAKE_CURRENT_SOURCE_DIR}/sample.test)
