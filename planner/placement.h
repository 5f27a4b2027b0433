/* Divides a fragment between a remote store's servers and the client. */
#pragma once

#include "planner/planner.h"

/* Why some work stays on the client. */
struct obstacle {
    const char *text;        /* NULL if nothing does. */
    const struct expr *part; /* Or NULL: the part of an expression that `text` speaks of. */
};

struct placement {
    /*
     * What the servers do for each page of rows; NULL if the whole fragment runs on the client.
     * Its aggregate calls are partial ones, and its limit takes in the offset.
     */
    const struct fragment *shipped;
    bool merges; /* Each salt bucket is sent its own, and their rows are merged in key order. */
    struct fragment rest; /* Without an access: it reads the rows of `shipped`. */

    /* For EXPLAIN. The filters are over the access's columns, and may be NULL. */
    const struct expr *region_filter;
    const struct expr *client_filter;
    struct obstacle filter_obstacle;
    struct obstacle ending_obstacle; /* For the aggregate, top-N or limit. */
};

static inline bool plan_request_places(const struct plan_request *request)
{
    return request->paged || (request->store != NULL && store_abilities(request->store)->remote);
}

/* Places a PLAN_SCAN, if the request calls for that. `probed` if a loop join runs it for each row.
 */
MUST_USE enum status fragment_place(struct arena *arena, const struct plan_request *request,
                                    struct plan_node *node, bool probed, struct error *err);
