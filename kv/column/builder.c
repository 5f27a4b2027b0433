#include "kv/column/builder.h"

#include <math.h>
#include <stdlib.h>

#include "kv/column/sort.h"

#define STRING_HEADER_SIZE (2 * sizeof(uint32_t))
#define WORDS_MAX 32768
#define WORD_BYTES_MAX ((size_t)4 << 20)
/* If nearly all of this many strings differ, a group will not repeat enough of them. */
#define WORD_SAMPLE 2048
#define BOUND_SIZE_MAX 32
/* Less text than this is not worth learning symbols for. */
#define SYMBOL_TEXT_MIN ((size_t)256 << 10)
/* Small groups share symbols, until they have had this much text. */
#define SYMBOL_TEXT_PER_LEARNING ((size_t)2 << 20)
#define SAMPLE_PIECE_SIZE_MAX 256
/* A page is sparse when at most one row in this many has a cell. */
#define SPARSE_RATIO 8
/* A page with several times this much text is cut into pieces of up to about this much. */
#define PIECE_TEXT_SIZE ((size_t)3 << 10)
#define PIECES_MIN 3

void builder_free(struct builder *builder)
{
    buffer_free(&builder->values);
    buffer_free(&builder->gaps);
    buffer_free(&builder->heap);
    free(builder->words);
    free(builder->symbol_coder);
    builder->words = NULL;
    builder->symbol_coder = NULL;
    builder->word_capacity = 0;
}

size_t builder_memory(const struct builder *builder)
{
    return builder->values.capacity + builder->gaps.capacity + builder->heap.capacity +
           builder->word_capacity * sizeof *builder->words;
}

/* ---- Gathering ---- */

void builder_add_gap(struct builder *builder, uint32_t end, bool null)
{
    struct gap gap = {builder->rows, end, null};
    builder->rows = end;
    if (builder->gaps.size > 0) {
        struct gap *last = (struct gap *)(builder->gaps.data + builder->gaps.size) - 1;
        if (last->end == gap.begin && last->null == null) {
            last->end = end;
            return;
        }
    }
    buffer_append(&builder->gaps, slice_make(&gap, sizeof gap));
}

static struct slice string_at(const struct builder *builder, uint64_t offset)
{
    return sort_item_bytes(builder->heap.data + (uint32_t)offset);
}

/* Returns 0 without memory. */
static uint32_t keep_string(struct builder *builder, struct slice bytes)
{
    struct buffer *heap = &builder->heap;
    char *end = NULL;
    heap->failed |= heap->size + bytes.size > BLOB_SIZE_MAX;
    if (heap->failed || (end = buffer_reserve(heap, STRING_HEADER_SIZE + bytes.size)) == NULL)
        return 0;
    store_u32(end + sizeof(uint32_t), (uint32_t)bytes.size);
    slice_write(end + STRING_HEADER_SIZE, bytes);
    heap->size += STRING_HEADER_SIZE + bytes.size;
    return (uint32_t)(heap->size - bytes.size);
}

static bool grow_words(struct builder *builder)
{
    uint32_t capacity = MAX(builder->word_capacity * 4, 16);
    uint64_t *words = calloc(capacity, sizeof *words);
    if (words == NULL)
        return false;
    for (uint32_t i = 0; i < builder->word_capacity; i++) {
        uint64_t word = builder->words[i];
        uint32_t place = (uint32_t)(word >> 32);
        while (word != 0 && words[place & (capacity - 1)] != 0)
            place++;
        if (word != 0)
            words[place & (capacity - 1)] = word;
    }
    free(builder->words);
    builder->words = words;
    builder->word_capacity = capacity;
    return true;
}

static size_t value_count(const struct builder *builder)
{
    return builder->values.size /
           (builder->kind == KIND_DECIMAL ? sizeof(struct decimal) : sizeof(int64_t));
}

