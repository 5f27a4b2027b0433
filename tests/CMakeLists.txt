pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

add_library(test_scratch STATIC scratch.c)
target_link_libraries(test_scratch PRIVATE bennu_system)
add_library(test_postgres STATIC postgres.c)
target_link_libraries(test_postgres PRIVATE $<IF:$<BOOL:${BENNU_LTO}>,bennu_whole,bennu_base>)
add_library(test_support INTERFACE)
target_link_libraries(test_support INTERFACE PkgConfig::CMOCKA test_scratch test_postgres)

# The suites that ThreadSanitizer runs, which also have the label "threads".
add_custom_target(threaded_tests)

function(bennu_suite name source)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE ${ARGN})
  add_test(NAME ${name} COMMAND ${name})
  file(STRINGS ${source} starts_threads REGEX "pthread_create|thread_start|pool_create")
  if(starts_threads)
    set_tests_properties(${name} PROPERTIES LABELS threads)
    add_dependencies(threaded_tests ${name})
  endif()
endfunction()

# Each tests/FOLDER/NAME_test.c is a cmocka suite, FOLDER_NAME_test, for the library of that folder.
# The other C files beside it are helpers, which the suites of later folders can use too.
set(helpers test_support)
foreach(folder ${BENNU_FOLDERS})
  set(library $<IF:$<BOOL:${BENNU_LTO}>,bennu_whole,bennu_${folder}>)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.c)
  set(suites ${sources})
  list(FILTER suites INCLUDE REGEX "_test\\.c$")
  list(FILTER sources EXCLUDE REGEX "_test\\.c$")
  if(sources)
    add_library(test_${folder} STATIC ${sources})
    target_link_libraries(test_${folder} PUBLIC ${helpers} ${library})
    set(helpers test_${folder})
  endif()
  foreach(suite ${suites})
    get_filename_component(name ${suite} NAME_WE)
    bennu_suite(${folder}_${name} ${suite} ${helpers} ${library})
  endforeach()
endforeach()

# Folders with programs of their own.
file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(list ${lists})
  get_filename_component(folder ${list} DIRECTORY)
  add_subdirectory(${folder})
endforeach()

# Its thread only gives it a small stack. Each level of nested subqueries holds a mutex, and
# ThreadSanitizer can follow only 64.
set_tests_properties(api_limits_test PROPERTIES LABELS "")
