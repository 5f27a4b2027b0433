#include "exec/write/round.h"

#include <stdlib.h>

#include "kv/round.h"

#define BATCH_ROWS_MAX 8192
#define BATCH_SIZE_MAX ((size_t)8 << 20)
/* Smaller statements read first, so that an error about a stored row comes before any write. */
#define GUESSED_ROWS_MIN 64
#define NO_ROW UINT64_MAX
#define SQLSTATE_COMPLETION_UNKNOWN "40003"

struct held_row {
    struct drawn_key drawn;
    struct value *source;
    const struct dynamic_cell *carried;
    uint32_t carried_count;
    uint32_t ticket;
    enum { ROW_WAITING, ROW_APPLIED, ROW_DONE } state;
    bool written;
    struct value *result;
};

struct held_batch {
    struct arena arena;
    LIST(struct held_row) rows;
    uint64_t first_ordinal;
    bool sent; /* Its round has yet to be awaited. */
};

struct write_rounds {
    struct round_client client;
    const struct execution *execution; /* NULL between statements. */
    struct row_writer *writer;
    struct held_batch filling;
    struct held_batch leaving;
    struct arena tables; /* The definitions that the writer was rebuilt for. */
    uint64_t added;
    uint64_t written;
    uint64_t failed;
    size_t charged;
};

enum status write_rounds_create(struct write_rounds **rounds, struct error *err)
{
    TRY_ALLOC(*rounds = calloc(1, sizeof **rounds), err);
    return STATUS_OK;
}

void write_rounds_free(struct write_rounds *rounds)
{
    if (rounds == NULL)
        return;
    write_rounds_stop(rounds);
    arena_free(&rounds->filling.arena);
    arena_free(&rounds->leaving.arena);
    free(rounds);
}

static enum status begin_round(struct write_rounds *rounds, bool resumes, struct error *err)
{
    const struct table *table = rounds->writer->site.table;
    if (rounds->writer->observer != NULL) {
        error_format(err, 0, SQLSTATE_UNSUPPORTED,
                     "cannot write to table \"%s\" on HBase while it has a coprocessor",
                     table->name);
        return error_detail(err, "An observer needs the row locked, and its own writes in the same "
                                 "transaction.");
    }
    return store_round_begin(rounds->execution->session, table->keyspace.space, resumes, err);
}

enum status write_rounds_start(struct write_rounds *rounds, struct row_writer *writer,
                               const struct round_client *client, struct error *err)
{
    rounds->client = *client;
    rounds->execution = writer->scope->execution;
    rounds->writer = writer;
    rounds->added = rounds->written = 0;
    rounds->failed = NO_ROW;
    return begin_round(rounds, false, err);
}

static void clear_batch(struct held_batch *batch)
{
    arena_reset(&batch->arena);
    *batch = (struct held_batch){batch->arena};
}

/* Else a write could land after the session's next one. The statement has its error already. */
static COLD NO_INLINE void await_abandoned(struct write_rounds *rounds)
{
    struct error ignored;
    struct round_outcome outcome;
    if (store_round_await(rounds->execution->session, &outcome, &ignored) != STATUS_OK)
        rounds->leaving.sent = false;
}

void write_rounds_stop(struct write_rounds *rounds)
{
    if (rounds->execution == NULL)
        return;
    if (rounds->leaving.sent)
        await_abandoned(rounds);
    clear_batch(&rounds->filling);
    clear_batch(&rounds->leaving);
    arena_free(&rounds->tables);
    budget_adjust(rounds->execution->budget, BUDGET_WRITES, &rounds->charged, 0);
    rounds->execution = NULL;
}

uint64_t write_rounds_failed_row(const struct write_rounds *rounds)
{
    return rounds->failed;
}

enum status write_admit_partial(const struct execution *execution, struct error *err)
{
    static const char admission[] = "; some rows may have been written";
    if (store_has_sent(execution->session)) {
        size_t size = MIN(strlen(err->message), sizeof err->message - sizeof admission);
        while (size > 0 && (err->message[size] & 0xc0) == 0x80)
            size--;
        memcpy(err->message + size, admission, sizeof admission);
    }
    return STATUS_ERROR;
}

static enum status keep_values(struct arena *arena, const struct value *values,
                               const struct type *types, uint32_t count, struct value **kept,
                               struct error *err)
{
    TRY_ALLOC(*kept = arena_copy(arena, values, count * sizeof *values), err);
    for (uint32_t i = 0; i < count; i++)
        TRY(value_keep(&(*kept)[i], type_kind(types[i]), arena, err));
    return STATUS_OK;
}

/* ---- One round ---- */

