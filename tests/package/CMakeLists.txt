# Programs of users are not built with sanitizers, and so cannot link a library that is.
if(NOT BENNU_SANITIZE)
  foreach(way installed deb fetched)
    add_test(NAME package_${way} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check.sh ${way} ${PROJECT_BINARY_DIR})
  endforeach()
endif()

# Only so that the compiler and the linter see it.
add_library(package_first OBJECT first.c)
target_link_libraries(package_first PRIVATE bennu_static)
