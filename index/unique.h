/*
 * Unique indexes. A *value* is what entry_unique_value() gives, and is not empty.
 *
 * Whoever gives a value to a row or takes it away first locks the value, under the index's space,
 * and holds that lock until commit. So the lock's holder can trust the newest entries.
 */
#pragma once

#include "index/fetcher.h"

struct unique_guard;

MUST_USE enum status unique_guard_create(const struct table_site *site, const struct index *index,
                                         struct unique_guard **guard, struct error *err);

/* The key of a live row other than `except` that has the value now, in `scratch`; or empty. */
MUST_USE enum status unique_find_holder(struct unique_guard *guard, struct slice value,
                                        struct slice except, struct arena *scratch,
                                        struct slice *holder, struct error *err);

enum unique_occasion { UNIQUE_ON_WRITE, UNIQUE_ON_BUILD }; /* Words the error. */

/* Fails with 23505 if two live rows have the value now. */
MUST_USE enum status unique_check_value(struct unique_guard *guard, struct slice value,
                                        enum unique_occasion occasion, struct error *err);
/* The same for every value in the index. */
MUST_USE enum status unique_check_index(const struct table_site *site, const struct index *index,
                                        enum unique_occasion occasion, struct error *err);

/* Fails with 23505, for the value that `row` has. A NULL `index` stands for the primary key. */
MUST_USE enum status unique_violation(const struct table_site *site, const struct index *index,
                                      const struct value *row, enum unique_occasion occasion,
                                      struct error *err);

/* Appends a value as error details show it: unquoted, and cut after `limit` bytes. */
void detail_append_value(struct buffer *out, struct type type, const struct value *value,
                         size_t limit, const struct sql_context *context);
