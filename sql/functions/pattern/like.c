/*
 * LIKE. A pattern is cut at each % into pieces. The first and last are tied to the ends of the
 * text, and each other one takes its leftmost match, so nothing is ever tried twice.
 */
#include "sql/functions/pattern/pattern.h"
#include "sql/types/array.h"
#include "sql/types/scan.h"
#include "sql/types/utf8.h"

/* Stands for _ in a piece, as text has no NUL. */
#define ANY_CHARACTER '\0'
#define HEAP_CHUNK 4096
#define TRIES_PER_CANCEL_CHECK 1024
#define QUANTIFIED_CACHE_SIZE 64

struct piece {
    struct slice bytes;
    bool literal;
};

struct like {
    struct piece *pieces;
    size_t count;
    bool unfinished;     /* It ends in an escape, which is an error for any text that reaches it. */
    struct slice needle; /* The longest literal piece that floats. */
};

static enum status compile(struct slice pattern, struct arena *arena, struct like **result,
                           struct error *err)
{
    struct like *like;
    LIST(struct piece) pieces = {0};
    char *end;
    TRY_NEW(like, arena, 1, err);
    TRY_ALLOC(end = arena_alloc(arena, pattern.size), err);
    for (bool more = true; more;) {
        struct piece piece = {{end, 0}, true};
        while (pattern.size > 0 && pattern.data[0] != '%') {
            bool escaped = scan_byte(&pattern, '\\');
            like->unfinished = pattern.size == 0;
            bool wild = like->unfinished || (!escaped && scan_byte(&pattern, '_'));
            *end++ = wild ? ANY_CHARACTER : scan_take(&pattern, 1).data[0];
            piece.literal &= !wild;
            piece.bytes.size++;
        }
        more = scan_byte(&pattern, '%') || (like->unfinished && piece.bytes.size > 0);
        bool floats = pieces.count > 0 && more;
        if (floats && piece.literal && piece.bytes.size > like->needle.size)
            like->needle = piece.bytes;
        if (!floats || piece.bytes.size > 0)
            TRY_PUSH(arena, &pieces, err, piece);
    }
    like->pieces = pieces.items;
    like->count = pieces.count;
    *result = like;
    return STATUS_OK;
}

static bool take_wild_front(struct slice *text, struct slice piece)
{
    size_t at = 0;
    for (size_t i = 0; i < piece.size; i++) {
        if (at >= text->size || (piece.data[i] != ANY_CHARACTER && piece.data[i] != text->data[at]))
            return false;
        at += piece.data[i] == ANY_CHARACTER ? utf8_size(text->data[at]) : 1;
    }
    *text = slice_skip(*text, at);
    return true;
}

/* The last byte is tried first, as texts tend to share their starts. */
static inline bool is_at(const char *text, struct slice bytes)
{
    return bytes.size == 0 || (text[bytes.size - 1] == bytes.data[bytes.size - 1] &&
                               memcmp(text, bytes.data, bytes.size) == 0);
}

static inline bool take_front(struct slice *text, const struct piece *piece)
{
    if (!piece->literal)
        return take_wild_front(text, piece->bytes);
    if (text->size < piece->bytes.size || !is_at(text->data, piece->bytes))
        return false;
    *text = slice_skip(*text, piece->bytes.size);
    return true;
}

static inline bool take_back(struct slice *text, const struct piece *piece)
{
    for (size_t i = piece->bytes.size; i-- > 0; text->size--) {
        char byte = piece->bytes.data[i];
        while (byte == ANY_CHARACTER && text->size > 0 &&
               utf8_continues(text->data[text->size - 1]))
            text->size--;
        if (text->size == 0 || (byte != ANY_CHARACTER && byte != text->data[text->size - 1]))
            return false;
    }
    return true;
}

NO_INLINE static bool is_cancelled(const struct call *call)
{
    struct error err;
    return call_check_cancel(call, &err) != STATUS_OK;
}

/* Gives up if the statement is cancelled, which the caller must then find out. */
static bool take_through(const struct call *call, struct slice *text, const struct piece *piece)
{
    if (piece->literal) {
        const char *found = text_find(*text, piece->bytes);
        if (found != NULL)
            *text = slice_skip(*text, (size_t)(found - text->data) + piece->bytes.size);
        return found != NULL;
    }
    for (size_t tries = 1; text->size >= piece->bytes.size; tries++) {
        if (take_wild_front(text, piece->bytes))
            return true;
        if (tries % TRIES_PER_CANCEL_CHECK == 0 && is_cancelled(call))
            break;
        *text = slice_skip(*text, utf8_size(text->data[0]));
    }
    return false;
}

