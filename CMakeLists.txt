cmake_minimum_required(VERSION 3.22)
project(Bennu VERSION 0.1.0 LANGUAGES C
        DESCRIPTION "PostgreSQL-style SQL over wide-column storage")

include(GNUInstallDirs)
if(PROJECT_IS_TOP_LEVEL)
  option(BUILD_TESTING "Build the tests" ON)
endif()
option(BENNU_PROGRAM "Build the bennu program, which needs readline" ${PROJECT_IS_TOP_LEVEL})
option(BENNU_LTO "Optimise across files; needs GCC" OFF)
option(BENNU_FUZZ "Build the libFuzzer targets; needs Clang" OFF)
option(BENNU_WERROR "Treat warnings as errors" OFF)
set(BENNU_SANITIZE "" CACHE STRING "Sanitizers, such as address,undefined or thread")
if(NOT CMAKE_BUILD_TYPE AND PROJECT_IS_TOP_LEVEL)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

set(CMAKE_C_STANDARD 17)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_compile_definitions(_GNU_SOURCE BENNU_VERSION_TEXT="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla
                    -Wno-missing-field-initializers -fno-strict-aliasing -fno-math-errno
                    -ffp-contract=off $<$<BOOL:${BENNU_WERROR}>:-Werror>)
if(BENNU_SANITIZE)
  add_compile_definitions(BENNU_BASELINE_KERNELS)
  add_compile_options(-fsanitize=${BENNU_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${BENNU_SANITIZE})
endif()

if(BENNU_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()
if(BENNU_LTO)
  set(BENNU_LTO_LINK_FLAGS -O3 -flto=auto -fPIC -flinker-output=nolto-rel)
endif()
# A project that embeds Bennu and names no build type still gets a fast database.
if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  add_compile_options(-O2 -DNDEBUG)
endif()

find_package(PkgConfig REQUIRED)
set(BENNU_PACKAGES zlib liblz4 libzstd icu-uc icu-i18n libpcre2-8 yajl libcrypto)
pkg_check_modules(BENNU_DEPENDENCIES REQUIRED ${BENNU_PACKAGES})
find_path(BENNU_XXHASH_INCLUDE xxhash.h REQUIRED)
set(BENNU_SYSTEM_LIBRARIES ${BENNU_DEPENDENCIES_LDFLAGS} -pthread -lm -ldl)

# Makes the library bennu_NAME from the folder NAME, on top of the folder before it.
function(bennu_folder name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${name}/*.c)
  add_library(bennu_${name} STATIC ${sources})
  target_link_libraries(bennu_${name} PUBLIC ${ARGN})
  target_compile_options(bennu_${name} PRIVATE $<$<BOOL:${BENNU_LTO}>:-flto>)
  if(EXISTS ${PROJECT_SOURCE_DIR}/${name}/CMakeLists.txt)
    add_subdirectory(${name})
  endif()
endfunction()

add_library(bennu_system INTERFACE)
target_include_directories(bennu_system INTERFACE ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR})
target_include_directories(bennu_system SYSTEM INTERFACE ${BENNU_DEPENDENCIES_INCLUDE_DIRS}
                                                         ${BENNU_XXHASH_INCLUDE})
target_link_libraries(bennu_system INTERFACE ${BENNU_SYSTEM_LIBRARIES})

set(BENNU_FOLDERS base kv sql index planner exec api)
set(below bennu_system)
foreach(folder ${BENNU_FOLDERS})
  bennu_folder(${folder} ${below})
  set(below bennu_${folder})
endforeach()
add_subdirectory(api/package)

# What the project's own programs link: the whole library, with its inner names visible.
add_library(bennu_inner INTERFACE)
target_link_libraries(bennu_inner INTERFACE $<IF:$<BOOL:${BENNU_LTO}>,bennu_whole,bennu_api>)
if(BENNU_PROGRAM)
  add_subdirectory(server)
  add_subdirectory(cli)
endif()

if(PROJECT_IS_TOP_LEVEL AND BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()
