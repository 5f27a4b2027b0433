/* Finds what a column's name means: in the innermost level that has it, and only once there. */
#include "base/hash.h"
#include "sql/bind/state.h"
#include "sql/spelling.h"

#define UNHASHED_COLUMNS_MAX 32

/* One reading of a dotted name. Parts that it lacks are NULL. */
struct reference {
    const char *schema;
    const char *table;
    const char *family;
    const char *column;
    uint32_t position;
    bool star;
};

static bool is_named(const struct range *range, const char *schema, const char *name)
{
    if (range->alias == NULL || strcmp(range->alias, name) != 0)
        return false;
    return schema == NULL || (!range->aliased && range->table != NULL &&
                              strcmp(range->table->schema_name, schema) == 0);
}

enum status scope_add(struct binder *b, struct range *range, uint32_t position)
{
    for (size_t i = 0; i < b->level->ranges.count && range->alias != NULL; i++) {
        const struct range *other = b->level->ranges.items[i];
        if (other->name_hidden || !is_named(other, NULL, range->alias))
            continue;
        if (range->aliased || other->aliased || range->table == NULL || other->table == NULL ||
            strcmp(range->table->schema_name, other->table->schema_name) == 0)
            return FAIL(position, DUPLICATE_ALIAS, "table name \"%s\" specified more than once",
                        range->alias);
    }
    PUSH(&b->level->ranges, range);
    return STATUS_OK;
}

enum status scope_add_outputs(struct binder *b, const struct bound *bound, const char *alias,
                              struct range **range)
{
    NEW(*range, 1);
    (*range)->alias = alias;
    for (size_t i = 0; i < bound->outputs.count; i++) {
        const struct output *output = &bound->outputs.items[i];
        binder_adopt(b, output->expr->index);
        PUSH(&(*range)->columns, (struct range_column){output->name, .id = output->expr->index});
    }
    return STATUS_OK;
}

static uint32_t *bucket_of(const struct range *range, const char *name)
{
    return &range->buckets[(hash_bytes(slice_of(name)) >> 32) * range->bucket_count >> 32];
}

static enum status hash_names(struct binder *b, struct range *range)
{
    range->bucket_count = 2 * range->columns.count;
    NEW(range->buckets, range->bucket_count);
    for (size_t i = 0; i < range->columns.count; i++) {
        struct range_column *column = &range->columns.items[i];
        if (column->name == NULL)
            continue;
        uint32_t *head = bucket_of(range, column->name);
        column->next = *head;
        *head = (uint32_t)i + 1;
    }
    return STATUS_OK;
}

static bool in_family(const struct range_column *column, const char *family)
{
    return column->name != NULL &&
           (family == NULL || (column->family != NULL && strcmp(column->family, family) == 0));
}

enum status scope_search(struct binder *b, struct range *range, const char *family,
                         const char *name, const struct range_column **column, size_t *count)
{
    bool hashed = range->columns.count > UNHASHED_COLUMNS_MAX;
    if (hashed && range->buckets == NULL)
        TRY(hash_names(b, range));
    size_t place = hashed ? *bucket_of(range, name) : range->columns.count;
    while (place > 0) {
        const struct range_column *candidate = &range->columns.items[place - 1];
        if (in_family(candidate, family) && candidate->name[0] == name[0] &&
            strcmp(candidate->name, name) == 0) {
            *column = candidate;
            ++*count;
        }
        place = hashed ? candidate->next : place - 1;
    }
    return STATUS_OK;
}

enum status scope_value(struct binder *b, const struct range_column *column, uint32_t position,
                        const struct expr **expr)
{
    *expr = column->expr;
    return *expr != NULL ? STATUS_OK : binder_column(b, column->id, position, expr);
}

static enum status read_column(struct binder *b, struct level *level,
                               const struct range_column *column, uint32_t position,
                               const struct expr **expr)
{
    b->lowest_read = MIN(b->lowest_read, level->depth);
    if (level->clause == CLAUSE_FROM)
        PUSH(&level->lateral_reads, column->id);
    return scope_value(b, column, position, expr);
}

static enum status search_level(struct binder *b, struct level *level, const char *family,
                                const char *name, const struct range_column **column, size_t *count)
{
    for (size_t i = level->first_visible; i < level->ranges.count; i++)
        if (!level->ranges.items[i]->columns_hidden)
            TRY(scope_search(b, level->ranges.items[i], family, name, column, count));
    return STATUS_OK;
}

