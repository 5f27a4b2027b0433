#include "kv/column/page.h"

#include "base/search.h"

/* ---- The directory ---- */

struct directory {
    struct slice list;
    struct slice symbols;
    uint64_t word_count;
    uint64_t word_bytes;
    struct reader words;
};

static struct directory split_directory(struct slice bytes)
{
    struct directory directory = {.words = {bytes}};
    struct reader *in = &directory.words;
    directory.list = reader_sized(in);
    directory.symbols = reader_sized(in);
    directory.word_count = reader_varint(in);
    directory.word_bytes = directory.word_count > 0 ? reader_varint(in) : 0;
    in->failed |= directory.word_count > UINT16_MAX || directory.word_bytes > BLOB_SIZE_MAX;
    return directory;
}

size_t chunk_size(struct slice bytes, const struct chunk_shape *shape)
{
    struct directory directory = split_directory(bytes);
    if (directory.words.failed)
        return 0;
    return sizeof(struct chunk) + (directory.symbols.size > 0 ? sizeof(struct symbols) : 0) +
           shape->block_count * (sizeof(struct page) + sizeof(struct page_details)) +
           (directory.word_count + 1) * sizeof(uint32_t) + directory.word_bytes +
           directory.list.size;
}

static uint8_t width_for(uint64_t greatest)
{
    return greatest <= UINT8_MAX ? 1 : greatest <= UINT16_MAX ? 2 : greatest <= UINT32_MAX ? 4 : 8;
}

static void read_numbers(struct reader *in, struct page *page, struct page_details *details)
{
    uint64_t span = (uint64_t)details->most - (uint64_t)details->least;
    if (page->flags & PAGE_CONSTANT)
        page->width = 0;
    else
        page->width = page->kind == KIND_REAL ? sizeof(double) : width_for(span);
    page->base = page->width == sizeof(int64_t) ? 0 : details->least;
    if (page->kind == KIND_DECIMAL)
        page->scale = (int16_t)reader_varint(in);
    in->failed |= page->kind == KIND_BYTES;
}

static void read_form(struct reader *in, const struct chunk *chunk, struct page *page,
                      struct page_details *details)
{
    if ((page->flags & PAGE_HAS_VALUES) && page->form <= PAGE_CODES) {
        details->least = zigzag_decode(reader_varint(in));
        details->most = (int64_t)((uint64_t)details->least + reader_varint(in));
    }
    if (page->form == PAGE_NUMBERS) {
        read_numbers(in, page, details);
    } else if (page->form == PAGE_CODES) {
        uint32_t words = chunk->dictionary.count;
        page->dictionary = &chunk->dictionary;
        page->width = width_for(words - 1);
        in->failed |= (uint64_t)details->least >= words || (uint64_t)details->most >= words;
    } else if (page->form == PAGE_STRINGS) {
        uint64_t bytes = reader_varint(in);
        page->string_bytes = (uint32_t)bytes;
        details->least_bytes = reader_sized(in);
        uint64_t size = reader_varint(in);
        details->most_bytes = size > 0 ? reader_take(in, size - 1) : (struct slice){0};
        page->width = sizeof(uint32_t);
        in->failed |= bytes > BLOB_SIZE_MAX;
    } else {
        page->width = sizeof(struct decimal);
        in->failed |= page->form != PAGE_DECIMALS || page->kind != KIND_DECIMAL;
    }
    in->failed |=
        (page->form == PAGE_CODES || page->form == PAGE_STRINGS) && page->kind != KIND_BYTES;
}

static void read_checksums(struct reader *in, struct page *page, struct page_details *details)
{
    if (!page_is_cut(page)) {
        details->checksums = reader_take(in, page->slot.size > 0 ? sizeof(uint64_t) : 0).data;
        return;
    }
    size_t count = ((size_t)page->count + page->piece_size - 1) / page->piece_size;
    details->checksums = reader_take(in, count * PIECE_ENTRY_SIZE).data;
    uint32_t end = 0;
    for (size_t i = 0; i < count && !in->failed; i++) {
        uint32_t next = load_u32(details->checksums + i * PIECE_ENTRY_SIZE);
        in->failed = next <= end;
        end = next;
    }
    in->failed |= end != page->slot.size || (page->flags & PAGE_SPARSE);
}

