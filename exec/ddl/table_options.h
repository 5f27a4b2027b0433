/* The options of tables and indexes, such as SALT_BUCKETS and TTL. */
#pragma once

#include "exec/ddl/draft.h"

/* By `enum compression`, ended by NULL. */
extern const char *const compression_names[];

enum options_use {
    OPTIONS_NEW, /* The keyspace has no rows yet, so its salt can be chosen. */
    OPTIONS_SET,
    OPTIONS_RESET,
};

/* The table's columns and key must be in the draft. */
MUST_USE enum status table_options_apply(struct draft *draft, const syntax_option_list *options,
                                         enum options_use use, struct error *err);
MUST_USE enum status index_options_apply(struct draft *draft, struct index *index,
                                         const syntax_option_list *options, enum options_use use,
                                         struct error *err);
