#include "exec/read/cell_rows.h"

#include "base/search.h"
#include "exec/write/row/shape.h"

struct cell_rows {
    const struct access *access;
    struct eval_env *env;
    struct key_cursor *source;
    struct evaluator *expiry; /* NULL unless rows expire by a condition. */
    struct arena arena;       /* Holds the cells. */
    struct store_cell *cells;
    size_t count;
    size_t next;
    struct buffer text;
    struct value *values;
    uint32_t keys; /* Only to pace the checks for cancelling. */
    bool gives_value;
    LIST(struct evaluator *) name_tests; /* The filter's terms on family and qualifier alone. */
    uint8_t *verdicts;                   /* Theirs, by column position. */
};

enum { VERDICT_UNKNOWN, VERDICT_KEPT, VERDICT_DROPPED };

static void cell_rows_free(void *object)
{
    struct cell_rows *rows = object;
    arena_free(&rows->arena);
    buffer_free(&rows->text);
}

/* The source gives the key's columns, and then all columns if the expiry needs them. */
static enum status choose_fields(struct arena *arena, const struct table *base,
                                 struct key_cursor *source, struct error *err)
{
    uint32_t key_count = base->keyspace.field_count;
    struct space_field *fields;
    source->field_count = key_count + (base->expiry.expr != NULL ? base->column_count : 0);
    TRY_NEW(fields, arena, source->field_count, err);
    for (uint32_t i = 0; i < source->field_count; i++)
        keyspace_locate(&base->keyspace, base,
                        i < key_count ? cell_key_column(base, i) : i - key_count, &fields[i]);
    source->fields = fields;
    return STATUS_OK;
}

enum status cell_rows_create(struct arena *arena, const struct access *access,
                             struct key_cursor *source, struct cell_rows **rows, struct error *err)
{
    const struct table *base = access->table->base;
    TRY_NEW(*rows, arena, 1, err);
    **rows = (struct cell_rows){access, source->env, source};
    TRY(arena_defer(arena, cell_rows_free, *rows, err));
    TRY_NEW((*rows)->values, arena, access->column_count, err);
    TRY_NEW((*rows)->verdicts, arena, base->column_count, err);
    for (uint32_t i = 0; i < access->column_count; i++)
        (*rows)->gives_value |= access->columns[i] == base->keyspace.field_count + CELL_VALUE;
    if (base->expiry.expr != NULL)
        TRY(evaluator_create(arena, base->expiry.expr, source->env, &(*rows)->expiry, err));
    /* What a condition expired is deleted in the end, and must not come to light by that. */
    source->includes_deleted = table_keeps_versions(base) && base->expiry.expr == NULL;
    return choose_fields(arena, base, source, err);
}

struct name_use {
    const struct access *access;
    bool beyond_names;
};

static void note_use(void *context, uint32_t index)
{
    struct name_use *use = context;
    const uint32_t position = use->access->columns[index];
    const uint32_t key_count = use->access->keyspace->field_count;
    use->beyond_names |=
        position != key_count + CELL_FAMILY && position != key_count + CELL_QUALIFIER;
}

enum status cell_rows_foresee(struct cell_rows *rows, struct arena *arena,
                              const struct expr *filter, struct error *err)
{
    expr_list terms = {0};
    TRY(expr_conjuncts(arena, filter, &terms, err));
    for (size_t i = 0; i < terms.count; i++) {
        struct name_use use = {rows->access};
        expr_visit_columns(terms.items[i], note_use, &use);
        if (use.beyond_names || (terms.items[i]->traits & ~(EXPR_HAS_COLUMN | EXPR_HAS_PARAMETER)))
            continue;
        struct evaluator *test;
        TRY(evaluator_create(arena, terms.items[i], rows->env, &test, err));
        TRY_PUSH(arena, &rows->name_tests, err, test);
    }
    return STATUS_OK;
}

void cell_rows_start(struct cell_rows *rows)
{
    rows->next = rows->count = 0;
    memset(rows->verdicts, VERDICT_UNKNOWN, rows->access->table->base->column_count);
}

/* Reads the cells of the source's current row, unless it has expired. */
static enum status read_cells(struct cell_rows *rows, struct error *err)
{
    const struct key_lane *lane = rows->source->current;
    struct value expired = VALUE_NULL;
    rows->next = rows->count = 0;
    if (rows->expiry != NULL)
        TRY(evaluate_row(rows->expiry, lane->row.values + rows->source->keyspace->field_count,
                         &expired, err));
    if (!expired.null && expired.integer)
        return STATUS_OK;
    arena_reset(&rows->arena);
    /* Reading cells is a call on the reader, which ends the life of its row. */
    for (uint32_t i = 0; i < rows->access->column_count; i++) {
        uint32_t position = rows->access->columns[i];
        if (position >= rows->source->keyspace->field_count)
            continue;
        rows->values[i] = lane->row.values[position];
        TRY(value_keep(&rows->values[i], type_kind(rows->access->table->columns[position].type),
                       &rows->arena, err));
    }
    return store_read_cells(lane->reader, &rows->arena, &rows->cells, &rows->count, err);
}