static inline bool like_matches(const struct call *call, const struct like *like, struct slice text)
{
    if (!take_front(&text, &like->pieces[0]))
        return false;
    if (like->count == 1)
        return text.size == 0;
    if (!take_back(&text, &like->pieces[like->count - 1]))
        return false;
    for (size_t i = 1; i + 1 < like->count; i++)
        if (text.size == 0 || !take_through(call, &text, &like->pieces[i]))
            return false;
    return true;
}

static enum status lower_case(struct call *call, struct slice *text, struct error *err)
{
    TRY_TEXT(out, call, err);
    TRY(utf8_append_case(out, *text, false, err));
    *text = buffer_slice(out);
    return buffer_check(out, err);
}

static enum status find_like(struct call *call, struct slice pattern, bool any_case,
                             struct like **like, struct error *err)
{
    struct call_cache *cache;
    TRY(call_cache(call, pattern, 0, &cache, err));
    *like = cache->compiled;
    if (*like != NULL)
        return STATUS_OK;
    if (any_case)
        TRY(lower_case(call, &pattern, err));
    TRY(compile(pattern, &cache->arena, like, err));
    cache->compiled = *like;
    return STATUS_OK;
}

static enum status run_like(struct call *call, const struct value *args, bool any_case,
                            struct value *result, struct error *err)
{
    struct like *like;
    struct slice text = args[0].bytes;
    TRY(find_like(call, args[1].bytes, any_case, &like, err));
    if (any_case)
        TRY(lower_case(call, &text, err));
    *result = value_integer(like_matches(call, like, text));
    if (result->integer && like->unfinished)
        return error_set(err, SQLSTATE_INVALID_ESCAPE,
                         "LIKE pattern must not end with escape character");
    return text.size >= TRIES_PER_CANCEL_CHECK ? call_check_cancel(call, err) : STATUS_OK;
}

SCALAR(like)
{
    return run_like(call, args, false, result, err);
}

SCALAR(ilike)
{
    return run_like(call, args, true, result, err);
}

/* Marks the places where the needle's first, middle and last bytes stand. */
KERNEL static void mark_candidates(const char *restrict heap, size_t count, struct slice needle,
                                   char *restrict marks)
{
    const size_t half = needle.size / 2;
    const size_t end = needle.size - 1;
    const char first = needle.data[0];
    const char middle = needle.data[half];
    const char last = needle.data[end];
    for (size_t i = 0; i < count; i++)
        marks[i] =
            (char)((heap[i] == first) & (heap[i + half] == middle) & (heap[i + end] == last));
}

/* Searches all rows' bytes as one text, and looks only at the rows where the needle may be. */
static void search_heap(const struct call *call, const struct like *like,
                        const struct vector *vector, size_t rows, uint8_t *matches)
{
    _Alignas(CACHE_LINE_SIZE) char marks[HEAP_CHUNK];
    const uint32_t *starts = vector->data;
    struct slice needle = like->needle;
    bool only_needle =
        like->count == 3 && like->pieces[0].bytes.size + like->pieces[2].bytes.size == 0;
    size_t row = 0;
    memset(matches, false, rows);
    for (size_t at = starts[0]; at + needle.size <= starts[rows];) {
        size_t base = at;
        size_t end = MIN(base + HEAP_CHUNK, starts[rows] - needle.size + 1);
        mark_candidates(vector->heap + base, end - base, needle, marks);
        for (const char *mark;
             at < end && (mark = memchr(marks + (at - base), true, end - at)) != NULL;) {
            at = base + (size_t)(mark - marks);
            while (starts[row + 1] <= at)
                row++;
            struct slice text = {vector->heap + starts[row], starts[row + 1] - starts[row]};
            matches[row] = (only_needle && at + needle.size <= starts[row + 1] &&
                            is_at(vector->heap + at, needle)) ||
                           like_matches(call, like, text);
            at = starts[row + 1];
        }
        at = MAX(at, end);
    }
}

/* Lowers all rows' bytes at once, where they are ASCII and so keep their places. */
static bool lower_heap(struct loop *loop, struct vector *vector, size_t extent)
{
    const uint32_t *starts = vector->data;
    uint32_t *moved = loop->spares->data;
    struct error err;
    if (vector->form != VECTOR_OFFSETS || loop->selection.count <= extent / 8)
        return false;
    struct slice heap = {vector->heap + starts[0], starts[extent] - starts[0]};
    if (!utf8_is_ascii(heap) || lower_case(loop->call, &heap, &err) != STATUS_OK)
        return false;
    for (size_t row = 0; row <= extent; row++)
        moved[row] = starts[row] - starts[0];
    vector->data = moved;
    vector->heap = heap.data;
    return true;
}

