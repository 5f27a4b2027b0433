/* The 22 TPC-H queries, on the data and the texts that fetch_tpch.sh has put in INPUTS/tpch-SCALE.
 */
#include <math.h>

#include "tests/bench/sql.h"

#define QUERY_COUNT 22
#define MONEY " DECIMAL(15,2)"

static const struct {
    const char *name;
    const char *key;
    const char *columns;
} tables[] = {
    {"region", "r_regionkey", "r_regionkey INTEGER, r_name VARCHAR, r_comment VARCHAR"},
    {"nation", "n_nationkey",
     "n_nationkey INTEGER, n_name VARCHAR, n_regionkey INTEGER, n_comment VARCHAR"},
    {"supplier", "s_suppkey",
     "s_suppkey INTEGER, s_name VARCHAR, s_address VARCHAR, s_nationkey INTEGER, s_phone VARCHAR, "
     "s_acctbal" MONEY ", s_comment VARCHAR"},
    {"customer", "c_custkey",
     "c_custkey INTEGER, c_name VARCHAR, c_address VARCHAR, c_nationkey INTEGER, c_phone VARCHAR, "
     "c_acctbal" MONEY ", c_mktsegment VARCHAR, c_comment VARCHAR"},
    {"part", "p_partkey",
     "p_partkey INTEGER, p_name VARCHAR, p_mfgr VARCHAR, p_brand VARCHAR, p_type VARCHAR, "
     "p_size INTEGER, p_container VARCHAR, p_retailprice" MONEY ", p_comment VARCHAR"},
    {"partsupp", "ps_partkey, ps_suppkey",
     "ps_partkey INTEGER, ps_suppkey INTEGER, ps_availqty INTEGER, ps_supplycost" MONEY
     ", ps_comment VARCHAR"},
    {"orders", "o_orderkey",
     "o_orderkey BIGINT, o_custkey INTEGER, o_orderstatus VARCHAR, o_totalprice" MONEY ", "
     "o_orderdate DATE, o_orderpriority VARCHAR, o_clerk VARCHAR, o_shippriority INTEGER, "
     "o_comment VARCHAR"},
    {"lineitem", "l_orderkey, l_linenumber",
     "l_orderkey BIGINT, l_partkey INTEGER, l_suppkey INTEGER, l_linenumber INTEGER, "
     "l_quantity" MONEY ", l_extendedprice" MONEY ", l_discount" MONEY ", l_tax" MONEY ", "
     "l_returnflag VARCHAR, l_linestatus VARCHAR, l_shipdate DATE, l_commitdate DATE, "
     "l_receiptdate DATE, l_shipinstruct VARCHAR, l_shipmode VARCHAR, l_comment VARCHAR"},
};

static void load(struct sql_conn *conn, const struct job *job)
{
    double start = seconds_now();
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s/tpch-%g/%s.csv", job->inputs, job->scale, tables[i].name);
        if (sql_dialect.loads_without_key)
            sql_exec(conn, "CREATE TABLE %s (%s)", tables[i].name, tables[i].columns);
        else
            sql_exec(conn, "CREATE TABLE %s (%s, PRIMARY KEY (%s))", tables[i].name,
                     tables[i].columns, tables[i].key);
        sql_load(conn, tables[i].name, path);
    }
    if (sql_dialect.after_load != NULL)
        sql_exec(conn, "%s", sql_dialect.after_load);
    measure_time("load", seconds_now() - start, NULL);
}

static double run_query(struct sql_conn *conn, const struct job *job, int number)
{
    char path[PATH_MAX];
    char text[8192];
    snprintf(path, sizeof path, "%s/tpch-%g/q%d.sql", job->inputs, job->scale, number);
    FILE *file = fopen(path, "r");
    if (file == NULL)
        die("cannot read %s: %m", path);
    text[fread(text, 1, sizeof text - 1, file)] = '\0';
    fclose(file);
    char name[16];
    snprintf(name, sizeof name, "Q%d", number);
    return query_measure(conn, name, text);
}

void workload_tpch(const struct job *job)
{
    struct sql_db *db = sql_open(job, true);
    struct sql_conn *conn = sql_connect(db);
    load(conn, job);
    double logarithms = 0;
    for (int number = 1; number <= QUERY_COUNT; number++)
        logarithms += log(run_query(conn, job, number));
    measure_time("geometric mean", exp(logarithms / QUERY_COUNT), NULL);
    sql_disconnect(conn);
    sql_close(db);
}
