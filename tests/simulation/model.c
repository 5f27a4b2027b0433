#include "tests/simulation/model.h"

#include "base/hash.h"

#define DEFAULT_C 7
#define UNIQUE_VALUES 200
#define SMALL_VALUES 12
#define VALUES_ROWS_MAX 3

static const char *const cell_names[] = {"a", "u", "b", "c", "d", "e"};

void model_append_definition(struct buffer *sql, struct model_traits traits)
{
    const char *family = traits.families ? "y." : "";
    buffer_printf(sql,
                  "CREATE TABLE t (g INTEGER, k SMALLINT, a INTEGER, u BIGINT %s, %sb TEXT, "
                  "%sc NUMERIC NOT NULL DEFAULT %d, PRIMARY KEY (g, k DESC)) VERSIONS=%d",
                  traits.unique ? "UNIQUE" : "", family, family, DEFAULT_C,
                  traits.versions ? 100000 : 1);
    if (traits.salted)
        buffer_append_text(sql, ", SALT_BUCKETS=3, SALT_COLUMNS=1");
    if (traits.families)
        buffer_append_text(sql, ", y.COMPRESSION='LZ4'");
    if (traits.ttl)
        buffer_printf(sql, ", TTL=%d", MODEL_TTL_SECONDS);
}

static bool is_live(const struct model *model, int number)
{
    const struct model_row *row = &model->rows[number];
    return row->stored && !(model->traits.ttl &&
                            (model->now - row->written) * MODEL_TICK_SECONDS > MODEL_TTL_SECONDS);
}

static bool has_repeated_u(const struct model *model)
{
    for (int i = 0; model->traits.unique && i < MODEL_ROWS; i++)
        for (int j = 0; is_live(model, i) && j < i; j++)
            if (is_live(model, j) && model->rows[i].cells[CELL_U] != MODEL_NULL &&
                model->rows[i].cells[CELL_U] == model->rows[j].cells[CELL_U])
                return true;
    return false;
}

/* ---- Writes ---- */

struct writing {
    struct model *model;
    uint64_t *random;
    struct buffer *sql;
    bool named[CELL_COUNT];
    const char *failure;
};

static int below(uint64_t *random, int bound)
{
    return (int)random_below(random, (uint64_t)bound);
}

static int pick_value(struct writing *writing, enum model_cell cell)
{
    if (cell != CELL_C && below(writing->random, 6) == 0)
        return MODEL_NULL;
    return below(writing->random, cell == CELL_U ? UNIQUE_VALUES : SMALL_VALUES);
}

/* `added` is "" or " + n". */
static void append_value(struct buffer *sql, enum model_cell cell, int value, const char *added)
{
    if (value == MODEL_NULL)
        buffer_printf(sql, "NULL::%s", cell == CELL_B ? "text" : "integer");
    else if (cell == CELL_B)
        buffer_printf(sql, "repeat('B', (%d%s) %% 5 * 9) || %d%s", value, added, value, added);
    else
        buffer_printf(sql, "%d%s", value, added);
}

/* Starts "VERB INTO t (g, k, ...)" with some of the cells, or all the declared ones. */
static void name_cells(struct writing *writing, const char *verb, bool may_be_dynamic)
{
    const struct model_traits *traits = &writing->model->traits;
    bool whole = below(writing->random, 3) == 0;
    buffer_printf(writing->sql, "%s INTO t (g, k", verb);
    for (int cell = 0; cell < CELL_COUNT; cell++) {
        bool dynamic = cell >= CELL_D;
        writing->named[cell] =
            dynamic ? may_be_dynamic && traits->dynamic && !whole && below(writing->random, 2) == 0
                    : whole || below(writing->random, 2) == 0;
        if (writing->named[cell])
            buffer_printf(writing->sql, ", %s%s%s", cell == CELL_E && traits->families ? "y." : "",
                          cell_names[cell], dynamic ? " INTEGER" : "");
    }
    buffer_append_text(writing->sql, ") ");
}

enum on_stored { OVERWRITE, FAIL, IGNORE, INCREMENT };

static void write_row(struct writing *writing, int number, const int *values, enum on_stored action)
{
    struct model *model = writing->model;
    struct model_row *row = &model->rows[number];
    bool live = is_live(model, number);
    if (live && action == FAIL)
        writing->failure = SQLSTATE_UNIQUE_VIOLATION;
    if (live && (action == FAIL || action == IGNORE))
        return;
    for (int cell = 0; !live && cell < CELL_COUNT; cell++)
        row->cells[cell] = cell == CELL_C ? DEFAULT_C : MODEL_NULL;
    for (int cell = 0; cell < CELL_COUNT && !(live && action == INCREMENT); cell++)
        if (writing->named[cell])
            row->cells[cell] = values[cell];
    row->cells[CELL_C] += live && action == INCREMENT;
    row->stored = true;
    row->written = model->now;
    if (has_repeated_u(model))
        writing->failure = SQLSTATE_UNIQUE_VIOLATION;
}