static void read_page(struct reader *in, const struct chunk_shape *shape, struct chunk *chunk,
                      uint32_t block)
{
    struct page *page = &chunk->pages[block];
    struct page_details *details = &chunk->details[block];
    const uint32_t rows = shape->starts[block + 1] - shape->starts[block];
    unsigned head = (unsigned)reader_fixed(in, 1);
    page->flags = head & ((1U << PAGE_FORM_SHIFT) - 1);
    page->form = (uint8_t)(head >> PAGE_FORM_SHIFT);
    uint64_t count = page->flags & PAGE_SPARSE ? reader_varint(in) : rows;
    page->count = (uint16_t)count;
    if (count == 0) {
        in->failed |= head != PAGE_SPARSE;
        return;
    }
    uint64_t size = reader_varint(in);
    page->slot.size = (uint32_t)size;
    if (page->form == PAGE_STRINGS && !shape->lacks_piece_sizes)
        page->piece_size = (uint16_t)reader_varint(in);
    read_checksums(in, page, details);
    bool constant = head == (PAGE_CONSTANT | PAGE_HAS_VALUES);
    in->failed |= count > rows || size > BLOB_SIZE_MAX || (size == 0) != constant ||
                  ((head & PAGE_CONSTANT) && !constant);
    read_form(in, chunk, page, details);
}

static void read_gaps(struct reader *in, struct page_details *details, uint32_t count)
{
    uint64_t total = 0;
    for (uint32_t i = 1; i < count && !in->failed; i++) {
        const uint64_t gap = reader_varint(in);
        in->failed |= gap > BLOB_SIZE_MAX;
        details[i].offset += total += gap;
    }
}

bool chunk_decode(struct slice bytes, const struct chunk_shape *shape, struct chunk *chunk)
{
    struct directory directory = split_directory(bytes);
    chunk->details = (struct page_details *)(chunk->pages + shape->block_count);
    struct symbols *symbols = (struct symbols *)(chunk->details + shape->block_count);
    chunk->symbols = directory.symbols.size > 0 ? symbols : NULL;
    if (directory.symbols.size > 0 && !symbols_read(directory.symbols, symbols))
        return false;
    uint32_t *ends = (uint32_t *)(symbols + (directory.symbols.size > 0));
    char *heap = (char *)(ends + directory.word_count + 1);
    chunk->dictionary = (struct dictionary){
        .count = (uint32_t)directory.word_count,
        .values = {.kind = KIND_BYTES, .form = VECTOR_OFFSETS, .data = ends, .heap = heap}};
    ends[0] = 0;
    for (uint32_t i = 0; i < directory.word_count && !directory.words.failed; i += VECTOR_SIZE) {
        const struct string_room room = {heap, ends + i, (uint32_t)directory.word_bytes};
        const uint32_t count = (uint32_t)MIN(directory.word_count - i, VECTOR_SIZE);
        strings_decode(&directory.words, NULL, room, count, 0, count);
    }

    /* Checksums and the bounds of strings point into this copy. */
    char *list = heap + directory.word_bytes;
    slice_write(list, directory.list);
    struct reader in = {slice_make(list, directory.list.size), directory.words.failed};
    uint64_t offset = reader_varint(&in);
    in.failed |= offset > INT64_MAX / 2;
    for (uint32_t i = 0; i < shape->block_count && !in.failed; i++) {
        struct page *page = &chunk->pages[i];
        *page = (struct page){.kind = (uint8_t)shape->kind};
        chunk->details[i] = (struct page_details){.offset = offset};
        read_page(&in, shape, chunk, i);
        offset += page->slot.size;
    }
    if (in.rest.size > 0)
        read_gaps(&in, chunk->details, shape->block_count);
    return !in.failed;
}

