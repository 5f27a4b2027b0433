/*
 * The catalog's rows in the store's root space. A row's key is one bytes part: a letter for the
 * kind of record, then an id, big-endian. Its one column holds the record.
 */
#pragma once

#include "kv/store.h"

enum record_kind { RECORD_COUNTER = 'c', RECORD_OBJECT = 'o' };

/* Writes in the session's transaction. A NULL `record` deletes. */
MUST_USE enum status record_write(struct store_session *session, enum record_kind kind, uint32_t id,
                                  const struct slice *record, struct error *err);

typedef enum status record_visitor(void *context, uint32_t id, struct slice record,
                                   struct error *err);
/* Visits the records of one kind, by ascending id. */
MUST_USE enum status records_read(struct store *store, struct store_session *session,
                                  enum record_kind kind, record_visitor *visit, void *context,
                                  struct error *err);