/* `column` is NULL for a dynamic one, whose value is text already. */
static enum status fill_values(struct cell_rows *rows, const struct store_cell *cell,
                               const struct column *column, struct error *err)
{
    const struct access *access = rows->access;
    struct value value = cell->value;
    uint32_t key_count = access->keyspace->field_count;
    if (column != NULL && !cell->value.null && rows->gives_value) {
        buffer_clear(&rows->text);
        type_format(&rows->text, column->type, &cell->value, rows->env->context);
        TRY(buffer_check(&rows->text, err));
        value = value_bytes(buffer_slice(&rows->text));
    }
    for (uint32_t i = 0; i < access->column_count; i++)
        if (access->columns[i] == key_count + CELL_VALUE)
            rows->values[i] = value;
        else if (access->columns[i] >= key_count)
            rows->values[i] =
                cell_label(access->table->base, cell, column, access->columns[i] - key_count);
    return STATUS_OK;
}

/* Judges the column whose cell is in `values`. */
static enum status judge_names(struct cell_rows *rows, uint8_t *verdict, struct error *err)
{
    *verdict = VERDICT_KEPT;
    for (size_t i = 0; i < rows->name_tests.count && *verdict == VERDICT_KEPT; i++) {
        struct value holds;
        /* The filter raises the error again, if it gets as far as this term. */
        if (evaluate_row(rows->name_tests.items[i], rows->values, &holds, err) != STATUS_OK)
            return evaluation_forgive(err);
        if (holds.null || !holds.integer)
            *verdict = VERDICT_DROPPED;
    }
    return STATUS_OK;
}

int cell_column_position(const struct table *base, uint32_t id)
{
    const struct space_schema *schema = &base->keyspace.schema;
    const size_t place = LOWER_BOUND(at, 0, schema->column_count, schema->columns[at].id < id);
    if (place == schema->column_count || schema->columns[place].id != id)
        return -1;
    const uint32_t position = base->keyspace.stored[place];
    return table_has_key_column(base, position) ? -1 : (int)position;
}

enum status cell_rows_next(struct cell_rows *rows, const struct value **row, struct error *err)
{
    const struct table *base = rows->access->table->base;
    for (*row = NULL;;) {
        while (rows->next == rows->count) {
            if (++rows->keys % VECTOR_SIZE == 0)
                TRY(cancel_check(rows->env->context->cancel, err));
            TRY(key_cursor_next(rows->source, err));
            if (!rows->source->current->row.found)
                return STATUS_OK;
            TRY(read_cells(rows, err));
        }
        const struct store_cell *cell = &rows->cells[rows->next++];
        if (cell->name.size > 0) {
            *row = rows->values;
            return fill_values(rows, cell, NULL, err);
        }
        const int position = cell_column_position(base, cell->column);
        if (position < 0 || rows->verdicts[position] == VERDICT_DROPPED)
            continue;
        TRY(fill_values(rows, cell, &base->columns[position], err));
        *row = rows->values;
        return rows->verdicts[position] == VERDICT_UNKNOWN
                   ? judge_names(rows, &rows->verdicts[position], err)
                   : STATUS_OK;
    }
}

enum status cell_rows_choose_columns(struct arena *arena, const struct access *access,
                                     const struct expr *filter, struct eval_env *env, id_list *ids,
                                     struct error *err)
{
    const struct table *base = access->table->base;
    const struct space_schema *schema = &base->keyspace.schema;
    struct cell_rows rows = {access, env};
    TRY_NEW(rows.values, arena, access->column_count, err);
    TRY(cell_rows_foresee(&rows, arena, filter, err));
    *ids = (id_list){0};
    for (uint32_t i = 0; i < schema->column_count; i++) {
        const struct store_cell cell = {schema->columns[i].family, schema->columns[i].id,
                                        .value = VALUE_NULL};
        const int position = cell_column_position(base, cell.column);
        uint8_t verdict;
        if (position < 0)
            continue;
        TRY(fill_values(&rows, &cell, &base->columns[position], err));
        TRY(judge_names(&rows, &verdict, err));
        if (verdict == VERDICT_KEPT)
            TRY_PUSH(arena, ids, err, cell.column);
    }
    return STATUS_OK;
}