void page_bounds(const struct page *page, const struct page_details *details, struct value *least,
                 struct value *most)
{
    *least = *most = VALUE_NULL;
    if (page->form == PAGE_CODES) {
        *least = vector_get(&page->dictionary->values, (size_t)details->least);
        *most = vector_get(&page->dictionary->values, (size_t)details->most);
    } else if (page->form == PAGE_STRINGS) {
        *least = value_bytes(details->least_bytes);
        if (details->most_bytes.data != NULL)
            *most = value_bytes(details->most_bytes);
    } else if (page->kind != KIND_DECIMAL) {
        *least = value_integer(details->least);
        *most = value_integer(details->most);
    } else if (page->form == PAGE_NUMBERS) {
        *least = value_decimal((struct decimal){details->least, page->scale});
        *most = value_decimal((struct decimal){details->most, page->scale});
    }
}

/* ---- Pages ---- */

struct piece page_piece(const struct page *page, const struct page_details *details,
                        uint32_t element)
{
    if (!page_is_cut(page))
        return (struct piece){
            {details->offset, load_u64(details->checksums), page->slot.size}, 0, page->count};
    const uint32_t index = element / page->piece_size, begin = index * page->piece_size;
    const char *entry = details->checksums + index * PIECE_ENTRY_SIZE;
    const uint32_t start = index > 0 ? load_u32(entry - PIECE_ENTRY_SIZE) : 0;
    struct extent extent = {details->offset + start, load_u64(entry + sizeof(uint32_t)),
                            load_u32(entry) - start};
    return (struct piece){extent, begin, MIN(begin + page->piece_size, page->count)};
}

size_t page_size(const struct page *page)
{
    return page_heap_offset(page) + (page->form == PAGE_STRINGS ? page->string_bytes : 0) +
           sizeof(uint64_t);
}

static void decode_positions(struct reader *in, const struct page *page, uint32_t rows, char *data)
{
    int64_t numbers[VECTOR_SIZE];
    uint16_t *positions = (uint16_t *)(data + page_positions_offset(page));
    integers_decode(in, numbers, page->count);
    for (size_t i = 0; i < page->count; i++) {
        in->failed |= (uint64_t)numbers[i] >= rows || (i > 0 && numbers[i] <= numbers[i - 1]);
        positions[i] = (uint16_t)numbers[i];
    }
}

/* Returns how many elements are values. */
static uint32_t decode_states(struct reader *in, const struct page *page, size_t count,
                              char *restrict nulls)
{
    int64_t states[VECTOR_SIZE];
    uint32_t values = 0;
    integers_decode(in, states, (uint32_t)count);
    for (size_t i = 0; i < count; i++) {
        nulls[i] = (char)(states[i] != STATE_VALUE);
        values += states[i] == STATE_VALUE;
    }
    if ((page->flags & PAGE_HAS_GAPS) == PAGE_HAS_GAPS)
        for (size_t i = 0; i < count; i++)
            nulls[page->count + i] = (char)(states[i] == STATE_ABSENT);
    return values;
}

KERNEL static void narrow(const int64_t *restrict numbers, size_t count, uint64_t base,
                          unsigned width, void *restrict data)
{
#define NARROW(size, type)                                           \
    case size:                                                       \
        for (size_t i = 0; i < count; i++)                           \
            ((type *)data)[i] = (type)((uint64_t)numbers[i] - base); \
        break;
    switch (width) {
        VECTOR_WIDTHS(NARROW)
    }
#undef NARROW
}

static void decode_numbers(struct reader *in, const struct page_request *request, const char *nulls,
                           uint32_t values)
{
    const struct page *page = request->page;
    int64_t numbers[VECTOR_SIZE];
    const int64_t base = page->form == PAGE_NUMBERS ? page->base : 0;
    const bool has_gaps = values < page->count;
    if (values > 0)
        (page->kind == KIND_REAL ? reals_decode_some : integers_decode_some)(
            in, numbers, values, has_gaps ? 0 : request->begin, has_gaps ? values : request->end);
    /* From the end, so that the values spread out in place. */
    for (size_t end = page->count, left = values; end > MAX(left, request->begin); end--)
        numbers[end - 1] = nulls[end - 1] ? base : numbers[--left];
    const int64_t *wanted = numbers + request->begin;
    const uint32_t count = request->end - request->begin;
    if (page->form == PAGE_CODES) {
        const struct span span = integers_span(wanted, count);
        in->failed |= span.least < 0 || (uint64_t)span.least + span.size >= page->dictionary->count;
    }
    narrow(wanted, count, (uint64_t)base, page->width,
           request->data + (size_t)request->begin * page->width);
}