static uint32_t keep_word(struct builder *builder, struct slice bytes)
{
    if (builder->word_count * 2 >= builder->word_capacity && !grow_words(builder)) {
        builder->dictionary_abandoned = true;
        return keep_string(builder, bytes);
    }
    const uint32_t hash = (uint32_t)hash_bytes(bytes), mask = builder->word_capacity - 1;
    uint32_t place = hash & mask;
    for (uint64_t word; (word = builder->words[place]) != 0; place = (place + 1) & mask)
        if (word >> 32 == hash && slice_equal(string_at(builder, word), bytes))
            return (uint32_t)word;
    uint32_t offset = keep_string(builder, bytes);
    builder->words[place] = (uint64_t)hash << 32 | offset;
    builder->word_count++;
    builder->dictionary_abandoned =
        offset == 0 || builder->word_count >= WORDS_MAX || builder->heap.size > WORD_BYTES_MAX ||
        (builder->word_count == WORD_SAMPLE && value_count(builder) < WORD_SAMPLE * 101 / 100);
    return offset;
}

void builder_add_bytes(struct builder *builder, struct slice bytes)
{
    bool plain = builder->never_dictionary || builder->dictionary_abandoned;
    uint32_t offset = plain ? keep_string(builder, bytes) : keep_word(builder, bytes);
    buffer_append_fixed(&builder->values, offset, sizeof(uint64_t));
    builder->rows++;
}

/* Where the states from `begin` on first differ from the one there. */
static uint32_t stretch_end(const uint8_t *states, uint32_t begin, uint32_t count)
{
    size_t rest = count - begin - 1;
    return begin + 1 +
           (uint32_t)key_shared_size(slice_make(states + begin, rest),
                                     slice_make(states + begin + 1, rest));
}

void builder_add_many(struct builder *builder, uint32_t row, const uint8_t *states,
                      const void *elements, uint32_t count)
{
    const size_t size = vector_element_size(builder->kind);
    for (uint32_t begin = 0, end; begin < count; begin = end) {
        end = stretch_end(states, begin, count);
        if (states[begin] == STATE_ABSENT)
            continue;
        builder_skip_to(builder, row + begin);
        if (states[begin] == STATE_NULL) {
            builder_add_gap(builder, row + end, true);
        } else if (builder->kind == KIND_BYTES) {
            for (uint32_t i = begin; i < end; i++)
                builder_add_bytes(builder, ((const struct slice *)elements)[i]);
        } else {
            buffer_append(&builder->values,
                          slice_make((const char *)elements + begin * size, (end - begin) * size));
            builder->rows = row + end;
        }
    }
}

/* ---- Writing ---- */

struct chunk_writer {
    struct builder *builder;
    struct blob_output *output;
    struct chunk_draft *draft;
    bool coded;
    const struct symbol_coder *symbol_coder;
    size_t next_gap;
    size_t next_value;

    /* The page at hand. */
    uint8_t flags;
    uint8_t form;
    uint32_t count;       /* Elements. */
    uint32_t value_count; /* Those that are values. */
    uint32_t piece_size;
    size_t size; /* Of its blobs. */
    struct buffer checksums;
    struct buffer bounds;
    int64_t positions[VECTOR_SIZE];
    int64_t states[VECTOR_SIZE];
    int64_t numbers[VECTOR_SIZE];
    struct slice strings[VECTOR_SIZE];
};