enum status scope_has_column(struct binder *b, const char *name, bool *found)
{
    const struct range_column *column;
    size_t count = 0;
    TRY(search_level(b, b->level, NULL, name, &column, &count));
    *found = count > 0;
    return STATUS_OK;
}

/* Leaves `*range` NULL if no range that is in sight has the name. */
static enum status find_range(struct binder *b, const struct reference *reference,
                              struct level **level, struct range **range)
{
    *range = NULL;
    for (*level = b->level; *level != NULL; *level = (*level)->outer) {
        for (size_t i = (*level)->first_visible; i < (*level)->ranges.count; i++) {
            struct range *candidate = (*level)->ranges.items[i];
            if (candidate->name_hidden || !is_named(candidate, reference->schema, reference->table))
                continue;
            if (*range != NULL)
                return FAIL(reference->position, AMBIGUOUS_ALIAS,
                            "table reference \"%s\" is ambiguous", reference->table);
            *range = candidate;
        }
        if (*range != NULL)
            break;
    }
    return STATUS_OK;
}

bool scope_finds(const struct binder *b, const struct range *range)
{
    size_t count = 0;
    bool found = false;
    for (const struct level *level = b->level; level != NULL && count == 0; level = level->outer) {
        for (size_t i = level->first_visible; i < level->ranges.count; i++) {
            const struct range *other = level->ranges.items[i];
            count += !other->name_hidden && is_named(other, NULL, range->alias);
            found |= other == range;
        }
    }
    return found && count == 1;
}

static COLD enum status missing_range(struct binder *b, const char *name, uint32_t position)
{
    struct spelling spelling = {.wanted = name};
    for (const struct level *level = b->level; level != NULL; level = level->outer) {
        for (size_t i = 0; i < level->ranges.count; i++) {
            const struct range *range = level->ranges.items[i];
            bool hidden = is_named(range, NULL, name);
            if (range->alias != NULL)
                spelling_offer(&spelling, range->alias);
            if (!hidden && (range->table == NULL || strcmp(range->table->name, name) != 0))
                continue;
            FAIL(position, UNDEFINED_TABLE,
                 "invalid reference to FROM-clause entry for table \"%s\"", name);
            if (!hidden)
                return error_hint(b->err, "Perhaps you meant to reference the table alias \"%s\".",
                                  range->alias);
            error_detail(b->err,
                         "There is an entry for table \"%s\", but it cannot be referenced from "
                         "this part of the query.",
                         name);
            if (level != b->level && level->clause == CLAUSE_FROM && !range->name_hidden)
                return error_hint(b->err, "To reference that table, you must mark this subquery "
                                          "with LATERAL.");
            return STATUS_ERROR;
        }
    }
    FAIL(position, UNDEFINED_TABLE, "missing FROM-clause entry for table \"%s\"", name);
    return spelling.best != NULL ? error_hint(b->err, "Did you mean \"%s\"?", spelling.best)
                                 : STATUS_ERROR;
}

static COLD enum status missing_column(struct binder *b, const struct reference *reference)
{
    const char *qualifier = reference->family != NULL ? reference->family : reference->table;
    if (qualifier != NULL)
        FAIL(reference->position, UNDEFINED_COLUMN, "column %s.%s does not exist", qualifier,
             reference->column);
    else
        FAIL(reference->position, UNDEFINED_COLUMN, "column \"%s\" does not exist",
             reference->column);
    struct spelling spelling = {.wanted = reference->column};
    const char *owner = NULL;
    for (const struct level *level = b->level; level != NULL; level = level->outer) {
        for (size_t i = level->first_visible; i < level->ranges.count; i++) {
            const struct range *range = level->ranges.items[i];
            for (size_t j = 0; j < range->columns.count && !range->name_hidden; j++)
                if (range->columns.items[j].name != NULL &&
                    spelling_offer(&spelling, range->columns.items[j].name))
                    owner = range->alias;
        }
    }
    if (spelling.best == NULL)
        return STATUS_ERROR;
    return error_hint(b->err, "Perhaps you meant to reference the column \"%s%s%s\".",
                      owner != NULL ? owner : "", owner != NULL ? "." : "", spelling.best);
}

