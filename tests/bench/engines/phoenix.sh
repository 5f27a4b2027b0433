#!/bin/sh
# Phoenix's worker, which the build installs as bench_phoenix. Its own cluster must be running.
source='@CMAKE_CURRENT_SOURCE_DIR@'
BENNU_HBASE_HOME=$5/hbase exec "$source/../hbase/cluster/run" java -Xmx2g -XX:+UseParallelGC \
    "$source/engines/PhoenixWorker.java" "$3"