/* Sorts the distinct strings, writes them, and gives each its code. */
static enum status write_dictionary(struct chunk_writer *writer, struct error *err)
{
    struct builder *builder = writer->builder;
    writer->coded = builder->word_count > 0 && !builder->dictionary_abandoned &&
                    builder->word_count <= value_count(builder) / 2;
    buffer_append_varint(&writer->draft->words, writer->coded ? builder->word_count : 0);
    if (!writer->coded)
        return STATUS_OK;
    struct sort_item *items;
    uint32_t count = 0;
    TRY_ALLOC(items = malloc(sizeof *items * 2 * builder->word_count), err);
    for (size_t offset = STRING_HEADER_SIZE; count < builder->word_count;
         offset += string_at(builder, offset).size + STRING_HEADER_SIZE)
        items[count++].bytes = builder->heap.data + offset;
    enum status status = sort_items(items, items + count, count, NULL, err);
    buffer_append_varint(&writer->draft->words, builder->heap.size - count * STRING_HEADER_SIZE);
    for (uint32_t code = 0; code < count; code++) {
        store_u32((char *)items[code].bytes - STRING_HEADER_SIZE, code);
        writer->strings[code % VECTOR_SIZE] = sort_item_bytes(items[code].bytes);
        if (code % VECTOR_SIZE == VECTOR_SIZE - 1 || code == count - 1)
            strings_encode(&writer->draft->words, NULL, writer->strings, code % VECTOR_SIZE + 1);
    }
    free(items);
    return status;
}

static enum status learn_symbols(struct builder *builder, struct error *err)
{
    const uint64_t *offsets = (const uint64_t *)builder->values.data;
    char sample[SYMBOL_SAMPLE_SIZE + SAMPLE_PIECE_SIZE_MAX];
    size_t size = 0;
    uint64_t random = 0;
    for (size_t tries = 0; size < SYMBOL_SAMPLE_SIZE && tries < SYMBOL_SAMPLE_SIZE; tries++) {
        size_t index = random_below(&random, value_count(builder));
        struct slice text = string_at(builder, offsets[index]);
        if (index > 0)
            text = slice_skip(text, key_shared_size(text, string_at(builder, offsets[index - 1])));
        if (text.size > SAMPLE_PIECE_SIZE_MAX)
            text = slice_make(text.data + random_below(&random, text.size - SAMPLE_PIECE_SIZE_MAX),
                              SAMPLE_PIECE_SIZE_MAX);
        size = (size_t)(slice_write(sample + size, text) - sample);
    }
    free(builder->symbol_coder);
    return symbols_learn(slice_make(sample, size), &builder->symbol_coder, err);
}

/* The general compressors do better on plain text. */
static enum status choose_symbols(struct chunk_writer *writer, struct error *err)
{
    struct builder *builder = writer->builder;
    const enum compression compression = writer->output->compression;
    if (!builder->with_symbols || writer->coded || builder->heap.size < SYMBOL_TEXT_MIN ||
        compression == COMPRESSION_ZLIB || compression == COMPRESSION_ZSTD)
        return STATUS_OK;
    if (builder->text_since_learning == 0)
        TRY(learn_symbols(builder, err));
    builder->text_since_learning += builder->heap.size;
    if (builder->text_since_learning >= SYMBOL_TEXT_PER_LEARNING)
        builder->text_since_learning = 0;
    writer->symbol_coder = builder->symbol_coder;
    if (writer->symbol_coder != NULL)
        symbols_write(writer->symbol_coder, &writer->draft->symbols);
    return buffer_check(&writer->draft->symbols, err);
}

static void list_cells(struct chunk_writer *writer, uint32_t begin, uint32_t end, bool null)
{
    for (uint32_t row = begin; row < end; row++) {
        writer->positions[writer->count] = row;
        writer->states[writer->count++] = null ? STATE_NULL : STATE_VALUE;
    }
    writer->value_count += null ? 0 : end - begin;
    if (begin < end)
        writer->flags |= null ? PAGE_HAS_NULLS : PAGE_HAS_VALUES;
}

