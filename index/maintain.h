/* Works out what a row's change means for the table's indexes, and guards the unique ones. */
#pragma once

#include "index/entry.h"
#include "index/unique.h"

/* An index that writers keep up, and the entries of the change that was last planned. */
struct kept_index {
    const struct index *index;
    struct entry_coder *coder;
    struct unique_guard *guard; /* NULL unless it is unique. */
    bool follows_updates;       /* An update can change its entry, or must renew it. */
};

/* Hears of a value that another row has. It fails, or sees to it that the value is checked later.
 */
typedef enum status unique_clash(void *context, const struct kept_index *kept, struct slice value,
                                 struct error *err);

struct maintainer {
    const struct table_site *site;
    struct kept_index *indexes;
    uint32_t count;
    struct row_change *additions;
    struct row_change *removals;
    unique_clash *clash;
    void *context;
};

/* `updated` are the columns that an update of a stored row may change. */
MUST_USE enum status maintainer_init(struct maintainer *maintainer, const struct table_site *site,
                                     const struct column_set *updated, unique_clash *clash,
                                     void *context, struct error *err);

/*
 * Fills in the index changes of `write`, whose row the caller has locked, and locks the unique
 * values that come and go. `old_row` is NULL if none is stored, and `new_row` for a delete. With
 * `update`, indexes that do not follow updates are left alone. The changes lie in `scratch`.
 */
MUST_USE enum status maintainer_plan(struct maintainer *maintainer, const struct value *old_row,
                                     const struct value *new_row, bool update,
                                     struct arena *scratch, struct store_write *write,
                                     struct error *err);
