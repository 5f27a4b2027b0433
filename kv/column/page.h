/*
 * Pages: one column's cells for one block of rows. A chunk is a column's pages in one group.
 *
 * In a file (kv/column/codec.h names the pieces) a chunk is its pages' blobs and its directory's:
 *
 *   directory  sized list, sized symbols, varint words,
 *              [varint their bytes, the words as strings, 1024 at a time]
 *   list       varint offset of the first page, then for each page: byte (flags | form << 5),
 *              [varint elements, if sparse], varint size, [varint elements in a piece, if strings],
 *              [u64 checksum, or for each piece its u32 end and u64 checksum], [varint bytes, if
 *              strings], and its least and greatest value, unless it has none or is of decimals;
 *              [then for each page but the first, varint gap before it, if they are not all 0]
 *   page       [integers: positions, if sparse], [integers: cell states, if some is not a value],
 *              the values alone
 *
 * A large dense page of strings is cut into pieces of so many elements (0 if it is not). Each is a
 * blob with a page's content, so that a lookup can read, check and decode just the one it needs.
 *
 * In memory each element has a place, so that any can be read without the others:
 *
 *   elements of `width` bytes and one more, [u16 positions], [null flags], [absent flags], [bytes]
 *
 * A dense page has an element for each row. A sparse one has them only for cells that are not
 * absent. An absent cell's null flag is set too, and absent flags exist only beside true NULLs.
 */
#pragma once

#include "base/prefetch.h"
#include "kv/column/cache.h"
#include "kv/column/codec.h"

enum cell_state { STATE_VALUE, STATE_NULL, STATE_ABSENT };

enum page_form {
    PAGE_NUMBERS,  /* `base` plus an unsigned element: integers, bits of reals, decimals' units. */
    PAGE_CODES,    /* Positions in the chunk's dictionary. */
    PAGE_STRINGS,  /* Offsets from the page's start. */
    PAGE_DECIMALS, /* Of mixed scales, or too wide for PAGE_NUMBERS. */
};

enum page_flag {
    PAGE_HAS_VALUES = 1,
    PAGE_HAS_NULLS = 2,
    PAGE_HAS_ABSENT = 4, /* Among its elements. */
    PAGE_SPARSE = 8,
    PAGE_CONSTANT = 16, /* Dense numbers that all equal `base`. It has no blob and no data. */
};

#define PAGE_FORM_SHIFT 5
#define PIECE_ENTRY_SIZE (sizeof(uint32_t) + sizeof(uint64_t))
/* In its file. The widest page of numbers is below it. */
#define NARROW_PAGE_SIZE_MAX ((size_t)9 << 10)
#define PAGE_HAS_GAPS (PAGE_HAS_NULLS | PAGE_HAS_ABSENT)

/* Half a cache line, with all that reading a cell needs. */
struct page {
    struct cache_slot slot; /* Of size 0 if there is nothing to load. */
    union {
        int64_t base;
        const struct dictionary *dictionary;
        struct {
            uint32_t string_bytes;
            _Atomic uint32_t string_size; /* Not 0 if a load has found all elements to have it. */
        };
    };
    uint16_t count; /* Elements. */
    union {
        int16_t scale;
        uint16_t piece_size; /* Of strings: the elements in a piece, or 0. */
    };
    uint8_t kind;
    uint8_t form;
    uint8_t width;
    uint8_t flags;
};

/* What only loading and pruning need. */
struct page_details {
    uint64_t offset;
    const char *checksums; /* As the list has them. */
    union {
        struct {
            int64_t least, most;
        };
        struct {
            struct slice least_bytes, most_bytes; /* The latter's data is NULL if unknown. */
        };
    };
};

struct chunk {
    struct dictionary dictionary;
    struct page_details *details;
    const struct symbols *symbols; /* NULL if it has none. */
    struct page pages[];
};

/* What a chunk must agree with. Block i has the rows from `starts[i]` on and before the next. */
struct chunk_shape {
    enum value_kind kind;
    const uint32_t *starts;
    uint32_t block_count;
    bool lacks_piece_sizes; /* Its list is of a run in format 1. */
};