static bool has_family(const struct range *range, const char *family)
{
    for (size_t i = 0; i < range->columns.count; i++)
        if (in_family(&range->columns.items[i], family))
            return true;
    return false;
}

/* The innermost level in which a table has the family, or NULL. */
static struct level *find_family(struct binder *b, const char *family)
{
    for (struct level *level = b->level; level != NULL; level = level->outer)
        for (size_t i = level->first_visible; i < level->ranges.count; i++)
            if (has_family(level->ranges.items[i], family))
                return level;
    return NULL;
}

/* Reads the first `count` parts of a path as [[schema.]table.][family.]; a table wins a clash. */
static enum status read_qualifiers(struct binder *b, const struct syntax_path *path, uint32_t count,
                                   struct reference *reference, struct level **level,
                                   struct range **range)
{
    *range = NULL;
    if (count == 0)
        return STATUS_OK;
    if (count > 3)
        return FAIL(reference->position, SYNTAX_ERROR,
                    "improper qualified name (too many dotted names)");
    if (count >= 2) {
        reference->schema = path->parts[0];
        reference->table = path->parts[1];
        reference->family = count == 3 ? path->parts[2] : NULL;
        TRY(find_range(b, reference, level, range));
    }
    if (*range == NULL && count <= 2) {
        reference->schema = NULL;
        reference->table = path->parts[0];
        reference->family = count == 2 ? path->parts[1] : NULL;
        TRY(find_range(b, reference, level, range));
    }
    if (*range != NULL)
        return STATUS_OK;
    if (count > 1 || (*level = find_family(b, path->parts[0])) == NULL)
        return missing_range(b, path->parts[count > 1], reference->position);
    reference->table = NULL;
    reference->family = path->parts[0];
    return STATUS_OK;
}

static enum status expand_range(struct binder *b, struct level *level, const struct range *range,
                                const struct reference *reference, output_list *outputs)
{
    for (size_t i = 0; i < range->columns.count; i++) {
        const struct range_column *column = &range->columns.items[i];
        if (!in_family(column, reference->family) ||
            (reference->family != NULL && range->table != NULL &&
             range->table->columns[i].source == COLUMN_DYNAMIC))
            continue;
        struct output output = {.name = column->name};
        TRY(read_column(b, level, column, reference->position, &output.expr));
        PUSH(outputs, output);
        if (reference->star)
            pin_star_column(b, level, column);
    }
    return STATUS_OK;
}

static enum status expand_star(struct binder *b, const struct syntax_expr *star,
                               output_list *outputs)
{
    struct reference reference = {.position = star->position, .star = true};
    struct level *level = b->level;
    struct range *range;
    TRY(read_qualifiers(b, star->path, star->path->count, &reference, &level, &range));
    if (range != NULL && reference.family != NULL && !has_family(range, reference.family))
        return FAIL(star->position, UNDEFINED_COLUMN, "family \"%s\" of \"%s\" has no columns",
                    reference.family, range->alias);
    if (range != NULL)
        return expand_range(b, level, range, &reference, outputs);
    if (level->ranges.count == 0)
        return FAIL(star->position, SYNTAX_ERROR, "SELECT * with no tables specified is not valid");
    for (size_t i = level->first_visible; i < level->ranges.count; i++)
        if (!level->ranges.items[i]->columns_hidden)
            TRY(expand_range(b, level, level->ranges.items[i], &reference, outputs));
    return STATUS_OK;
}

/* A subquery may have no alias, or columns that share a name, which only a star is sure to reach.
 */
static bool needs_star(const struct level *level)
{
    for (size_t i = 0; i < level->ranges.count; i++) {
        const struct range *range = level->ranges.items[i];
        for (size_t j = 0; j < range->columns.count && range->table == NULL; j++)
            for (size_t k = 0; k < j && range->alias != NULL; k++)
                if (strcmp(range->columns.items[j].name, range->columns.items[k].name) == 0)
                    return true;
        if (range->alias == NULL && !range->merged)
            return true;
    }
    return false;
}

enum status scope_expand_star(struct binder *b, const struct syntax_expr *star, bool listed,
                              output_list *outputs)
{
    TRY(expand_star(b, star, outputs));
    return pin_star(b, star, listed && b->pinning != NULL && !needs_star(b->level));
}

