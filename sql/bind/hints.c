/* Checks hints and puts them on scans. They reach into views and subqueries that have none. */
#include <strings.h>

#include "sql/bind/state.h"
#include "sql/spelling.h"

static const char *const known[] = {"INDEX", "NO_INDEX", "SKIP_SCAN", "RANGE_SCAN", "SERIAL"};
/* Phoenix's that choose between things that Bennu does not have. */
static const char *const foreign[] = {
    "NO_CACHE",
    "NO_CHILD_PARENT_JOIN_OPTIMIZATION",
    "NO_SEEK_TO_COLUMN",
    "NO_STAR_JOIN",
    "SEEK_TO_COLUMN",
    "SMALL",
    "HASH_AGGREGATE",
    "USE_DATA_OVER_INDEX_TABLE",
    "USE_INDEX_OVER_DATA_TABLE",
    "FORWARD_SCAN",
    "USE_SORT_MERGE_JOIN",
};

static bool hint_is(const struct syntax_hint *hint, const char *name)
{
    return hint->name.qualifier == NULL && strcasecmp(hint->name.name, name) == 0;
}

static enum status check_hint(struct binder *b, const struct syntax_hint *hint)
{
    uint32_t position = hint->name.position;
    if (hint_is(hint, "INDEX") && hint->args.count != 2)
        return FAIL(position, SYNTAX_ERROR, "the INDEX hint takes a table and one of its indexes");
    struct spelling spelling = {.wanted = hint->name.name};
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        spelling_offer(&spelling, known[i]);
        if (hint_is(hint, known[i]))
            return hint->args.count == 0 || hint_is(hint, "INDEX")
                       ? STATUS_OK
                       : FAIL(position, SYNTAX_ERROR, "the %s hint takes no arguments", known[i]);
    }
    for (size_t i = 0; i < COUNT_OF(foreign); i++)
        if (hint_is(hint, foreign[i]))
            return FAIL(position, UNSUPPORTED, "the %s hint is not supported", foreign[i]);
    FAIL(position, SYNTAX_ERROR, "unrecognized hint \"%s\"", hint->name.name);
    if (spelling.best != NULL)
        return error_hint(b->err, "Did you mean %s?", spelling.best);
    return error_hint(b->err, "The hints are INDEX, NO_INDEX, SKIP_SCAN, RANGE_SCAN and SERIAL.");
}

enum status hints_open(struct binder *b, const syntax_hint_list *hints)
{
    if (hints->count == 0)
        return STATUS_OK;
    for (size_t i = 0; i < hints->count; i++) {
        TRY(check_hint(b, &hints->items[i]));
        b->query->serial |= hint_is(&hints->items[i], "SERIAL");
    }
    b->hints.list = hints;
    NEW(b->hints.used, hints->count);
    return STATUS_OK;
}

enum status hints_check_used(struct binder *b, const syntax_hint_list *hints)
{
    for (size_t i = 0; i < hints->count; i++) {
        const struct syntax_hint *hint = &hints->items[i];
        if (hint_is(hint, "INDEX") && !b->hints.used[i])
            return FAIL(hint->args.items[0].position, UNDEFINED_TABLE,
                        "the INDEX hint names \"%s\", which this query does not read",
                        hint->args.items[0].name);
    }
    return STATUS_OK;
}

static bool names_scan(const struct binder *b, const struct syntax_name *name,
                       const struct relation *scan)
{
    const struct table *table = scan->scan.table;
    if (name->qualifier != NULL && strcmp(name->qualifier, table->schema_name) != 0)
        return false;
    return strcmp(name->name, scan->scan.alias) == 0 || strcmp(name->name, table->name) == 0 ||
           (b->view != NULL && strcmp(name->name, b->view->table->name) == 0);
}

static enum status choose_index(struct binder *b, const struct syntax_name *name,
                                struct relation *scan)
{
    const struct table *table = scan->scan.table;
    struct spelling spelling = {.wanted = name->name};
    for (uint32_t i = 0; i < table->index_count; i++) {
        if (strcmp(table->indexes[i].keyspace.name, name->name) == 0) {
            scan->scan.hints.index = &table->indexes[i];
            return STATUS_OK;
        }
        spelling_offer(&spelling, table->indexes[i].keyspace.name);
    }
    if (table->key_name != NULL && strcmp(table->key_name, name->name) == 0) {
        scan->scan.hints.no_index = true;
        return STATUS_OK;
    }
    FAIL(name->position, UNDEFINED_OBJECT, "index \"%s\" of table \"%s\" does not exist",
         name->name, table->name);
    return spelling.best != NULL ? error_hint(b->err, "Did you mean \"%s\"?", spelling.best)
                                 : STATUS_ERROR;
}

enum status hints_apply(struct binder *b, struct relation *scan)
{
    struct scan_hints *hints = &scan->scan.hints;
    for (size_t i = 0; b->hints.list != NULL && i < b->hints.list->count; i++) {
        const struct syntax_hint *hint = &b->hints.list->items[i];
        hints->no_index |= hint_is(hint, "NO_INDEX");
        hints->skip_scan |= hint_is(hint, "SKIP_SCAN");
        hints->range_scan |= hint_is(hint, "RANGE_SCAN");
        if (hint_is(hint, "INDEX") && names_scan(b, &hint->args.items[0], scan)) {
            b->hints.used[i] = true;
            TRY(choose_index(b, &hint->args.items[1], scan));
        }
    }
    return STATUS_OK;
}