static void write_values(struct writing *writing, enum on_stored action)
{
    static const char *const endings[] = {[OVERWRITE] = "",
                                          [FAIL] = "",
                                          [IGNORE] = " ON CONFLICT (g, k) DO NOTHING",
                                          [INCREMENT] = " ON DUPLICATE KEY UPDATE c = c + 1"};
    bool upserts = action == OVERWRITE || action == INCREMENT;
    name_cells(writing, upserts ? "UPSERT" : "INSERT", upserts);
    for (int i = 0, count = 1 + below(writing->random, VALUES_ROWS_MAX); i < count; i++) {
        int number = below(writing->random, MODEL_ROWS);
        int values[CELL_COUNT];
        buffer_printf(writing->sql, "%s(%d, %d", i == 0 ? "VALUES " : ", ", number / MODEL_GROUP,
                      number % MODEL_GROUP);
        for (int cell = 0; cell < CELL_COUNT; cell++) {
            values[cell] = pick_value(writing, cell);
            if (writing->named[cell]) {
                buffer_append_text(writing->sql, ", ");
                append_value(writing->sql, cell, values[cell], "");
            }
        }
        buffer_append_byte(writing->sql, ')');
        write_row(writing, number, values, action);
    }
    buffer_append_text(writing->sql, endings[action]);
}

/* An INSERT mostly goes where there are no rows, or it would hardly ever succeed. */
static void pick_range(struct writing *writing, enum on_stored action, int *first, int *last)
{
    bool avoids = action == FAIL && below(writing->random, 4) != 0;
    *first = below(writing->random, MODEL_ROWS);
    while (avoids && *first + 1 < MODEL_ROWS && is_live(writing->model, *first))
        ++*first;
    int end = *first + below(writing->random, MODEL_ROWS / 2);
    for (*last = *first; *last < end && *last + 1 < MODEL_ROWS; ++*last)
        if (avoids && is_live(writing->model, *last + 1))
            break;
}

static void write_series(struct writing *writing, enum on_stored action)
{
    int first;
    int last;
    int bases[CELL_COUNT];
    pick_range(writing, action, &first, &last);
    name_cells(writing, action == FAIL ? "INSERT" : "UPSERT", action != FAIL);
    buffer_printf(writing->sql, "SELECT n / %d, n %% %d", MODEL_GROUP, MODEL_GROUP);
    for (int cell = 0; cell < CELL_COUNT; cell++) {
        bases[cell] = pick_value(writing, cell);
        if (writing->named[cell]) {
            buffer_append_text(writing->sql, ", ");
            append_value(writing->sql, cell, bases[cell], " + n");
        }
    }
    buffer_printf(writing->sql, " FROM generate_series(%d, %d) AS s(n)", first, last);
    for (int number = first; number <= last; number++) {
        int values[CELL_COUNT];
        for (int cell = 0; cell < CELL_COUNT; cell++)
            values[cell] = bases[cell] == MODEL_NULL ? MODEL_NULL : bases[cell] + number;
        write_row(writing, number, values, action);
    }
}

/* Appends a random WHERE clause, and says which rows meet it. */
static void pick_rows(const struct model *model, uint64_t *random, struct buffer *sql, bool *picked)
{
    int kind = below(random, 5);
    int group = below(random, MODEL_ROWS / MODEL_GROUP);
    int k = below(random, MODEL_GROUP);
    int low = below(random, kind == 3 ? SMALL_VALUES * 2 : UNIQUE_VALUES);
    if (kind == 0)
        buffer_printf(sql, " WHERE g = %d AND k = %d", group, k);
    else if (kind == 1)
        buffer_printf(sql, " WHERE g = %d AND k >= %d", group, k);
    else if (kind == 2)
        buffer_printf(sql, " WHERE k = %d", k);
    else if (kind == 3)
        buffer_printf(sql, " WHERE a BETWEEN %d AND %d", low, low + 3);
    else
        buffer_printf(sql, " WHERE u > %d AND u < %d", low, low + 30);
    for (int number = 0; number < MODEL_ROWS; number++) {
        const int *cells = model->rows[number].cells;
        bool in_group = number / MODEL_GROUP == group;
        bool meets[] = {in_group && number % MODEL_GROUP == k,
                        in_group && number % MODEL_GROUP >= k, number % MODEL_GROUP == k,
                        cells[CELL_A] >= low && cells[CELL_A] <= low + 3,
                        cells[CELL_U] > low && cells[CELL_U] < low + 30};
        picked[number] = is_live(model, number) && meets[kind];
    }
}

