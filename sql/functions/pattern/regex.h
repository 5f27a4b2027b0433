/* PostgreSQL's regular expressions, run by PCRE2. */
#pragma once

#include "sql/functions/pattern/pattern.h"

struct regex;

/*
 * Compiles the pattern, or finds it in the call's cache. `flags` are PostgreSQL's letters; `global`
 * receives the flag g, which is refused if it is NULL.
 */
MUST_USE enum status regex_find(struct call *call, struct slice pattern, struct slice flags,
                                bool *global, struct regex **regex, struct error *err);

/* Steps through the matches in a text. Start it with the first three fields set. */
struct regex_search {
    struct regex *regex;
    struct slice text;
    size_t from;
    bool found;
    struct slice match;
};

MUST_USE enum status regex_next(const struct call *call, struct regex_search *search,
                                struct error *err);
uint32_t regex_group_count(const struct regex *regex);
/* A group of the last match, where 0 is all of it; NULL if there is none or it took no part. */
struct value regex_group(const struct regex_search *search, int64_t group);