/* Whether a row that is taken for absent is surely written, and can be done again unnoticed. */
static bool can_guess(const struct write_rounds *rounds)
{
    const struct row_writer *writer = rounds->writer;
    const column_rule_list *defaults = &writer->rules.other_defaults;
    for (size_t i = 0; i < defaults->count; i++)
        if (writer->site.table->columns[defaults->items[i].position].default_value.expr->traits &
            EXPR_SERIAL)
            return false;
    return rounds->client.use <= ROUND_RESOLVES && writer->expiry == NULL;
}

static enum round_intent choose_intent(const struct write_rounds *rounds, bool guesses)
{
    const struct row_writer *writer = rounds->writer;
    enum round_use use = rounds->client.use;
    if (writer->shape.fresh_key && (use == ROUND_INSERTS || use == ROUND_UPSERTS))
        return ROUND_NEW;
    if (writer->shape.blind)
        return ROUND_BLIND;
    if (!guesses || !can_guess(rounds))
        return ROUND_READ;
    /* A wrong guess about one row costs no more than reading it, but for its index entries. */
    if (rounds->added == 1)
        return use == ROUND_INSERTS && writer->indexes.count == 0 ? ROUND_GUESS_ABSENT
                                                                  : ROUND_MAY_GUESS;
    return rounds->leaving.first_ordinal > 0 ||
                   (use == ROUND_UPSERTS && rounds->added >= GUESSED_ROWS_MIN)
               ? ROUND_MAY_GUESS
               : ROUND_READ;
}

static enum status apply_row(struct write_rounds *rounds, struct held_row *row, struct error *err)
{
    const struct round_client *client = &rounds->client;
    struct row_writer *writer = rounds->writer;
    const struct value *result = NULL;
    writer->drawn = &row->drawn;
    writer->carried = row->carried;
    writer->carried_count = row->carried_count;
    enum status status = client->apply(client->context, row->source, &row->written, &result, err);
    writer->drawn = NULL;
    TRY(status);
    row->state = ROW_APPLIED;
    if (!row->written || result == NULL)
        return STATUS_OK;
    return keep_values(&rounds->leaving.arena, result, client->result_types, client->result_width,
                       &row->result, err);
}

static enum status refuse_batch(const struct write_rounds *rounds, struct error *err)
{
    error_format(err, 0, SQLSTATE_LIMIT_EXCEEDED,
                 "on HBase, a statement with a correlated subquery over the table that it writes "
                 "must fit in memory_limit");
    error_print(
        err->detail, sizeof err->detail,
        "HBase has no snapshots, so all of \"%s\" that it reads must be read before any row "
        "is written.",
        rounds->writer->site.table->name);
    return error_hint(err, "Use a join, or change fewer rows at a time.");
}

static enum status charge(struct write_rounds *rounds, struct error *err)
{
    struct budget *budget = rounds->execution->budget;
    size_t size = rounds->filling.arena.size + rounds->leaving.arena.size;
    if (size != rounds->charged)
        budget_adjust(budget, BUDGET_WRITES, &rounds->charged, size);
    return rounds->client.one_batch && budget->used[BUDGET_WRITES] > budget->limit
               ? refuse_batch(rounds, err)
               : STATUS_OK;
}

/* Applies the waiting rows of the leaving batch, as many as a round holds. */
static enum status apply_rows(struct write_rounds *rounds, enum round_intent intent,
                              struct error *err)
{
    struct store_session *session = rounds->execution->session;
    struct held_batch *batch = &rounds->leaving;
    struct held_row *rows = batch->rows.items;
    for (size_t i = 0; i < batch->rows.count; i++)
        if (rows[i].state == ROW_WAITING)
            TRY(store_round_enlist(session, rows[i].drawn.key, intent, &rows[i].ticket, err));
    for (size_t i = 0; i < batch->rows.count; i++) {
        if (rows[i].state != ROW_WAITING)
            continue;
        if (apply_row(rounds, &rows[i], err) != STATUS_OK) {
            rounds->failed = batch->first_ordinal + i;
            return STATUS_ERROR;
        }
        if (store_round_is_full(session)) {
            if (!rounds->client.one_batch)
                break;
            TRY(charge(rounds, err));
        }
        if (i % VECTOR_SIZE == VECTOR_SIZE - 1)
            TRY(cancel_check(rounds->execution->context->cancel, err));
    }
    return STATUS_OK;
}