/* The memory that chunk_decode() needs, or 0 if the directory is damaged. */
size_t chunk_size(struct slice bytes, const struct chunk_shape *shape);
/* Leaves the dictionary's id to the caller. */
MUST_USE bool chunk_decode(struct slice bytes, const struct chunk_shape *shape,
                           struct chunk *chunk);

/* One blob of a page, which has the elements from `begin` on and before `end`. */
struct piece {
    struct extent extent;
    uint32_t begin;
    uint32_t end;
};

static inline bool page_is_cut(const struct page *page)
{
    return page->form == PAGE_STRINGS && page->piece_size > 0;
}

/* Whether it is cheap to read along with a neighbour in the file. */
static inline bool page_is_narrow(const struct page *page)
{
    return page->slot.size <= NARROW_PAGE_SIZE_MAX && !page_is_cut(page);
}

/* The piece that has the element: the whole page, unless that is cut. The page must have data. */
struct piece page_piece(const struct page *page, const struct page_details *details,
                        uint32_t element);

/* The memory that page_decode() needs. */
size_t page_size(const struct page *page);

/* At least the elements from `begin` on and before `end`, which is not none, are to go to `data`.
 */
struct page_request {
    const struct page *page;
    const struct symbols *symbols;
    uint32_t rows; /* Of the block. */
    uint32_t begin;
    uint32_t end;
    char *data;
};

/* Call it for each piece that has such elements, in order. */
MUST_USE bool page_decode(struct slice content, const struct page_request *request,
                          struct piece piece);

/* Sets `string_size` from what page_decode() has made. */
void page_note_string_size(struct page *page, const char *data);

/* The least and greatest value, or NULL where unknown. The page must have values. */
void page_bounds(const struct page *page, const struct page_details *details, struct value *least,
                 struct value *most);

/* ---- Reading a loaded page, whose pin the caller holds ---- */

static inline const char *page_data(const struct page *page)
{
    return cache_peek(&page->slot);
}

static inline size_t page_positions_offset(const struct page *page)
{
    return (((size_t)page->count + 1) * page->width + 1) & ~(size_t)1;
}

static inline size_t page_nulls_offset(const struct page *page)
{
    return page_positions_offset(page) +
           (page->flags & PAGE_SPARSE ? page->count * sizeof(uint16_t) : 0);
}

static inline size_t page_heap_offset(const struct page *page)
{
    size_t arrays = !!(page->flags & PAGE_HAS_NULLS) + !!(page->flags & PAGE_HAS_ABSENT);
    return page_nulls_offset(page) + arrays * page->count;
}

static inline const uint16_t *page_positions(const struct page *page)
{
    return (const uint16_t *)(page_data(page) + page_positions_offset(page));
}

/* The first element of a sparse page that is at `row` or after it. */
uint32_t page_find_element(const struct page *page, uint32_t row);

static inline enum cell_state page_element_state(const struct page *page, uint32_t element)
{
    if (!(page->flags & PAGE_HAS_GAPS))
        return STATE_VALUE;
    const char *null = page_data(page) + page_nulls_offset(page) + element;
    if (!*null)
        return STATE_VALUE;
    if ((page->flags & PAGE_HAS_GAPS) == PAGE_HAS_GAPS)
        return null[page->count] ? STATE_ABSENT : STATE_NULL;
    return page->flags & PAGE_HAS_NULLS ? STATE_NULL : STATE_ABSENT;
}

ALWAYS_INLINE uint64_t page_unsigned(const struct page *page, uint32_t element)
{
    if (page->width == 0)
        return 0;
    /* The spare element and the cache's rounding make a whole word safe to load. */
    return load_u64(page_data(page) + (size_t)element * page->width) &
           (UINT64_MAX >> (64 - 8 * page->width));
}

ALWAYS_INLINE int64_t page_number(const struct page *page, uint32_t element)
{
    return (int64_t)((uint64_t)page->base + page_unsigned(page, element));
}

