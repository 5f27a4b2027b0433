/*
 * What a table asks of each row that is written: defaults, generated columns, NOT NULL and CHECK.
 * Rules belong to one thread.
 */
#pragma once

#include "exec/write/row/shape.h"
#include "index/site.h"

struct column_rule {
    uint32_t position;
    struct evaluator *evaluator;
};
typedef LIST(struct column_rule) column_rule_list;

struct check_rule {
    const struct check *check;
    struct evaluator *evaluator;
};

struct constraints {
    LIST(uint32_t) not_null;        /* Positions, ascending. */
    LIST(struct check_rule) checks; /* By name, which is PostgreSQL's order. */
};

struct row_rules {
    /* For a new row, in this order. The first two give its key. */
    column_rule_list key_defaults;
    column_rule_list key_generated;
    column_rule_list other_defaults;
    column_rule_list other_generated;
    struct constraints on_insert;

    /* For a stored row: only those that read what the shape affects. */
    column_rule_list regenerated;
    struct constraints on_update;
};

MUST_USE enum status row_rules_init(struct row_rules *rules, const struct table_site *site,
                                    const struct write_shape *shape, bool inserts,
                                    struct error *err);

MUST_USE static inline enum status column_rules_apply(const column_rule_list *rules,
                                                      struct value *row, struct error *err)
{
    for (size_t i = 0; i < rules->count; i++) {
        struct value value;
        TRY(evaluate_row(rules->items[i].evaluator, row, &value, err));
        row[rules->items[i].position] = value;
    }
    return STATUS_OK;
}

/* Fails with 23502 or 23514, and leaves the detail to constraints_explain(). */
MUST_USE enum status constraints_test(const struct constraints *constraints,
                                      const struct table *table, const struct value *row,
                                      struct error *err);
/* The same for many rows, but the error says only that some row is at fault. */
MUST_USE enum status constraints_test_batch(const struct constraints *constraints,
                                            const struct table *table, const struct batch *rows,
                                            struct error *err);
/* Whether the error is one of those two. */
bool constraints_refused(const struct error *err);
/* Adds the whole failing row to such an error. */
enum status constraints_explain(const struct table_site *site, const struct value *row,
                                struct error *err);

/* Whether any selected row is NULL. */
bool vector_has_null(const struct vector *vector, struct selection selection);
/* Whether a CHECK holds for every selected row: it is true or NULL. */
MUST_USE enum status check_holds(struct evaluator *condition, const struct batch *batch,
                                 bool *holds, struct error *err);
