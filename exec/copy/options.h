/* COPY's options, checked against each other as PostgreSQL checks them. */
#pragma once

#include "sql/parse/statement.h"
#include "sql/schema.h"

enum copy_format { COPY_TEXT, COPY_CSV, COPY_JSON };

struct copy_options {
    enum copy_format format;
    enum { HEADER_NONE, HEADER_PRESENT, HEADER_MATCH } header;
    char delimiter;
    char quote;
    char escape;
    struct slice null;
    struct slice default_marker; /* NULL `data` if there is none. */
    const char *encoding;        /* As iconv names it; NULL for UTF-8. */

    /* For each of the columns that are copied. */
    bool *force_quote;
    bool *force_not_null;
    bool *force_null;

    bool upserts;
    bool skips_bad_values; /* ON_ERROR ignore */
    int64_t reject_limit;  /* 0 for none. */
    enum { VERBOSITY_SILENT, VERBOSITY_DEFAULT, VERBOSITY_VERBOSE } verbosity;
};

struct copy_columns {
    const char *const *names;
    uint32_t count;
    const struct table *table; /* That of COPY FROM; NULL for COPY TO. */
};

MUST_USE enum status copy_options_read(const syntax_option_list *list,
                                       const struct copy_columns *columns, struct arena *arena,
                                       struct copy_options *options, struct error *err);
