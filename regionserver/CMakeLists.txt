# What runs inside HBase's region servers: bennu-coprocessor.jar and libbennu_region.so.
# Neither is part of the default build, as the jar needs Maven. The target bennu_coprocessor
# builds both, and so does `cmake --install`.
find_package(Java 9 QUIET COMPONENTS Development)
find_program(BENNU_MAVEN mvn)
if(Java_FOUND)
  get_filename_component(compiler ${Java_JAVAC_EXECUTABLE} REALPATH)
  get_filename_component(programs ${compiler} DIRECTORY)
  find_path(BENNU_JNI_INCLUDE jni.h HINTS ${programs}/../include)
endif()
if(NOT Java_FOUND OR NOT BENNU_JNI_INCLUDE OR NOT BENNU_MAVEN)
  message(STATUS "Bennu's HBase coprocessor: OFF, for want of a JDK or Maven")
  return()
endif()

add_library(bennu_region MODULE EXCLUDE_FROM_ALL allowance.c entry.c)
set_target_properties(bennu_region PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_include_directories(bennu_region SYSTEM PRIVATE ${BENNU_JNI_INCLUDE} ${BENNU_JNI_INCLUDE}/linux)
target_link_libraries(bennu_region PRIVATE bennu_inner)
target_link_options(bennu_region PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map,--gc-sections,--as-needed
  ${BENNU_ALLOWANCE_FLAGS})
if(NOT BENNU_SANITIZE)
  target_link_options(bennu_region PRIVATE LINKER:--no-undefined)
endif()

# The file holds the jars' paths, which javac takes as an argument file.
set(classpath ${CMAKE_CURRENT_BINARY_DIR}/classpath)
add_custom_command(OUTPUT ${classpath} DEPENDS pom.xml VERBATIM
  COMMENT "Fetching HBase's jars with Maven"
  COMMAND ${CMAKE_COMMAND} -E rm -f ${classpath}
  COMMAND ${BENNU_MAVEN} -B -q -f ${CMAKE_CURRENT_SOURCE_DIR}/pom.xml dependency:build-classpath
          -Dmdep.outputFile=${classpath})

file(GLOB sources CONFIGURE_DEPENDS java/bennu/hbase/*.java)
set(classes ${CMAKE_CURRENT_BINARY_DIR}/classes)
set(jar ${PROJECT_BINARY_DIR}/bennu-coprocessor.jar)
add_custom_command(OUTPUT ${jar} DEPENDS ${sources} ${classpath} VERBATIM
  COMMENT "Building bennu-coprocessor.jar"
  COMMAND ${CMAKE_COMMAND} -E rm -rf ${classes}
  COMMAND ${Java_JAVAC_EXECUTABLE} --release 8 -proc:none -Xlint:all,-options,-path,-classfile
          $<$<BOOL:${BENNU_WERROR}>:-Werror> -cp @${classpath} -d ${classes} ${sources}
  COMMAND ${Java_JAR_EXECUTABLE} cf ${jar} -C ${classes} .
  COMMAND_EXPAND_LISTS)
add_custom_target(bennu_coprocessor DEPENDS ${jar} bennu_region)

# A machine that cannot reach Maven's repository still gets the rest.
install(CODE "
  if(NOT DEFINED ENV{BENNU_NO_MAVEN})
    execute_process(RESULT_VARIABLE failed
      COMMAND \"${CMAKE_COMMAND}\" --build \"${CMAKE_BINARY_DIR}\" --target bennu_coprocessor)
    if(failed)
      message(WARNING \"The HBase coprocessor could not be built, and is not installed.\")
    endif()
  endif()")
install(FILES ${jar} DESTINATION ${CMAKE_INSTALL_DATADIR}/bennu OPTIONAL)
install(FILES $<TARGET_FILE:bennu_region> DESTINATION ${CMAKE_INSTALL_LIBDIR} OPTIONAL)
