# Each NAME_test.c here is a suite, simulation_NAME_test, that runs SQL on a simulated disk.
# The other C files are its helpers. The linker hands some of the C library's calls to the tests.
file(GLOB sources CONFIGURE_DEPENDS *.c)
set(suites ${sources})
list(FILTER suites INCLUDE REGEX "_test\\.c$")
list(FILTER sources EXCLUDE REGEX "_test\\.c$")
add_library(test_simulation STATIC ${sources})
target_link_libraries(test_simulation PUBLIC test_base bennu_inner)
target_link_options(test_simulation INTERFACE LINKER:--wrap=clock_gettime)
foreach(suite ${suites})
  get_filename_component(name ${suite} NAME_WE)
  bennu_suite(simulation_${name} ${suite} test_simulation)
endforeach()

foreach(function malloc calloc realloc aligned_alloc mmap)
  target_link_options(simulation_allocation_test PRIVATE LINKER:--wrap=${function})
endforeach()
