/* Random conditions on random tables, and the check that every plan gives PostgreSQL's answer. */
#pragma once

#include "tests/oracle/tables.h"

#define QUERY_PARAMETERS_MAX 200

/* A SELECT without its first word. All its values are parameters, which are drawn for each run. */
struct random_query {
    struct buffer text;
    enum row_order order;
    struct {
        const struct random_table *table;
        const struct column_test *test;
    } parameters[QUERY_PARAMETERS_MAX];
    uint32_t parameter_count;
};

/* Appends a condition on the table's columns, each named with `prefix` before it. */
void random_query_add_condition(struct random_query *query, const struct random_table *table,
                                const char *prefix);

/*
 * Runs the query with its values written out, under each of `hints` (ended by NULL) and with plain
 * plans; then prepared, with other values. Fails the test unless all answers are PostgreSQL's.
 */
void random_query_check(struct random_query *query, const struct random_table *table,
                        const char *const *hints);