/* Where an outer join found no row, the row is NULL. A table's own rows all have a key. */
static enum status make_row(struct binder *b, const struct range *range, const output_list *fields,
                            const struct expr **expr)
{
    TRY(bind_record(b, fields, expr));
    if (range == NULL || !range->nullable || range->columns.count == 0)
        return STATUS_OK;
    const struct expr **nulls;
    NEW(nulls, range->columns.count);
    for (size_t i = 0; i < range->columns.count; i++) {
        const struct expr *value;
        TRY(scope_value(b, &range->columns.items[i], (*expr)->position, &value));
        TRY(binder_make(b, EXPR_IS_NULL, TYPE(BOOLEAN), &value, 1, &nulls[i]));
    }
    const struct expr *args[2] = {*expr};
    TRY(expr_junction(b->arena, EXPR_AND, nulls, range->columns.count, &args[1], b->err));
    return typing_call(&b->typing, "row_unless", args, 2, expr, b->err);
}

enum status scope_star_row(struct binder *b, const struct syntax_expr *star,
                           const struct expr **expr)
{
    struct reference reference = {.position = star->position};
    struct level *level;
    struct range *range;
    output_list fields = {0};
    TRY(scope_expand_star(b, star, false, &fields));
    TRY(read_qualifiers(b, star->path, star->path->count, &reference, &level, &range));
    return make_row(b, range, &fields, expr);
}

/* A name that is no column's may be a table's, and mean its whole row. */
static enum status resolve_whole_row(struct binder *b, const struct reference *reference,
                                     const struct expr **expr)
{
    struct reference whole = {.table = reference->column, .position = reference->position};
    struct level *level;
    struct range *range = NULL;
    if (reference->table == NULL && reference->family == NULL)
        TRY(find_range(b, &whole, &level, &range));
    if (range == NULL)
        return missing_column(b, reference);
    if (range->scalar)
        return read_column(b, level, &range->columns.items[0], reference->position, expr);
    output_list fields = {0};
    TRY(expand_range(b, level, range, &whole, &fields));
    return make_row(b, range, &fields, expr);
}

static enum status resolve_in_table(struct binder *b, const struct syntax_expr *syntax,
                                    const struct expr **expr)
{
    const struct syntax_path *path = syntax->path;
    if (b->level->clause == CLAUSE_TABLE + BIND_DEFAULT)
        return FAIL(syntax->position, UNSUPPORTED,
                    "cannot use column reference in DEFAULT expression");
    struct syntax_name name = {path->count > 1 ? path->parts[path->count - 2] : NULL,
                               path->parts[path->count - 1], syntax->position};
    if (name.qualifier != NULL && strcmp(name.qualifier, b->table->name) == 0)
        name.qualifier = NULL;
    uint32_t position;
    TRY(bind_table_column(b->table, &name, &position, b->err));
    struct expr model = {EXPR_COLUMN, b->table->columns[position].type,
                         .position = syntax->position, .index = position};
    return expr_make(b->arena, &model, expr, b->err);
}

enum status scope_resolve(struct binder *b, const struct syntax_expr *syntax,
                          const struct expr **expr)
{
    if (b->table != NULL)
        return resolve_in_table(b, syntax, expr);
    const struct syntax_path *path = syntax->path;
    struct reference reference = {.column = path->parts[path->count - 1],
                                  .position = syntax->position};
    struct level *level = b->level;
    struct range *range;
    TRY(read_qualifiers(b, path, path->count - 1, &reference, &level, &range));
    const struct range_column *column = NULL;
    size_t count = 0;
    if (range != NULL)
        TRY(scope_search(b, range, reference.family, reference.column, &column, &count));
    while (range == NULL && level != NULL) {
        TRY(search_level(b, level, reference.family, reference.column, &column, &count));
        if (count > 0)
            break;
        level = level->outer;
    }
    if (count > 1)
        return FAIL(syntax->position, AMBIGUOUS_COLUMN, "column reference \"%s\" is ambiguous",
                    reference.column);
    if (column == NULL)
        return resolve_whole_row(b, &reference, expr);
    TRY(pin_column(b, syntax, level, column));
    return read_column(b, level, column, syntax->position, expr);
}