static bool match_vector(struct loop *loop, bool any_case)
{
    struct vector vector = loop->args[0];
    struct like *like;
    struct error err;
    if (loop->args[1].form != VECTOR_CONSTANT ||
        find_like(loop->call, vector_get(&loop->args[1], 0).bytes, any_case, &like, &err) !=
            STATUS_OK ||
        like->unfinished)
        return false;
    uint8_t *restrict matches = loop->out;
    size_t extent = selection_row(loop->selection, loop->selection.count - 1) + 1;
    if (any_case && !lower_heap(loop, &vector, extent))
        return false;
    if (vector.form == VECTOR_OFFSETS && like->needle.size > 0 && like->pieces[0].bytes.size == 0 &&
        loop->selection.count > extent / 8)
        search_heap(loop->call, like, &vector, extent, matches);
    else
        FOR_EACH_SELECTED(loop->selection, row, {
            struct value text = vector_get(&vector, row);
            matches[row] = !text.null && like_matches(loop->call, like, text.bytes);
        });
    loop_pack(loop, 1, 0);
    return !is_cancelled(loop->call);
}

static bool like_loop(struct loop *loop)
{
    return match_vector(loop, false);
}

static bool ilike_loop(struct loop *loop)
{
    return match_vector(loop, true);
}

enum status pattern_check_escape(struct slice escape, struct error *err)
{
    if (utf8_length(escape) <= 1)
        return STATUS_OK;
    error_set(err, SQLSTATE_INVALID_ESCAPE, "invalid escape string");
    return error_hint(err, "Escape string must be empty or one character.");
}

SCALAR(like_escape)
{
    struct slice pattern = args[0].bytes;
    struct slice escape = args[1].bytes;
    TRY(pattern_check_escape(escape, err));
    TRY_TEXT(out, call, err);
    for (bool escaped = false; pattern.size > 0;) {
        struct slice character = scan_take(&pattern, utf8_size(pattern.data[0]));
        bool escapes = !escaped && slice_equal(character, escape);
        if (escapes || (character.data[0] == '\\' && !escaped))
            buffer_append_byte(out, '\\');
        if (!escapes)
            buffer_append(out, character);
        escaped = escapes;
    }
    return give_text(call, result, err);
}

enum status pattern_quantify(struct call *call, const struct value *args, scalar_function *matches,
                             bool all, struct value *result, struct error *err)
{
    if (args[1].null)
        return give(result, VALUE_NULL);
    if (call->state == NULL)
        TRY_ALLOC(call->state = arena_calloc(call->lasting, QUANTIFIED_CACHE_SIZE, sizeof *call),
                  err);
    *result = value_integer(all);
    for (uint32_t i = 0; i < array_count(args[1].bytes); i++) {
        struct call *own = (struct call *)call->state + MIN(i, QUANTIFIED_CACHE_SIZE - 1);
        struct value pair[] = {args[0], array_get(args[1].bytes, KIND_BYTES, i)};
        struct value outcome = VALUE_NULL;
        *own = (struct call){call->expr,    call->context, call->arena,
                             call->lasting, own->state,    own->text};
        if (!pair[0].null && !pair[1].null)
            TRY(matches(own, pair, &outcome, err));
        if (!outcome.null && outcome.integer != all)
            return give(result, outcome);
        result->null |= outcome.null;
    }
    return STATUS_OK;
}

DEFINE_QUANTIFIED(like)
DEFINE_QUANTIFIED(ilike)

/* clang-format off */
static const struct function functions[] = {
    {"like_escape", TEXT, {TEXT, TEXT}, .scalar = like_escape,
     .summary = "The pattern of LIKE ... ESCAPE, with backslash as its escape."},
    {"~~", BOOL, {TEXT, TEXT}, .scalar = like, .loop = like_loop,
     .summary = "LIKE: % matches any text, and _ one character."},
    {"~~", BOOL, {BPCHAR, TEXT}, .scalar = like, .loop = like_loop},
    QUANTIFIED("~~", like),
    {"~~*", BOOL, {TEXT, TEXT}, .scalar = ilike, .loop = ilike_loop,
     .summary = "ILIKE, which ignores case."},
    {"~~*", BOOL, {BPCHAR, TEXT}, .scalar = ilike, .loop = ilike_loop},
    QUANTIFIED("~~*", ilike),
};
/* clang-format on */

FUNCTION_GROUP(like_functions, "LIKE", functions);