static enum status send_round(struct write_rounds *rounds, bool guesses, struct error *err)
{
    struct held_batch *batch = &rounds->leaving;
    enum round_intent intent = choose_intent(rounds, guesses);
    if (apply_rows(rounds, intent, err) != STATUS_OK) {
        /* What is wrong with a new row need not be wrong with the row that is stored. */
        if (intent != ROUND_MAY_GUESS || rounds->client.use == ROUND_INSERTS)
            return STATUS_ERROR;
        rounds->failed = NO_ROW;
        for (size_t i = 0; i < batch->rows.count; i++)
            batch->rows.items[i].state = ROW_WAITING;
        store_round_discard(rounds->execution->session);
        TRY(apply_rows(rounds, ROUND_READ, err));
    }
    TRY(store_round_send(rounds->execution->session, err));
    batch->sent = true;
    return STATUS_OK;
}

/* ---- A definition that changes meanwhile ---- */

static uint32_t count_declared(const struct table *table)
{
    uint32_t count = table->column_count;
    while (count > 0 && table->columns[count - 1].source == COLUMN_DYNAMIC)
        count--;
    return count;
}

/* Whether what was bound to the one fits the other. */
static bool fits(const struct table *bound, const struct table *newest, bool takes_new_columns)
{
    uint32_t count = count_declared(bound);
    bool same =
        bound->keyspace.space == newest->keyspace.space &&
        (count == newest->column_count ||
         (takes_new_columns && count == bound->column_count && count < newest->column_count));
    for (uint32_t i = 0; same && i < count; i++)
        same = bound->columns[i].id == newest->columns[i].id &&
               type_equal(bound->columns[i].type, newest->columns[i].type);
    return same;
}

/* Replaces `*table` with a copy that also has the dynamic columns that end `bound`. */
static enum status keep_dynamic_columns(struct arena *arena, const struct table *bound,
                                        const struct table **table, struct error *err)
{
    struct table *copy;
    struct column *columns;
    TRY_ALLOC(copy = arena_copy(arena, *table, sizeof *copy), err);
    TRY_ALLOC(columns = arena_copy(arena, bound->columns, bound->column_count * sizeof *columns),
              err);
    memcpy(columns, copy->columns, copy->column_count * sizeof *columns);
    copy->columns = columns;
    copy->column_count = bound->column_count;
    *table = copy;
    return STATUS_OK;
}

static enum status follow_definition(struct write_rounds *rounds, struct error *err)
{
    const struct execution *execution = rounds->execution;
    const struct table *bound = rounds->writer->site.table;
    const struct table *newest;
    TRY(execution->refresh_table(execution, bound, &rounds->tables, &newest, err));
    if (newest == NULL || !fits(bound, newest, rounds->client.takes_new_columns))
        return error_set(err, SQLSTATE_SERIALIZATION_FAILURE,
                         "table \"%s\" was changed by another session during the statement",
                         bound->name);
    if (bound->column_count > newest->column_count)
        TRY(keep_dynamic_columns(&rounds->tables, bound, &newest, err));
    TRY(rounds->client.rebuild(rounds->client.context, newest, &rounds->writer, err));
    return begin_round(rounds, true, err);
}

/* ---- Batches ---- */

static enum status refuse_unknown(const struct write_rounds *rounds, struct error *err)
{
    error_format(err, 0, SQLSTATE_COMPLETION_UNKNOWN,
                 "could not tell whether a row of table \"%s\" was written",
                 rounds->writer->site.table->name);
    return error_detail(err,
                        "The server's reply was lost, and others have since overwritten the row.");
}

/* Takes the fates of the round that was sent, and says whether rows are left to do. */
static enum status await_round(struct write_rounds *rounds, bool *left, struct error *err)
{
    struct held_batch *batch = &rounds->leaving;
    struct round_outcome outcome;
    bool outdated = false;
    batch->sent = *left = false;
    TRY(store_round_await(rounds->execution->session, &outcome, err));
    rounds->writer->sampled_rows += outcome.sample.rows;
    rounds->writer->sampled_overwrites += outcome.sample.overwrote;
    for (size_t i = 0; i < batch->rows.count; i++) {
        struct held_row *row = &batch->rows.items[i];
        if (row->state == ROW_APPLIED) {
            enum round_fate fate = outcome.fates[row->ticket];
            if (fate == FATE_UNKNOWN && rounds->client.use != ROUND_UPSERTS) {
                rounds->failed = batch->first_ordinal + i;
                return refuse_unknown(rounds, err);
            }
            outdated |= fate == FATE_OUTDATED;
            row->state = fate == FATE_DONE ? ROW_DONE : ROW_WAITING;
        }
        *left |= row->state == ROW_WAITING;
    }
    return outdated ? follow_definition(rounds, err) : STATUS_OK;
}