/* Finds the page's elements and their states, in time that does not grow with its absent cells. */
static void plan_page(struct chunk_writer *writer, uint32_t begin, uint32_t end)
{
    const struct builder *builder = writer->builder;
    const struct gap *gaps = (const struct gap *)builder->gaps.data;
    const size_t gap_count = builder->gaps.size / sizeof *gaps;
    const uint32_t rows = end - begin;
    if (writer->next_gap == gap_count || gaps[writer->next_gap].begin >= end) {
        writer->flags = PAGE_HAS_VALUES;
        writer->count = writer->value_count = rows;
        return;
    }
    writer->flags = 0;
    writer->count = writer->value_count = 0;
    uint32_t row = 0;
    while (row < rows && writer->next_gap < gap_count && gaps[writer->next_gap].begin < end) {
        const struct gap *gap = &gaps[writer->next_gap];
        uint32_t gap_begin = MAX(gap->begin, begin) - begin;
        list_cells(writer, row, gap_begin, false);
        row = MIN(gap->end, end) - begin;
        if (gap->null)
            list_cells(writer, gap_begin, row, true);
        writer->next_gap += gap->end <= end;
    }
    list_cells(writer, row, rows, false);

    if (writer->count <= rows / SPARSE_RATIO && !builder->always_dense) {
        writer->flags |= PAGE_SPARSE;
    } else if (writer->count < rows) {
        for (uint32_t place = rows, left = writer->count; place-- > 0;) {
            bool listed = left > 0 && writer->positions[left - 1] == place;
            writer->states[place] = listed ? writer->states[--left] : STATE_ABSENT;
        }
        writer->flags |= PAGE_HAS_ABSENT;
        writer->count = rows;
    }
}

static void note_range(struct chunk_writer *writer, int64_t least, int64_t most)
{
    buffer_append_varint(&writer->bounds, zigzag_encode(least));
    buffer_append_varint(&writer->bounds, (uint64_t)most - (uint64_t)least);
}

static void write_integers(struct chunk_writer *writer, struct buffer *out, const int64_t *values)
{
    if (writer->value_count == 0)
        return;
    struct span span = integers_span(values, writer->value_count);
    note_range(writer, span.least, (int64_t)((uint64_t)span.least + span.size));
    if (span.size == 0 && writer->flags == PAGE_HAS_VALUES && writer->form == PAGE_NUMBERS)
        writer->flags |= PAGE_CONSTANT;
    integers_encode(out, values, writer->value_count);
}

static void write_reals(struct chunk_writer *writer, struct buffer *out, const int64_t *bits)
{
    if (writer->value_count == 0)
        return;
    if (integers_span(bits, writer->value_count).size == 0) {
        note_range(writer, bits[0], bits[0]);
        writer->flags |= writer->flags == PAGE_HAS_VALUES ? PAGE_CONSTANT : 0;
    } else {
        double least = INFINITY, most = -INFINITY;
        bool has_nan = false;
        for (size_t i = 0; i < writer->value_count; i++) {
            double real = value_integer(bits[i]).real;
            least = real < least ? real : least;
            most = real > most ? real : most;
            has_nan |= isnan(real);
        }
        note_range(writer, value_real(least).integer, value_real(has_nan ? NAN : most).integer);
    }
    reals_encode(out, bits, writer->value_count);
}

static void write_decimals(struct chunk_writer *writer, struct buffer *out,
                           const struct decimal *values)
{
    int32_t scale = writer->value_count > 0 ? values[0].scale : 0;
    bool packable = scale >= 0 && scale <= INT16_MAX;
    for (size_t i = 0; i < writer->value_count; i++) {
        writer->numbers[i] = (int64_t)values[i].units;
        packable &= values[i].scale == scale && values[i].units == writer->numbers[i];
    }
    if (packable) {
        write_integers(writer, out, writer->numbers);
        buffer_append_varint(&writer->bounds, (uint64_t)scale);
        return;
    }
    writer->form = PAGE_DECIMALS;
    for (size_t i = 0; i < writer->value_count; i++) {
        struct value value = value_decimal(values[i]);
        value_encode(out, KIND_DECIMAL, &value);
    }
}

static void note_greatest_string(struct buffer *bounds, struct slice most)
{
    bool cut = most.size > BOUND_SIZE_MAX;
    most.size = MIN(most.size, BOUND_SIZE_MAX);
    while (cut && most.size > 0 && (uint8_t)most.data[most.size - 1] == 0xff)
        most.size--;
    buffer_append_varint(bounds, cut && most.size == 0 ? 0 : most.size + 1);
    size_t start = bounds->size;
    buffer_append(bounds, most);
    if (cut && !bounds->failed)
        key_successor(bounds, start);
}

