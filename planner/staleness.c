#include "planner/staleness.h"

#include "planner/statistics/estimator.h"

/* An estimate costs about as much as a short query, so this keeps its share to a few percent. */
#define CHECK_INTERVAL 128
/* Any plan is good for this few rows. */
#define ROWS_FLOOR 40
/* Beside a run of this cost for each table, planning again is not felt. */
#define COST_REPLANNED 2e6
#define KEYS_DRIFT 3
#define SIZE_DRIFT 2

static bool has_drifted(double then, double now, double factor)
{
    then = MAX(then, ROWS_FLOOR);
    now = MAX(now, ROWS_FLOOR);
    return now > then * factor || then > now * factor;
}

static NO_INLINE bool keys_have_drifted(const struct plan *plan, const struct key_watch *watch,
                                        const struct plan_request *request)
{
    struct estimator estimator = estimator_make(request, plan->user_parameter_count);
    struct key_estimate estimate;
    struct error err; /* The run will meet whatever went wrong. */
    enum status status = estimate_keys(&estimator, watch->keyspace, watch->keys, &estimate, &err);
    estimator_free(&estimator);
    return status == STATUS_OK && estimate.known &&
           has_drifted(watch->rows, estimate.rows, watch->keys != NULL ? KEYS_DRIFT : SIZE_DRIFT);
}

enum status plan_watch_cost(struct arena *arena, struct plan *plan, struct error *err)
{
    static const struct key_watch once = {WATCH_NOTHING};
    double reads = (double)plan->reads.count;
    if (plan->user_parameter_count > 0 && reads > 0 && plan->root->cost > COST_REPLANNED * reads) {
        plan->watches.count = 0;
        TRY_PUSH(arena, &plan->watches, err, &once);
    }
    return STATUS_OK;
}

static bool parameter_has_drifted(const struct key_watch *watch, const struct value *parameters)
{
    const struct value *value = &parameters[watch->parameter];
    return has_drifted(watch->rows, (double)(value->null ? INT64_MAX : value->integer), KEYS_DRIFT);
}

bool plan_is_stale(const struct plan *plan, const struct plan_request *request, uint64_t executions)
{
    bool due = (executions & (executions - 1)) == 0 || executions % CHECK_INTERVAL == 0;
    for (size_t i = 0; i < plan->watches.count; i++) {
        const struct key_watch *watch = plan->watches.items[i];
        if (watch->kind == WATCH_NOTHING ||
            (watch->kind == WATCH_KEYS
                 ? (due || watch->always) && keys_have_drifted(plan, watch, request)
                 : request->parameters != NULL &&
                       parameter_has_drifted(watch, request->parameters)))
            return true;
    }
    return false;
}