static void update_cell(struct writing *writing)
{
    struct model *model = writing->model;
    enum model_cell cell = below(writing->random, CELL_D);
    bool increments = cell != CELL_B && below(writing->random, 2) == 0;
    int value = pick_value(writing, cell);
    bool picked[MODEL_ROWS];
    buffer_printf(writing->sql, "UPDATE t SET %s = ", cell_names[cell]);
    if (increments)
        buffer_printf(writing->sql, "%s + 1", cell_names[cell]);
    else
        append_value(writing->sql, cell, value, "");
    pick_rows(model, writing->random, writing->sql, picked);
    for (int number = 0; number < MODEL_ROWS; number++) {
        int *old = &model->rows[number].cells[cell];
        if (picked[number]) {
            *old = increments ? *old + (*old != MODEL_NULL) : value;
            model->rows[number].written = model->now;
        }
    }
    if (has_repeated_u(model))
        writing->failure = SQLSTATE_UNIQUE_VIOLATION;
}

/* Either deletes the picked rows, or moves them to the next group. */
static void remove_rows(struct writing *writing, bool moves)
{
    struct model *model = writing->model;
    const struct model before = *model;
    bool picked[MODEL_ROWS];
    if (moves)
        buffer_printf(writing->sql, "UPDATE t SET g = (g + 1) %% %d", MODEL_ROWS / MODEL_GROUP);
    else
        buffer_append_text(writing->sql, "DELETE FROM t");
    pick_rows(model, writing->random, writing->sql, picked);
    for (int number = 0; number < MODEL_ROWS; number++)
        model->rows[number].stored &= !picked[number];
    for (int number = 0; moves && number < MODEL_ROWS; number++) {
        int target = (number + MODEL_GROUP) % MODEL_ROWS;
        if (!picked[number])
            continue;
        if (is_live(model, target))
            writing->failure = SQLSTATE_UNIQUE_VIOLATION;
        model->rows[target] = before.rows[number];
        model->rows[target].written = model->now;
    }
}

const char *model_write(struct model *model, uint64_t *random, struct buffer *sql)
{
    struct model changed = *model;
    struct writing writing = {&changed, random, sql};
    int kind = below(random, 16);
    if (kind < 6)
        write_values(&writing, kind <= INCREMENT ? kind : OVERWRITE);
    else if (kind < 9)
        write_series(&writing, kind == 6 ? FAIL : OVERWRITE);
    else if (kind < 12)
        update_cell(&writing);
    else
        remove_rows(&writing, kind == 12);
    if (writing.failure == NULL)
        *model = changed;
    return writing.failure;
}

/* ---- Reads ---- */

void model_append_query(struct buffer *sql, struct model_traits traits, const char *as_of)
{
    buffer_printf(sql,
                  "SELECT g, k, a, u, b, c, d, e FROM t (d INTEGER, %se INTEGER) %s ORDER BY g, k",
                  traits.families ? "y." : "", as_of);
}

static void append_rows(struct buffer *rows, const struct model *model, const bool *picked,
                        int cell_count)
{
    const char *separator = "";
    for (int number = 0; number < MODEL_ROWS; number++) {
        if (picked != NULL ? !picked[number] : !is_live(model, number))
            continue;
        buffer_printf(rows, "%s%d|%d", separator, number / MODEL_GROUP, number % MODEL_GROUP);
        separator = " ; ";
        for (int cell = 0; cell < cell_count; cell++) {
            int value = model->rows[number].cells[cell];
            buffer_append_byte(rows, '|');
            if (value == MODEL_NULL) {
                buffer_append_text(rows, "NULL");
                continue;
            }
            buffer_repeat(rows, 'B', cell == CELL_B ? (size_t)(value % 5 * 9) : 0);
            buffer_printf(rows, "%d", value);
        }
    }
}

void model_append_rows(struct buffer *rows, const struct model *model)
{
    append_rows(rows, model, NULL, CELL_COUNT);
}

void model_search(const struct model *model, uint64_t *random, struct buffer *sql,
                  struct buffer *rows)
{
    bool picked[MODEL_ROWS];
    int cell_count = 1 + below(random, CELL_D);
    buffer_append_text(sql, "SELECT g, k");
    for (int cell = 0; cell < cell_count; cell++)
        buffer_printf(sql, ", %s", cell_names[cell]);
    buffer_append_text(sql, " FROM t");
    pick_rows(model, random, sql, picked);
    buffer_append_text(sql, " ORDER BY g, k");
    append_rows(rows, model, picked, cell_count);
}
