add_executable(sqllogictest main.c)
target_link_libraries(sqllogictest PRIVATE bennu_inner PkgConfig::BENNU_OPENSSL)
add_test(NAME sqllogictest COMMAND sqllogictest ${CMAKE_CURRENT_SOURCE_DIR}/sample.test)
