file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(bennu_server STATIC ${sources})
target_link_libraries(bennu_server PUBLIC bennu_static bennu_base)
