/* Turns a bound query into a plan, and a plan into EXPLAIN's text. */
#pragma once

#include "planner/plan.h"

/* What has been learnt of the tables' contents. One for a database, safe from any thread. */
struct statistics;

MUST_USE enum status statistics_create(struct statistics **statistics, struct error *err);
void statistics_free(struct statistics *statistics);
/* ANALYZE and DROP: the table's are gathered anew when next needed. */
void statistics_forget(struct statistics *statistics, const struct table *table);

struct plan_request {
    struct store *store;
    struct store_view *view; /* For estimates only. */
    struct statistics *statistics;
    const struct sql_context *context;
    const struct budget *budget; /* For estimates only; or NULL. */
    /* The user's, for estimates only: the plan is right for any values. NULL if unknown. */
    const struct value *parameters;
    bool plain; /* No rewrites, key ranges or indexes: the oracle that tests compare against. */
    bool no_pushdown; /* A remote store's fragments stay on the client. */
    bool paged;       /* A local store's are run as a remote one's are. */
};

/* Consumes `query`, which it rewrites in place. The plan lies in `arena`, as the query must. */
MUST_USE enum status plan_query(struct arena *arena, struct query *query,
                                const struct plan_request *request, const struct plan **plan,
                                struct error *err);

/*
 * Whether planning again is likely to pay, because these parameters or the tables' sizes are far
 * from those that the plan was made for. Called before every execution, so it must be very cheap
 * for a plan that had no real choice. `executions` counts those since planning.
 */
bool plan_is_stale(const struct plan *plan, const struct plan_request *request,
                   uint64_t executions);

struct explain_options {
    bool json;
    bool costs;
    const char *action;                   /* Such as "UPDATE orders", above the plan; or NULL. */
    const struct node_counters *counters; /* By node number, for ANALYZE; or NULL. */
    int64_t micros;                       /* The whole run's, for ANALYZE. */
};

/* Appends lines that each end in '\n', or one JSON value. */
MUST_USE enum status plan_explain(struct buffer *out, const struct plan *plan,
                                  const struct plan_request *request,
                                  const struct explain_options *options, struct error *err);