/* Sets the page's strings and bounds, and returns the size of their text. */
static size_t gather_strings(struct chunk_writer *writer, const int64_t *offsets)
{
    struct slice least = SLICE(""), most = SLICE("");
    uint64_t least_head = UINT64_MAX, most_head = 0;
    size_t bytes = 0;
    for (size_t i = 0; i < writer->value_count; i++) {
        struct slice string = writer->strings[i] = string_at(writer->builder, (uint64_t)offsets[i]);
        uint64_t head = key_head(string);
        if (i == 0 || (head <= least_head && slice_compare(string, least) < 0)) {
            least = string;
            least_head = head;
        }
        if (head >= most_head && slice_compare(string, most) > 0) {
            most = string;
            most_head = head;
        }
        bytes += string.size;
    }
    writer->form = PAGE_STRINGS;
    buffer_append_varint(&writer->bounds, bytes);
    buffer_append_sized(&writer->bounds, slice_make(least.data, MIN(least.size, BOUND_SIZE_MAX)));
    note_greatest_string(&writer->bounds, most);
    return bytes;
}

/* Starts a blob with what precedes the values of `count` elements from `first` on. */
static struct buffer *begin_piece(struct chunk_writer *writer, uint32_t first, uint32_t count)
{
    struct buffer *out = blob_begin(writer->output);
    if (writer->flags & PAGE_SPARSE)
        integers_encode(out, writer->positions + first, count);
    if (writer->flags & PAGE_HAS_GAPS)
        integers_encode(out, writer->states + first, count);
    return out;
}

static void end_piece(struct chunk_writer *writer)
{
    struct extent extent = blob_end(writer->output);
    writer->size += extent.size;
    if (writer->piece_size > 0)
        buffer_append_fixed(&writer->checksums, writer->size, sizeof(uint32_t));
    buffer_append_fixed(&writer->checksums, extent.checksum, sizeof extent.checksum);
}

static void write_strings(struct chunk_writer *writer, const int64_t *offsets)
{
    const size_t bytes = gather_strings(writer, offsets);
    /* The general compressors would do worse on small pieces. */
    if (bytes >= PIECES_MIN * PIECE_TEXT_SIZE && writer->count > 1 &&
        !(writer->flags & PAGE_SPARSE) && writer->output->compression == COMPRESSION_NONE)
        writer->piece_size = (uint32_t)MAX(writer->count * PIECE_TEXT_SIZE / bytes, 1);
    const uint32_t step = writer->piece_size > 0 ? writer->piece_size : writer->count;
    const struct slice *strings = writer->strings;
    for (uint32_t first = 0; first < writer->count; first += step) {
        const uint32_t count = MIN(step, writer->count - first);
        uint32_t values = count;
        for (uint32_t i = first; (writer->flags & PAGE_HAS_GAPS) && i < first + count; i++)
            values -= writer->states[i] != STATE_VALUE;
        struct buffer *out = begin_piece(writer, first, count);
        if (values > 0)
            strings_encode(out, writer->symbol_coder, strings, values);
        strings += values;
        end_piece(writer);
    }
}

static void write_numbers(struct chunk_writer *writer, struct buffer *out, size_t first)
{
    const struct builder *builder = writer->builder;
    const void *values = buffer_slice(&builder->values).data;
    writer->form = PAGE_NUMBERS;
    if (builder->kind == KIND_DECIMAL) {
        write_decimals(writer, out, (const struct decimal *)values + first);
        return;
    }
    const int64_t *numbers = (const int64_t *)values + first;
    if (builder->kind == KIND_INTEGER) {
        write_integers(writer, out, numbers);
    } else if (builder->kind == KIND_REAL) {
        write_reals(writer, out, numbers);
    } else {
        for (size_t i = 0; i < writer->value_count; i++)
            writer->numbers[i] = load_u32(builder->heap.data + numbers[i] - STRING_HEADER_SIZE);
        writer->form = PAGE_CODES;
        write_integers(writer, out, writer->numbers);
    }
}