static enum status finish_leaving(struct write_rounds *rounds, struct error *err)
{
    const struct round_client *client = &rounds->client;
    struct held_batch *batch = &rounds->leaving;
    while (batch->sent) {
        bool left;
        TRY(await_round(rounds, &left, err));
        if (left)
            TRY(send_round(rounds, false, err));
    }
    for (size_t i = 0; i < batch->rows.count; i++) {
        const struct held_row *row = &batch->rows.items[i];
        rounds->written += row->written;
        if (row->written && client->accept != NULL)
            TRY(client->accept(client->context, row->result, err));
    }
    clear_batch(batch);
    return STATUS_OK;
}

/* Finishes the leaving batch, and puts the filled one in its place. */
static enum status advance(struct write_rounds *rounds, struct error *err)
{
    TRY(finish_leaving(rounds, err));
    struct held_batch empty = rounds->leaving;
    rounds->leaving = rounds->filling;
    rounds->filling = empty;
    rounds->filling.first_ordinal = rounds->added;
    return STATUS_OK;
}

enum status write_rounds_vet(struct write_rounds *rounds, struct error *err)
{
    TRY(advance(rounds, err));
    return apply_rows(rounds, choose_intent(rounds, false), err);
}

/* A row's key is at fault. An earlier row's fault, if there is one, is the one to report. */
static COLD NO_INLINE enum status fail_in_order(struct write_rounds *rounds, struct error *err)
{
    struct error later = *err;
    TRY(write_rounds_vet(rounds, err));
    *err = later;
    rounds->failed = rounds->added;
    return STATUS_ERROR;
}

/* The key is drawn once, so that a sequence is not used up by attempts that lose. */
static enum status draw_key(struct write_rounds *rounds, struct held_row *row, struct error *err)
{
    const struct round_client *client = &rounds->client;
    struct row_writer *writer = rounds->writer;
    bool is_new = client->use != ROUND_FINDS_OLD;
    row_writer_start_row(writer);
    struct value *values = is_new ? writer->new_row : writer->old_row;
    for (uint32_t i = 0; i < client->position_count; i++)
        values[client->positions[i]] = row->source[i];
    if (is_new)
        return row_writer_draw_key(writer, &rounds->filling.arena, &row->drawn, err);
    TRY(row_writer_aim(writer, values, err));
    row->drawn.key.size = writer->key.size;
    TRY_ALLOC(row->drawn.key.data =
                  arena_copy(&rounds->filling.arena, writer->key.data, writer->key.size),
              err);
    return STATUS_OK;
}

static enum status keep_carried(struct arena *arena, struct held_row *row, struct error *err)
{
    struct dynamic_cell *cells;
    TRY_ALLOC(cells = arena_copy(arena, row->carried, row->carried_count * sizeof *cells), err);
    for (uint32_t i = 0; i < row->carried_count; i++) {
        TRY_ALLOC(cells[i].name.data = arena_copy(arena, cells[i].name.data, cells[i].name.size),
                  err);
        TRY(value_keep(&cells[i].value, KIND_BYTES, arena, err));
    }
    row->carried = cells;
    return STATUS_OK;
}

static bool is_filled(const struct write_rounds *rounds)
{
    const struct held_batch *batch = &rounds->filling;
    return !rounds->client.one_batch &&
           (batch->rows.count == BATCH_ROWS_MAX ||
            (batch->rows.count > 0 &&
             batch->arena.size > MIN(BATCH_SIZE_MAX, rounds->execution->budget->limit / 16)));
}

enum status write_rounds_add(struct write_rounds *rounds, const struct value *source,
                             const struct dynamic_cell *carried, uint32_t carried_count,
                             struct error *err)
{
    const struct round_client *client = &rounds->client;
    if (is_filled(rounds)) {
        TRY(advance(rounds, err));
        TRY(send_round(rounds, true, err));
    }
    struct arena *arena = &rounds->filling.arena;
    struct held_row row = {.carried = carried, .carried_count = carried_count};
    TRY(keep_values(arena, source, client->types, client->width, &row.source, err));
    if (carried_count > 0)
        TRY(keep_carried(arena, &row, err));
    if (draw_key(rounds, &row, err) != STATUS_OK)
        return fail_in_order(rounds, err);
    TRY_PUSH(arena, &rounds->filling.rows, err, row);
    rounds->added++;
    return charge(rounds, err);
}

enum status write_rounds_finish(struct write_rounds *rounds, uint64_t *written, struct error *err)
{
    TRY(advance(rounds, err));
    if (rounds->leaving.rows.count > 0)
        TRY(send_round(rounds, true, err));
    TRY(finish_leaving(rounds, err));
    *written = rounds->written;
    return STATUS_OK;
}
