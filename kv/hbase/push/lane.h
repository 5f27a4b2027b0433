/* Takes the pages of one stretch of a table, one after another, from its server if it can. */
#pragma once

#include "kv/hbase/client/scan.h"
#include "kv/hbase/hbase.h"
#include "kv/hbase/push/feed.h"

/* What the lanes of a push share. */
struct push_route {
    const struct push_request *request;
    struct hbase_view *view;
    struct hbase_space *space;
    struct hbase_caller caller;
    struct decoder *decoder;
    struct hbase_selection selection; /* What the servers read for a page. */
    struct slice encoded_space;
    const struct key_range *ranges; /* Of rowkeys. */
    size_t range_count;
    uint64_t wanted_rows;
    uint64_t rows_read;
    struct buffer message;
    struct page_room room;
    struct arena scratch;
};

/* Zero it before its first use. */
struct push_lane {
    struct hbase_scanner *scanner;
    struct buffer low; /* What is left of the stretch, as a key_range. */
    struct buffer high;
    enum {
        LANE_DONE,
        LANE_READY,
        LANE_SENT,
        LANE_IN_DOUBT, /* The client makes the next page, a short one. */
        LANE_LOCAL,    /* It makes all the rest. */
    } state;
};

void push_lane_free(struct push_lane *lane);
/* Leaves the lane done if the stretch meets none of the route's ranges. */
MUST_USE enum status push_lane_begin(struct push_lane *lane, struct push_route *route,
                                     struct key_range stretch, struct error *err);
/* Asks for the next page without waiting, if the lane is ready. */
MUST_USE enum status push_lane_send(struct push_lane *lane, struct push_route *route,
                                    struct error *err);
/*
 * Takes the next page, into the route's room, and moves past it. It is not found if the server has
 * left it to the client; then call again. The lane is not done.
 */
MUST_USE enum status push_lane_take(struct push_lane *lane, struct push_route *route,
                                    struct push_page *page, struct error *err);
