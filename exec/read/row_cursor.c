#include "exec/read/row_cursor.h"

#include "exec/read/cell_rows.h"
#include "exec/read/index_check.h"
#include "sql/rowkey.h"

/* A run that has more entries than this fetches them in batches of its own. */
#define ANNOUNCED_FETCHES_MAX 64
#define SIEVE_BITS_PER_ROW 32
#define SIEVE_WORDS_MIN 64
#define SIEVE_WORDS_MAX ((size_t)1 << 18)

/* The hashes of the table keys that a second index has, as a bitmap of a fixed size. */
struct sieve {
    struct key_cursor source;
    uint64_t *words;
    size_t word_count;
};

struct row_cursor {
    const struct access *access;
    struct key_cursor source;
    struct store_reader *table_reader; /* If rows are fetched. */
    struct buffer table_key;
    struct fetch_queue queue;
    struct entry_recheck *recheck; /* If a row can change between its entry and its fetch. */
    bool source_ended;
    uint32_t entries; /* Read from the index; only to pace the checks for cancelling. */
    struct sieve *sieve;
    struct cell_rows *cells;
};

static void row_cursor_free(void *object)
{
    struct row_cursor *cursor = object;
    store_reader_free(cursor->table_reader);
    buffer_free(&cursor->table_key);
    fetch_queue_free(&cursor->queue);
}

/* Has the cursor over an index give the parts of the table's key. */
static enum status read_table_key(struct arena *arena, const struct keyspace *table,
                                  struct key_cursor *source, struct error *err)
{
    const struct keyspace *index = source->keyspace;
    struct space_field *fields;
    TRY_NEW(fields, arena, table->field_count, err);
    for (uint32_t i = 0; i < table->field_count; i++) {
        uint32_t field = 0;
        while (!expr_equal(index->fields[field].value.expr, table->fields[i].value.expr))
            field++;
        fields[i] = (struct space_field){FIELD_KEY_PART, rowkey_first_field(index) + field};
    }
    source->fields = fields;
    source->field_count = table->field_count;
    return STATUS_OK;
}

static enum status create_sieve(struct arena *arena, struct row_cursor *cursor, struct error *err)
{
    const struct index_sieve *plan = cursor->access->sieve;
    struct sieve *sieve;
    TRY_NEW(sieve, arena, 1, err);
    cursor->sieve = sieve;
    sieve->source = (struct key_cursor){cursor->source.execution, cursor->source.env,
                                        plan->keyspace, plan->keys};
    double words = plan->rows * SIEVE_BITS_PER_ROW / 64;
    sieve->word_count = (size_t)MIN(MAX(words, SIEVE_WORDS_MIN), (double)SIEVE_WORDS_MAX);
    TRY_NEW(sieve->words, arena, sieve->word_count, err);
    TRY(read_table_key(arena, &cursor->access->table->keyspace, &sieve->source, err));
    TRY(index_check_source(arena, cursor->source.execution, cursor->access->table, plan->keyspace,
                           &sieve->source.index, err));
    return key_cursor_init(&sieve->source, arena, err);
}

static enum status prepare_fetch(struct arena *arena, struct row_cursor *cursor, struct error *err)
{
    const struct access *access = cursor->access;
    TRY(arena_defer(arena, row_cursor_free, cursor, err));
    fetch_queue_init(&cursor->queue, cursor->source.execution->store, access->wanted_rows);
    TRY(read_table_key(arena, &access->table->keyspace, &cursor->source, err));
    if (cursor->source.index != NULL)
        TRY(entry_recheck_create(arena, &cursor->source, access->fields, access->column_count,
                                 &cursor->recheck, err));
    const struct entry_recheck *recheck = cursor->recheck;
    TRY(store_reader_open(cursor->source.execution->store, access->table->keyspace.space,
                          recheck != NULL ? recheck->fields : access->fields,
                          recheck != NULL ? recheck->field_count : access->column_count,
                          &cursor->table_reader, err));
    return access->sieve != NULL ? create_sieve(arena, cursor, err) : STATUS_OK;
}

