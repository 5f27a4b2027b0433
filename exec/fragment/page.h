/* Runs a fragment that came as bytes, with the stages that run any query. */
#pragma once

#include "kv/push.h"

/*
 * A fragment_runner. The page is batches of the fragment's rows (rows.h); for an aggregate these
 * are the keys and each call's state. It uses the caller's thread, no file, and nothing of any
 * session.
 */
MUST_USE enum status fragment_run_page(struct slice fragment, struct page_feed *feed,
                                       const struct cancel *cancel, struct buffer *page,
                                       struct error *err);