static void write_blobs(struct chunk_writer *writer)
{
    const struct builder *builder = writer->builder;
    const size_t first = writer->next_value;
    writer->next_value += writer->value_count;
    writer->size = writer->checksums.size = writer->bounds.size = writer->piece_size = 0;
    if (builder->kind == KIND_BYTES && !writer->coded) {
        write_strings(writer, (const int64_t *)buffer_slice(&builder->values).data + first);
        return;
    }
    struct buffer *out = begin_piece(writer, 0, writer->count);
    write_numbers(writer, out, first);
    if (writer->flags & PAGE_CONSTANT)
        out->size = writer->output->blob_start;
    else
        end_piece(writer);
}

static void write_page(struct chunk_writer *writer, uint32_t begin, uint32_t end)
{
    plan_page(writer, begin, end);
    if (writer->count == 0) {
        buffer_append_byte(&writer->draft->list, PAGE_SPARSE);
        buffer_append_varint(&writer->draft->list, 0);
        return;
    }
    write_blobs(writer);
    buffer_append_byte(&writer->draft->list, writer->flags | writer->form << PAGE_FORM_SHIFT);
    if (writer->flags & PAGE_SPARSE)
        buffer_append_varint(&writer->draft->list, writer->count);
    buffer_append_varint(&writer->draft->list, writer->size);
    if (writer->form == PAGE_STRINGS)
        buffer_append_varint(&writer->draft->list, writer->piece_size);
    buffer_append(&writer->draft->list, buffer_slice(&writer->checksums));
    buffer_append(&writer->draft->list, buffer_slice(&writer->bounds));
}

static enum status write_chunk(struct chunk_writer *writer, const uint32_t *starts,
                               uint32_t block_count, struct error *err)
{
    struct builder *builder = writer->builder;
    struct blob_output *output = writer->output;
    struct chunk_draft *draft = writer->draft;
    builder_skip_to(builder, starts[block_count]);
    TRY(buffer_check(&builder->values, err));
    TRY(buffer_check(&builder->gaps, err));
    TRY(buffer_check(&builder->heap, err));
    TRY(write_dictionary(writer, err));
    TRY(choose_symbols(writer, err));
    for (uint32_t i = 0; i < block_count; i++) {
        struct page_place place = {output->offset + output->pending.size};
        write_page(writer, starts[i], starts[i + 1]);
        place.size = output->offset + output->pending.size - place.offset;
        buffer_append(&draft->places, slice_make(&place, sizeof place));
        draft->has_wide_page |= place.size > NARROW_PAGE_SIZE_MAX || writer->piece_size > 0;
    }
    output->pending.failed |= draft->places.failed || draft->words.failed ||
                              writer->bounds.failed || writer->checksums.failed;
    return buffer_check(&output->pending, err);
}

enum status builder_write(struct builder *builder, const uint32_t *starts, uint32_t block_count,
                          struct blob_output *output, struct chunk_draft *draft, struct error *err)
{
    if (builder->rows == 0)
        return STATUS_OK;
    struct chunk_writer *writer;
    TRY_ALLOC(writer = malloc(sizeof *writer), err);
    memset(writer, 0, offsetof(struct chunk_writer, positions));
    writer->builder = builder;
    writer->output = output;
    writer->draft = draft;
    enum status status = write_chunk(writer, starts, block_count, err);
    buffer_free(&writer->bounds);
    buffer_free(&writer->checksums);
    free(writer);

    builder->rows = 0;
    builder->values.size = builder->gaps.size = builder->heap.size = 0;
    if (builder->word_count > 0)
        memset(builder->words, 0, builder->word_capacity * sizeof *builder->words);
    builder->word_count = 0;
    builder->dictionary_abandoned = false;
    return status;
}
