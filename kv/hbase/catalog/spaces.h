/* A transaction's changes to spaces, beyond the calls of store.h. */
#pragma once

#include "kv/hbase/hbase.h"

/* As store_sharing.fence. */
MUST_USE enum status hbase_fence(struct store_session *session, uint32_t space, uint32_t object,
                                 struct error *err);
/* Takes the turn, and has `session->edition` start from what is committed, for the caller to edit.
 */
MUST_USE enum status hbase_begin_editing(struct hbase_session *session, struct error *err);
/* Gives the spaces that the transaction has made in place of others the time of its commit. */
MUST_USE enum status hbase_date_new_spaces(struct hbase_session *session, struct error *err);