enum status row_cursor_create(struct arena *arena, const struct access *access,
                              const struct execution *execution, struct eval_env *env,
                              struct row_cursor **cursor, struct error *err)
{
    struct row_cursor *made;
    TRY_NEW(made, arena, 1, err);
    made->access = access;
    made->source = (struct key_cursor){
        .execution = execution,
        .env = env,
        .keyspace = access->keyspace,
        .keys = access->keys,
        .fields = access->fields,
        .field_count = access->column_count,
        .ordered = access->ordered,
        .as_of = access->as_of,
        .wanted_rows = access->wanted_rows,
        .route = {.reverse = access->reverse, .distinct_fields = access->distinct_fields},
    };
    made->source.route.unordered = access->table->mapped_table != NULL;
    TRY(index_check_source(arena, execution, access->table, access->keyspace, &made->source.index,
                           err));
    if (access->fetch)
        TRY(prepare_fetch(arena, made, err));
    if (access->table->kind == TABLE_CELLS)
        TRY(cell_rows_create(arena, access, &made->source, &made->cells, err));
    *cursor = made;
    return key_cursor_init(&made->source, arena, err);
}

enum status row_cursor_foresee(struct row_cursor *cursor, struct arena *arena,
                               const struct expr *filter, struct error *err)
{
    return cursor->cells != NULL ? cell_rows_foresee(cursor->cells, arena, filter, err) : STATUS_OK;
}

/* Sets `table_key` from the parts that an index entry has. */
static enum status encode_table_key(struct row_cursor *cursor, const struct value *parts,
                                    struct error *err)
{
    const struct keyspace *keyspace = &cursor->access->table->keyspace;
    const struct key_layout *layout = &keyspace->schema.key;
    struct buffer *key = &cursor->table_key;
    key_prefix_begin(key, layout);
    for (uint32_t i = 0; i < keyspace->field_count; i++)
        key_prefix_append(key, layout, i, &parts[i]);
    return buffer_check(key, err);
}

/* The word of the sieve for `table_key`, and its bit there. */
static uint64_t *sieve_word(const struct row_cursor *cursor, uint64_t *bit)
{
    uint64_t hash = hash_bytes(buffer_slice(&cursor->table_key));
    *bit = UINT64_C(1) << (hash % 64);
    return &cursor->sieve->words[(size_t)(((uint128)hash * cursor->sieve->word_count) >> 64)];
}

static enum status fill_sieve(struct row_cursor *cursor, struct error *err)
{
    struct key_cursor *source = &cursor->sieve->source;
    memset(cursor->sieve->words, 0, cursor->sieve->word_count * sizeof(uint64_t));
    TRY(key_cursor_start(source, err));
    for (size_t count = 1;; count++) {
        if (count % VECTOR_SIZE == 0)
            TRY(cancel_check(source->env->context->cancel, err));
        TRY(key_cursor_next(source, err));
        if (!source->current->row.found)
            return STATUS_OK;
        TRY(encode_table_key(cursor, source->current->row.values, err));
        uint64_t bit, *word = sieve_word(cursor, &bit);
        *word |= bit;
    }
}

enum status row_cursor_start(struct row_cursor *cursor, struct error *err)
{
    if (cursor->sieve != NULL)
        TRY(fill_sieve(cursor, err));
    if (cursor->cells != NULL)
        cell_rows_start(cursor->cells);
    if (UNLIKELY(cursor->recheck != NULL))
        entry_recheck_start(cursor->recheck);
    fetch_queue_start(&cursor->queue);
    cursor->source_ended = false;
    return key_cursor_start(&cursor->source, err);
}

/* A row without fields need not have an array of values, but it is a row. */
static const struct value *row_values(const struct store_row *row)
{
    static const struct value no_values;
    if (!row->found)
        return NULL;
    return row->values != NULL ? row->values : &no_values;
}

static bool passes_sieve(const struct row_cursor *cursor)
{
    uint64_t bit;
    if (cursor->sieve == NULL)
        return true;
    const uint64_t *word = sieve_word(cursor, &bit);
    return (*word & bit) != 0;
}

static enum status queue_table_keys(struct row_cursor *cursor, struct error *err)
{
    fetch_queue_begin(&cursor->queue);
    if (cursor->recheck != NULL)
        entry_recheck_clear(cursor->recheck);
    while (!fetch_queue_is_full(&cursor->queue)) {
        if (++cursor->entries % VECTOR_SIZE == 0)
            TRY(cancel_check(cursor->source.env->context->cancel, err));
        TRY(key_cursor_next(&cursor->source, err));
        const struct store_row *entry = &cursor->source.current->row;
        cursor->source_ended = !entry->found;
        if (cursor->source_ended)
            break;
        TRY(encode_table_key(cursor, entry->values, err));
        if (!passes_sieve(cursor))
            continue;
        fetch_queue_add(&cursor->queue, buffer_slice(&cursor->table_key));
        if (cursor->recheck != NULL)
            TRY(entry_recheck_add(cursor->recheck, entry->key, err));
    }
    TRY(fetch_queue_send(&cursor->queue, cursor->table_reader, cursor->source.route.view, err));
    if (cursor->recheck == NULL)
        return STATUS_OK;
    return entry_recheck_arrange(cursor->recheck, &cursor->queue, cursor->table_reader,
                                 cursor->source_ended, err);
}

