# The libraries that users link, and all that `cmake --install` and CPack put in place.
include(CMakePackageConfigHelpers)

set(archives)
foreach(folder ${BENNU_FOLDERS})
  list(APPEND archives $<TARGET_FILE:bennu_${folder}>)
endforeach()
list(TRANSFORM BENNU_FOLDERS PREPEND bennu_ OUTPUT_VARIABLE folder_targets)

# All folders as one object. Link-time optimisation, if it is on, runs once, here.
set(whole ${CMAKE_CURRENT_BINARY_DIR}/whole.o)
add_custom_command(OUTPUT ${whole} DEPENDS ${folder_targets} VERBATIM
  COMMAND ${CMAKE_C_COMPILER} -r -nostdlib ${BENNU_LTO_LINK_FLAGS} -o ${whole}
          -Wl,--whole-archive ${archives} -Wl,--no-whole-archive)
# The same with only bennu_* global, so that no inner name can clash with one of the user's.
set(sealed ${CMAKE_CURRENT_BINARY_DIR}/bennu.o)
add_custom_command(OUTPUT ${sealed} DEPENDS ${whole} VERBATIM
  COMMAND ${CMAKE_OBJCOPY} --wildcard --keep-global-symbol=bennu_* ${whole} ${sealed})
add_custom_target(bennu_objects DEPENDS ${sealed})
if(BENNU_LTO)
  add_library(bennu_whole STATIC ${whole})
  set_target_properties(bennu_whole PROPERTIES LINKER_LANGUAGE C)
  target_link_libraries(bennu_whole INTERFACE bennu_system)
  add_dependencies(bennu_whole bennu_objects)
endif()

# Users get a folder that holds the public headers and nothing else.
file(GLOB headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/api/bennu*.h
     ${PROJECT_SOURCE_DIR}/exec/coprocessor/bennu*.h)
foreach(header ${headers})
  get_filename_component(name ${header} NAME)
  configure_file(${header} ${PROJECT_BINARY_DIR}/public/${name} COPYONLY)
endforeach()

add_library(bennu_shared SHARED ${sealed})
add_library(bennu_static STATIC ${sealed})
foreach(library bennu_shared bennu_static)
  add_dependencies(${library} bennu_objects)
  set_target_properties(${library} PROPERTIES OUTPUT_NAME bennu LINKER_LANGUAGE C
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  target_include_directories(${library} INTERFACE $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/public>
                                                  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
endforeach()
set_target_properties(bennu_shared PROPERTIES EXPORT_NAME bennu VERSION ${PROJECT_VERSION}
                                              SOVERSION ${PROJECT_VERSION_MAJOR})
target_link_libraries(bennu_shared PRIVATE ${BENNU_SYSTEM_LIBRARIES})
target_link_options(bennu_shared PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
if(NOT BENNU_SANITIZE)
  target_link_options(bennu_shared PRIVATE LINKER:--no-undefined)
endif()
target_link_libraries(bennu_static INTERFACE ${BENNU_SYSTEM_LIBRARIES})
add_library(Bennu::bennu ALIAS bennu_shared)
add_library(Bennu::bennu_static ALIAS bennu_static)

set(cmake_folder ${CMAKE_INSTALL_LIBDIR}/cmake/Bennu)
install(TARGETS bennu_shared bennu_static EXPORT Bennu)
install(EXPORT Bennu NAMESPACE Bennu:: FILE BennuConfig.cmake DESTINATION ${cmake_folder})
write_basic_package_version_file(BennuConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/BennuConfigVersion.cmake DESTINATION ${cmake_folder})
install(FILES ${headers} TYPE INCLUDE)

# Paths are relative to the file, so that the prefix can be chosen at install time.
file(RELATIVE_PATH pkgconfig_to_prefix ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
file(RELATIVE_PATH pkgconfig_to_include ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
     ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(JOIN BENNU_SYSTEM_LIBRARIES " " private_libraries)
configure_file(bennu.pc.in bennu.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/bennu.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(PROJECT_IS_TOP_LEVEL)
  install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs TYPE DOC)
  install(FILES ${PROJECT_SOURCE_DIR}/README.md TYPE DOC)
  set(CPACK_GENERATOR DEB)
  set(CPACK_PACKAGE_NAME bennu)
  set(CPACK_PACKAGE_CONTACT "The Bennu developers")
  set(CPACK_PACKAGE_DESCRIPTION "An embedded database: the bennu shell, and the library with its header.")
  set(CPACK_STRIP_FILES ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION database)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  # What is loaded on first use does not show in the binaries.
  string(REGEX MATCH "^[0-9]+" icu_major ${BENNU_ICU_VERSION})
  string(REGEX MATCH "^[0-9]+" openssl_major ${BENNU_OPENSSL_VERSION})
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "libicu${icu_major}, libssl${openssl_major}")
  set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS less)
  include(CPack)
endif()
