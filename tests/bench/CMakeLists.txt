# `bench` runs one worker program for each engine, so that no engine shares a process with another.
# A peer's worker is built if its library is found, in BENNU_PEERS first.
set(BENNU_PEERS "$ENV{BENNU_PEERS}" CACHE PATH "A prefix that holds the engines to measure against")

add_executable(bench EXCLUDE_FROM_ALL driver.c results.c)
target_link_libraries(bench PRIVATE bennu_base test_scratch)
target_compile_definitions(bench PRIVATE BENCH_SOURCE="${CMAKE_CURRENT_SOURCE_DIR}"
                                         BENCH_PEERS="${BENNU_PEERS}")

add_library(bench_main OBJECT EXCLUDE_FROM_ALL worker.c)
add_library(bench_keyed OBJECT EXCLUDE_FROM_ALL workloads/orders.c workloads/ycsb.c
            workloads/sustained.c)
add_library(bench_large OBJECT EXCLUDE_FROM_ALL workloads/large.c)
add_library(bench_keyed_sql OBJECT EXCLUDE_FROM_ALL engines/keyed_sql.c)
add_library(bench_sql OBJECT EXCLUDE_FROM_ALL queries.c workloads/plans.c
            workloads/scans.c workloads/tpch.c workloads/wide.c workloads/wide_features.c)
add_library(bench_served OBJECT EXCLUDE_FROM_ALL workloads/pgbench.c workloads/serving.c
            workloads/wide_served.c)
foreach(part main keyed keyed_sql sql served large)
  target_link_libraries(bench_${part} PRIVATE bennu_system)
endforeach()

# The engine's file is an object of its own, so that the linter sees it even without the library.
function(bench_engine name)
  add_library(bench_${name}_engine OBJECT EXCLUDE_FROM_ALL engines/${name}.c)
  target_link_libraries(bench_${name}_engine PRIVATE bennu_system)
endfunction()

function(bench_worker name)
  add_executable(bench_${name} EXCLUDE_FROM_ALL $<TARGET_OBJECTS:bench_${name}_engine>)
  target_link_libraries(bench_${name} PRIVATE bench_main ${ARGN})
  add_dependencies(bench bench_${name})
endfunction()

function(bench_peer name library header)
  find_library(library_path ${library} HINTS ${BENNU_PEERS}/lib NO_CACHE)
  find_path(header_folder ${header} HINTS ${BENNU_PEERS}/include PATH_SUFFIXES postgresql NO_CACHE)
  if(header_folder)
    bench_engine(${name})
    target_include_directories(bench_${name}_engine SYSTEM PRIVATE ${header_folder})
  endif()
  if(library_path AND header_folder)
    bench_worker(${name} ${ARGN} ${library_path} bennu_base)
    # The peers bring their own, newer C++ runtime, which the linker does not look at.
    target_link_options(bench_${name} PRIVATE LINKER:--allow-shlib-undefined,--as-needed)
  endif()
endfunction()

bench_engine(bennu)
target_compile_definitions(bench_bennu_engine PRIVATE BENNU_PROGRAM="$<TARGET_FILE:bennu>")
bench_worker(bennu bench_keyed bench_keyed_sql bench_sql bench_served bench_large test_postgres
             bennu_inner)
add_dependencies(bench_bennu bennu)
bench_peer(sqlite sqlite3 sqlite3.h bench_keyed bench_keyed_sql bench_sql)
bench_peer(rocksdb rocksdb rocksdb/c.h bench_keyed)
bench_peer(duckdb duckdb stdint.h bench_sql)
bench_peer(postgres pq libpq-fe.h bench_sql bench_served test_postgres)

add_library(bench_cluster OBJECT EXCLUDE_FROM_ALL workloads/cluster.c)
target_link_libraries(bench_cluster PRIVATE bennu_system)
if(BENNU_HBASE)
  target_link_libraries(bench_bennu PRIVATE bench_cluster)
  configure_file(engines/phoenix.sh ${PROJECT_BINARY_DIR}/bench_phoenix @ONLY)
endif()