static NO_INLINE enum status fetch_next(struct row_cursor *cursor, const struct value **row,
                                        struct error *err)
{
    struct store_row fetched = {0};
    while (!fetched.found) {
        if (fetch_queue_is_empty(&cursor->queue) && !cursor->source_ended)
            TRY(queue_table_keys(cursor, err));
        if (fetch_queue_is_empty(&cursor->queue))
            break;
        TRY(store_get(cursor->table_reader, cursor->source.route.view,
                      fetch_queue_take(&cursor->queue), &fetched, err));
        if (cursor->recheck != NULL)
            TRY(entry_recheck_row(cursor->recheck, &fetched, err));
    }
    *row = row_values(&fetched);
    return STATUS_OK;
}

enum status row_cursor_next(struct row_cursor *cursor, const struct value **row, struct error *err)
{
    if (cursor->table_reader != NULL)
        return fetch_next(cursor, row, err);
    if (UNLIKELY(cursor->cells != NULL))
        return cell_rows_next(cursor->cells, row, err);
    TRY(key_cursor_next(&cursor->source, err));
    *row = row_values(&cursor->source.current->row);
    return STATUS_OK;
}

static bool gives_source_rows(const struct row_cursor *cursor)
{
    return cursor->table_reader == NULL && cursor->cells == NULL;
}

enum status row_cursor_next_stretch(struct row_cursor *cursor, struct store_stretch *stretch,
                                    struct error *err)
{
    if (gives_source_rows(cursor))
        return key_cursor_next_stretch(&cursor->source, stretch, err);
    stretch->count = 0;
    return STATUS_OK;
}

enum status row_cursor_skip(struct row_cursor *cursor, uint64_t *count, struct error *err)
{
    /* Entries of an index count as rows, unless a sieve drops some or their rows may be gone. */
    if (cursor->cells != NULL || cursor->sieve != NULL || cursor->source.route.remote ||
        (cursor->table_reader != NULL && cursor->access->table->keyspace.schema.ttl != 0))
        return STATUS_OK;
    TRY(key_cursor_skip(&cursor->source, *count, err));
    *count = 0;
    return STATUS_OK;
}

void row_cursor_stop(struct row_cursor *cursor)
{
    key_cursor_stop(&cursor->source);
    if (cursor->table_reader != NULL)
        store_reader_release(cursor->table_reader);
    if (cursor->sieve != NULL)
        key_cursor_stop(&cursor->sieve->source);
}

void row_cursor_retain(struct row_cursor *cursor, bool retains)
{
    key_cursor_retain(&cursor->source, retains);
    if (cursor->table_reader != NULL)
        store_reader_retain(cursor->table_reader, retains);
}

enum status row_cursor_announce(struct row_cursor *cursor, struct error *err)
{
    return key_cursor_announce(&cursor->source, err);
}

static enum status announce_rows(struct row_cursor *cursor, struct error *err)
{
    struct key_cursor *source = &cursor->source;
    uint64_t wanted = cursor->access->wanted_rows;
    TRY(key_cursor_start(source, err));
    for (uint64_t i = 0; i < ANNOUNCED_FETCHES_MAX && (wanted == 0 || i < wanted); i++) {
        TRY(key_cursor_next(source, err));
        if (!source->current->row.found)
            break;
        TRY(encode_table_key(cursor, source->current->row.values, err));
        TRY(store_announce(cursor->table_reader, source->route.view,
                           (struct key_range){buffer_slice(&cursor->table_key)}, STORE_VISIT_KEY,
                           err));
    }
    return STATUS_OK;
}

enum status row_cursor_announce_fetches(struct row_cursor *cursor, struct error *err)
{
    if (cursor->table_reader == NULL)
        return STATUS_OK;
    enum status status = announce_rows(cursor, err);
    key_cursor_stop(&cursor->source);
    return status;
}

struct store_read_counters row_cursor_counters(const struct row_cursor *cursor)
{
    struct store_read_counters sum = {0};
    key_cursor_add_counters(&cursor->source, &sum);
    if (cursor->table_reader != NULL)
        reader_add_counters(cursor->table_reader, &sum);
    if (cursor->recheck != NULL)
        sum.rows -= cursor->recheck->previewed;
    if (cursor->sieve != NULL)
        key_cursor_add_counters(&cursor->sieve->source, &sum);
    return sum;
}