/* How many of a piece's elements before `element` are values. `nulls` is NULL if all are. */
static uint32_t values_before(const char *nulls, struct piece piece, uint32_t element)
{
    const uint32_t count = MIN(MAX(element, piece.begin), piece.end) - piece.begin;
    uint32_t values = count;
    for (size_t i = 0; nulls != NULL && i < count; i++)
        values -= (uint32_t)nulls[i];
    return values;
}

/* `nulls` are the piece's. */
static void decode_strings(struct reader *in, const struct page_request *request,
                           struct piece piece, const char *nulls, uint32_t values)
{
    const struct page *page = request->page;
    const uint32_t heap_offset = (uint32_t)page_heap_offset(page);
    uint32_t *ends = (uint32_t *)request->data + piece.begin;
    const char *gaps = page->flags & PAGE_HAS_GAPS ? nulls : NULL;
    if (piece.begin <= request->begin)
        ends[0] = heap_offset;
    if (values > 0)
        strings_decode(in, request->symbols,
                       (struct string_room){request->data, ends, heap_offset + page->string_bytes},
                       values, values_before(gaps, piece, request->begin),
                       values_before(gaps, piece, request->end));
    for (size_t end = piece.end - piece.begin, left = values; end > left; end--) {
        ends[end] = ends[left];
        left -= !nulls[end - 1];
    }
}

static void decode_decimals(struct reader *in, const struct page *page, const char *nulls,
                            uint32_t values, char *data)
{
    for (size_t i = 0; i < page->count; i++) {
        bool null = values < page->count && nulls[i];
        struct value value = null ? VALUE_NULL : value_decode(in, KIND_DECIMAL);
        ((struct decimal *)data)[i] = value_as_decimal(&value);
    }
}

bool page_decode(struct slice content, const struct page_request *request, struct piece piece)
{
    const struct page *page = request->page;
    struct reader in = {content};
    char *nulls = request->data + page_nulls_offset(page) + piece.begin;
    uint32_t values = piece.end - piece.begin;
    if (page->flags & PAGE_SPARSE)
        decode_positions(&in, page, request->rows, request->data);
    if (page->flags & PAGE_HAS_GAPS)
        values = decode_states(&in, page, values, nulls);
    if (page->form == PAGE_STRINGS)
        decode_strings(&in, request, piece, nulls, values);
    else if (page->form == PAGE_DECIMALS)
        decode_decimals(&in, page, nulls, values, request->data);
    else
        decode_numbers(&in, request, nulls, values);
    return !in.failed && in.rest.size == 0;
}

void page_note_string_size(struct page *page, const char *data)
{
    if (page->form != PAGE_STRINGS || (page->flags & (PAGE_HAS_GAPS | PAGE_SPARSE)))
        return;
    const uint32_t *ends = (const uint32_t *)data;
    const uint32_t size = ends[1] - ends[0];
    uint32_t same = 1;
    while (same < page->count && ends[same + 1] - ends[same] == size)
        same++;
    if (same == page->count)
        atomic_store_explicit(&page->string_size, size, memory_order_relaxed);
}

uint32_t page_find_element(const struct page *page, uint32_t row)
{
    return (uint32_t)LOWER_BOUND(at, 0, page->count, page_positions(page)[at] < row);
}

struct vector page_vector(const struct page *page)
{
    const char *data = page_data(page);
    struct vector vector = {.kind = page->kind, .form = VECTOR_FLAT, .data = data};
    if (page->flags & PAGE_HAS_GAPS)
        vector.nulls = (const uint8_t *)data + page_nulls_offset(page);
    if (page->form == PAGE_STRINGS) {
        vector.form = VECTOR_OFFSETS;
        vector.heap = data;
    } else if (page->form == PAGE_CODES) {
        vector.form = VECTOR_DICTIONARY;
        vector.width = page->width;
        vector.dictionary = page->dictionary;
    } else if (page->form == PAGE_NUMBERS &&
               (page->kind == KIND_DECIMAL || page->width < sizeof(int64_t))) {
        vector.form = VECTOR_PACKED;
        vector.width = page->width;
        vector.scale = page->scale;
        vector.base = page->base;
    }
    return vector;
}
