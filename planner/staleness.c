#include "planner/staleness.h"

#include "planner/statistics/estimator.h"

/* An estimate costs about as much as a short query, so this keeps its share to a few percent. */
#define CHECK_INTERVAL 128
/* Any plan is good for this few rows. */
#define ROWS_FLOOR 40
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

bool plan_is_stale(const struct plan *plan, const struct plan_request *request, uint64_t executions)
{
    bool due = (executions & (executions - 1)) == 0 || executions % CHECK_INTERVAL == 0;
    for (size_t i = 0; i < plan->watches.count; i++) {
        const struct key_watch *watch = plan->watches.items[i];
        if (watch->keyspace != NULL) {
            if ((due || watch->always) && keys_have_drifted(plan, watch, request))
                return true;
        } else if (request->parameters != NULL) {
            const struct value *value = &request->parameters[watch->parameter];
            if (has_drifted(watch->rows, value->null ? (double)INT64_MAX : (double)value->integer,
                            KEYS_DRIFT))
                return true;
        }
    }
    return false;
}
