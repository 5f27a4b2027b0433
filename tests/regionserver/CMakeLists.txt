# What the region servers run, without a JVM: under the same cap on memory, on made-up requests.
add_library(test_fragments STATIC tape.c trial.c ${PROJECT_SOURCE_DIR}/regionserver/allowance.c)
target_link_libraries(test_fragments PUBLIC bennu_inner)
target_link_options(test_fragments INTERFACE ${BENNU_ALLOWANCE_FLAGS})
bennu_suite(regionserver_fragment_test fragment_test.c test_fragments test_support)
if(BENNU_HBASE)
  target_sources(test_fragments PRIVATE requests.c)
  bennu_suite(regionserver_request_test request_test.c test_fragments test_support)
endif()
