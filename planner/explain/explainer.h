/* The state of one EXPLAIN, and the words for expressions. */
#pragma once

#include "planner/explain/report.h"
#include "planner/statistics/estimator.h"

/* The names of the columns that an expression reads: those of `first`, then those of `second`. */
struct column_names {
    const char *const *first;
    size_t first_count;
    const char *const *second;
};

struct explainer {
    const struct plan *plan;
    const struct explain_options *options;
    struct estimator estimator;
    struct report report;
    struct buffer line; /* The title or note that is being put together. */
    struct column_names names;
    bool remote; /* The store is. */
};

static inline void explain_text(struct explainer *explainer, const char *text)
{
    buffer_append_text(&explainer->line, text);
}

/* These append to the line, with `names`. Long ones are cut short. */
void explain_expr(struct explainer *explainer, const struct expr *expr);
void explain_list(struct explainer *explainer, expr_list exprs, const char *separator);
void explain_order(struct explainer *explainer, sort_list order);
void explain_aggregation(struct explainer *explainer, const struct aggregation *aggregation);
void explain_count(struct explainer *explainer, const struct expr *count,
                   const struct expr *offset);

/* These make the line a new step's title, or a note, and empty it. */
MUST_USE enum status explain_open(struct explainer *explainer, struct error *err);
MUST_USE enum status explain_note(struct explainer *explainer, const char *key, struct error *err);

/* The node's estimates, and what it really did. */
void explain_figures(struct explainer *explainer, const struct plan_node *node);
/* Opens the step of a PLAN_SCAN. */
MUST_USE enum status explain_scan(struct explainer *explainer, const struct plan_node *node,
                                  struct error *err);