/* Strings of one size are found without their offsets, which spares a cache miss. */
ALWAYS_INLINE size_t page_string_size(const struct page *page)
{
    return page->form == PAGE_STRINGS
               ? atomic_load_explicit(&page->string_size, memory_order_relaxed)
               : 0;
}

ALWAYS_INLINE struct slice page_bytes(const struct page *page, uint32_t element)
{
    const char *heap = page_data(page);
    size_t size = page_string_size(page);
    if (size != 0)
        return slice_make(heap + (page->count + 1) * sizeof(uint32_t) + element * size, size);
    const uint32_t *ends = (const uint32_t *)heap;
    if (page->form == PAGE_CODES) {
        element = (uint32_t)page_unsigned(page, element);
        heap = page->dictionary->values.heap;
        ends = page->dictionary->values.data;
    }
    return slice_make(heap + ends[element], ends[element + 1] - ends[element]);
}

/* The element must be a value. */
ALWAYS_INLINE struct value page_element(const struct page *page, uint32_t element)
{
    if (page->form == PAGE_NUMBERS) {
        int64_t number = page_number(page, element);
        if (page->kind != KIND_DECIMAL)
            return value_integer(number);
        return value_decimal((struct decimal){number, page->scale});
    }
    if (page->form != PAGE_DECIMALS)
        return value_bytes(page_bytes(page, element));
    return value_decimal(((const struct decimal *)page_data(page))[element]);
}

/* `*value` is NULL for a cell that is absent. */
ALWAYS_INLINE enum cell_state page_get(const struct page *page, uint32_t row, struct value *value)
{
    if (UNLIKELY(page->flags & (PAGE_HAS_GAPS | PAGE_SPARSE))) {
        *value = VALUE_NULL;
        if (page->flags & PAGE_SPARSE) {
            uint32_t element = page_find_element(page, row);
            if (element == page->count || page_positions(page)[element] != row)
                return STATE_ABSENT;
            row = element;
        }
        enum cell_state state = page_element_state(page, row);
        if (state != STATE_VALUE)
            return state;
    }
    *value = page_element(page, row);
    return STATE_VALUE;
}

/*
 * Starts fetching the elements of the rows from `first` to `last`, if the page is in memory. With
 * `guesses`, also where strings would be if all had the mean size, not waiting for their offsets.
 */
ALWAYS_INLINE void page_prefetch(const struct page *page, uint32_t first, uint32_t last,
                                 bool guesses)
{
    const char *data = page_data(page);
    if (data == NULL)
        return;
    const uint32_t rows = last - first + 1;
    if (page_string_size(page) != 0) {
        struct slice string = page_bytes(page, first);
        if (guesses)
            prefetch_lines(string.data, string.size * rows);
        return;
    }
    const char *end = data + (size_t)last * page->width;
    for (const char *line = data + (size_t)first * page->width; line < end; line += CACHE_LINE_SIZE)
        PREFETCH(line);
    PREFETCH(end);
    if (page->flags & PAGE_HAS_GAPS)
        PREFETCH(data + page_nulls_offset(page) + first);
    if (page->form == PAGE_STRINGS && guesses) {
        size_t scaled_size = (size_t)page->string_bytes * VECTOR_SIZE / page->count;
        data += page_heap_offset(page) + scaled_size * first / VECTOR_SIZE - CACHE_LINE_SIZE / 2;
        prefetch_lines(data, scaled_size * rows / VECTOR_SIZE + 3 * CACHE_LINE_SIZE / 2);
    }
}

/* Starts fetching a row's string from a loaded page, once its offset has been fetched. */
ALWAYS_INLINE void page_prefetch_string(const struct page *page, uint32_t row)
{
    if (page->form == PAGE_STRINGS && !(page->flags & PAGE_SPARSE)) {
        struct slice string = page_bytes(page, row);
        prefetch_lines(string.data, string.size);
    }
}

/* The elements of a page that has data, with absent ones as NULL. */
struct vector page_vector(const struct page *page);
