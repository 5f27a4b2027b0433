pkg_check_modules(READLINE REQUIRED IMPORTED_TARGET readline)

# Everything but main(), so that tests and fuzz targets can link it.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/cli/main\\.c$")
if(BENNU_KERNELS)
  bennu_pin_kernels(${sources})
endif()
add_library(bennu_cli STATIC ${sources})
# The library as users get it, so the program can reach nothing but its API; and its own base/.
target_link_libraries(bennu_cli PUBLIC bennu_server PkgConfig::READLINE)

add_executable(bennu main.c)
target_link_libraries(bennu PRIVATE bennu_cli)
install(TARGETS bennu)
install(FILES bennu.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ${PROJECT_SOURCE_DIR}/server/bennu.service DESTINATION lib/systemd/system)
