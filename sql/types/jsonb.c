/*
 * The spelling and the order of jsonb values.
 *
 * The normal form gives each
 * value's `enum json_kind` plus 1, and then: a string, or a number's normal form, as a key part
 * (kv/key.h); null or a boolean as its first letter; a container's count in four bytes and its keys
 * and values. An empty array that stands alone is empty, as PostgreSQL sorts it below everything.
 */
#include <stdlib.h>

#include "base/limit.h"
#include "base/prefetch.h"
#include "kv/key.h"
#include "sql/types/json.h"
#include "sql/types/order.h"
#include "sql/types/scan.h"
#include "sql/types/utf8.h"

/* PostgreSQL's limits on a number's digits before and after the point. */
#define WHOLE_DIGITS_MAX 131072
#define FRACTION_DIGITS_MAX 16383

#define SPELLING_ROOM 1024
#define SHORT_TOKEN_SIZE 32
#define INSERTED_MEMBERS_MAX 16
#define COMPARED_MEMBERS_MAX 64

/* A member of an object, which was written with a separator after it. */
struct member {
    struct slice key;
    uint32_t start;
    uint32_t size;
    uint64_t head; /* In a large object, the key's first bytes after those that all keys share. */
};

static_assert(LIMIT_VALUE_SIZE <= UINT32_MAX / 4, "a spelling may outgrow its text");

/* Valid JSON on its way to the spelling of jsonb, in one pass. */
struct spelling {
    struct slice rest;
    struct buffer out;
    struct arena arena;
    LIST(struct member) members; /* Of the objects that are open. */
    int depth;
};

/* Appends the digits from place `from` to `to` of a number that has zeros on both sides. */
static void append_places(struct buffer *out, struct slice whole, struct slice fraction,
                          int64_t from, int64_t to)
{
    for (int64_t place = from; place < to; place++) {
        char digit = (size_t)place < whole.size ? whole.data[place]
                     : place < 0                ? '0'
                                                : scan_peek(fraction, (size_t)place - whole.size);
        buffer_append_byte(out, digit != '\0' ? digit : '0');
    }
}

static bool is_zero(int c)
{
    return c == '0';
}

NO_INLINE static enum status append_number(struct buffer *out, struct slice text, struct error *err)
{
    bool negative = scan_sign(&text);
    scan_while(&text, is_zero);
    struct slice whole = scan_while(&text, ascii_is_digit);
    scan_byte(&text, '.');
    struct slice fraction = scan_while(&text, ascii_is_digit);
    scan_word(&text, "e");
    int64_t sign = scan_sign(&text) ? -1 : 1;
    int64_t point = (int64_t)whole.size + sign * MIN(digits_value(text), INT32_MAX);
    int64_t end = (int64_t)(whole.size + fraction.size);
    struct slice rest = fraction;
    int64_t first = whole.size > 0 ? 0 : (int64_t)scan_while(&rest, is_zero).size;
    bool zero = first == end;
    if ((!zero && point - first > WHOLE_DIGITS_MAX) || end - point > FRACTION_DIGITS_MAX)
        return error_set(err, SQLSTATE_NUMBER_OUT_OF_RANGE, "value overflows numeric format");
    buffer_append(out, slice_make("-", negative && !zero));
    append_places(out, whole, fraction, zero ? point - 1 : MIN(first, point - 1), point);
    buffer_append(out, slice_make(".", end > point));
    append_places(out, whole, fraction, point, end);
    return value_check_size(out->size, err);
}

/* Shorter keys come first. */
static inline int compare_keys(struct slice a, struct slice b)
{
    if (a.size != b.size)
        return COMPARE(a.size, b.size);
    return a.size > 0 && a.data[0] != b.data[0] ? COMPARE((uint8_t)a.data[0], (uint8_t)b.data[0])
                                                : slice_compare(a, b);
}

/* Equal keys keep the order of the text. */
static int compare_members(const void *left, const void *right)
{
    const struct member *a = left;
    const struct member *b = right;
    if (a->key.size == b->key.size && a->head != b->head)
        return COMPARE(a->head, b->head);
    int order = compare_keys(a->key, b->key);
    return order != 0 ? order : COMPARE(a->start, b->start);
}

NO_INLINE static enum status spell_escaped(struct spelling *spelling, struct slice *text,
                                           struct error *err)
{
    TRY(json_unquote(json_take_value(&spelling->rest), &spelling->arena, text, err));
    json_append_string(&spelling->out, *text);
    return STATUS_OK;
}

/* Most tokens are short, and a move of a fixed size needs no call. */
ALWAYS_INLINE void copy_token(struct spelling *spelling, size_t size)
{
    char *end = buffer_reserve(&spelling->out, MAX(size, SHORT_TOKEN_SIZE));
    if (end != NULL) {
        if (size <= SHORT_TOKEN_SIZE && spelling->rest.size >= SHORT_TOKEN_SIZE)
            memcpy(end, spelling->rest.data, SHORT_TOKEN_SIZE);
        else
            memcpy(end, spelling->rest.data, size);
        spelling->out.size += size;
    }
    scan_take(&spelling->rest, size);
}

/* Leaves `*text` as what the string stands for. */
ALWAYS_INLINE enum status spell_string(struct spelling *spelling, struct slice *text,
                                       struct error *err)
{
    const struct slice inside = slice_skip(spelling->rest, 1);
    const size_t size = json_plain_size(inside);
    if (UNLIKELY(inside.data[size] != '"'))
        return spell_escaped(spelling, text, err);
    *text = slice_make(inside.data, size);
    copy_token(spelling, size + 2);
    return STATUS_OK;
}

NO_INLINE static enum status spell_scalar(struct spelling *spelling, struct error *err)
{
    struct slice beyond = spelling->rest;
    if (beyond.data[0] == '"')
        return spell_string(spelling, &beyond, err);
    if (scan_while(&beyond, ascii_is_letter).size == 0) {
        /* Only a sign before a zero, or an exponent, changes a number's spelling. */
        const bool signed_zero = scan_byte(&beyond, '-') && beyond.data[0] == '0';
        scan_while(&beyond, ascii_is_digit);
        if (scan_byte(&beyond, '.'))
            scan_while(&beyond, ascii_is_digit);
        if (signed_zero || ascii_is_letter(scan_peek(beyond, 0)) ||
            spelling->rest.size - beyond.size > FRACTION_DIGITS_MAX)
            return append_number(&spelling->out, json_take_value(&spelling->rest), err);
    }
    copy_token(spelling, spelling->rest.size - beyond.size);
    return STATUS_OK;
}

NO_INLINE static enum status spell_key(struct spelling *spelling, struct error *err)
{
    const size_t start = spelling->out.size;
    struct slice key;
    TRY(spell_string(spelling, &key, err));
    TRY_PUSH(&spelling->arena, &spelling->members, err,
             (struct member){{key.data, key.size}, (uint32_t)start});
    buffer_append(&spelling->out, SLICE(": "));
    scan_while(&spelling->rest, json_is_separator);
    return STATUS_OK;
}

static bool are_in_order(const struct member *members, size_t count)
{
    for (size_t i = 1; i < count; i++)
        if (compare_keys(members[i - 1].key, members[i].key) >= 0)
            return false;
    return true;
}

/* So that most comparisons need not fetch the keys. */
static void note_heads(struct member *members, size_t count)
{
    size_t shared = members->key.size;
    for (size_t i = 1; i < count; i++) {
        const size_t most = MIN(shared, members[i].key.size);
        for (shared = 0; shared < most && members->key.data[shared] == members[i].key.data[shared];)
            shared++;
    }
    for (size_t i = 0; i < count; i++)
        members[i].head = key_head(slice_skip(members[i].key, shared));
}

static void sort_members(struct member *members, size_t count)
{
    if (count > INSERTED_MEMBERS_MAX) {
        qsort(members, count, sizeof *members, compare_members);
        return;
    }
    for (size_t i = 1; i < count; i++) {
        const struct member moved = members[i];
        size_t at = i;
        for (; at > 0 && compare_members(&members[at - 1], &moved) > 0; at--)
            members[at] = members[at - 1];
        members[at] = moved;
    }
}

/* The key's size, as far as a byte tells it, and then the bytes of its head. */
static inline size_t digit_of(const struct member *member, size_t place)
{
    return place == 0 ? MIN(member->key.size, UINT8_MAX)
                      : (uint8_t)(member->head >> (64 - 8 * place));
}

/* A radix sort in place, of members whose digits before `place` are the same. */
static void spread_members(struct member *members, size_t count, size_t place)
{
    if (count <= COMPARED_MEMBERS_MAX || place > sizeof members->head ||
        (place > 0 && members->key.size >= UINT8_MAX)) {
        sort_members(members, count);
        return;
    }
    uint32_t next[UINT8_MAX + 1], ends[UINT8_MAX + 1] = {0};
    for (size_t i = 0; i < count; i++)
        ends[digit_of(&members[i], place)]++;
    for (uint32_t digit = 0, total = 0; digit <= UINT8_MAX; digit++) {
        next[digit] = total;
        ends[digit] = total += ends[digit];
    }
    for (size_t digit = 0, start = 0; digit <= UINT8_MAX; start = ends[digit++]) {
        while (next[digit] < ends[digit]) {
            const struct member moved = members[next[digit]];
            const size_t home = digit_of(&moved, place);
            members[next[digit]] = members[next[home]];
            members[next[home]++] = moved;
        }
        spread_members(members + start, ends[digit] - start, place + 1);
    }
}

/* Rewrites the members that `out` ends with in order, and keeps the last of each key. */
NO_INLINE static void order_members(struct buffer *out, struct member *members, size_t count)
{
    if (are_in_order(members, count))
        return;
    const size_t start = members->start, size = out->size - start;
    for (size_t i = 0; i < count; i++)
        members[i].size =
            (i + 1 < count ? members[i + 1].start : (uint32_t)out->size) - members[i].start;
    if (count > INSERTED_MEMBERS_MAX)
        note_heads(members, count);
    spread_members(members, count, 0);
    if (buffer_reserve(out, size) == NULL || out->failed)
        return;
    memcpy(out->data + out->size, out->data + start, size);
    out->size = start;
    for (size_t i = 0; i < count; i++) {
        if (i + 1 < count && members[i].head == members[i + 1].head &&
            compare_keys(members[i].key, members[i + 1].key) == 0)
            continue;
        PREFETCH(out->data + members[MIN(i + 8, count - 1)].start + size);
        memcpy(out->data + out->size, out->data + members[i].start + size, members[i].size);
        out->size += members[i].size;
    }
}

static enum status spell_value(struct spelling *spelling, struct error *err)
{
    const char opening = spelling->rest.data[0];
    if (opening != '{' && opening != '[')
        return spell_scalar(spelling, err);
    if (++spelling->depth > LIMIT_NESTING)
        return json_too_deep(err);
    struct buffer *out = &spelling->out;
    const size_t first = spelling->members.count, empty_size = out->size + 1;
    const char closing = opening == '{' ? '}' : ']';
    buffer_append_byte(out, *scan_take(&spelling->rest, 1).data);
    while (scan_while(&spelling->rest, json_is_separator), !scan_byte(&spelling->rest, closing)) {
        if (opening == '{')
            TRY(spell_key(spelling, err));
        TRY(spell_value(spelling, err));
        buffer_append(out, SLICE(", "));
    }
    TRY(buffer_check(out, err));
    if (spelling->members.count - first > 1)
        order_members(out, spelling->members.items + first, spelling->members.count - first);
    out->size -= out->size > empty_size ? strlen(", ") : 0;
    buffer_append_byte(out, closing);
    spelling->members.count = first;
    spelling->depth--;
    return STATUS_OK;
}

enum status jsonb_from_valid(struct slice json, struct arena *arena, struct value *value,
                             struct error *err)
{
    _Alignas(ARENA_ALIGNMENT) char room[SPELLING_ROOM];
    struct spelling spelling = {json_trim(json), .arena = {room, sizeof room}};
    TRY(value_check_size(json.size, err));
    TRY_ALLOC(buffer_reserve(&spelling.out, MIN(3 * json.size, SPELLING_ROOM / 2)), err);
    enum status status = spell_value(&spelling, err);
    if (status == STATUS_OK)
        status = value_of_buffer(&spelling.out, arena, value, err);
    buffer_free(&spelling.out);
    arena_free(&spelling.arena);
    return status;
}

enum status jsonb_from_text(struct slice text, struct arena *arena, struct value *value,
                            struct error *err)
{
    TRY(json_validate(text, err));
    return jsonb_from_valid(text, arena, value, err);
}

static struct slice inside_quotes(struct slice string)
{
    return slice_make(string.data + 1, string.size - 2);
}

static size_t whole_size(struct slice magnitude)
{
    return scan_while(&magnitude, ascii_is_digit).size;
}

/* A value on its way to the normal form, in one pass. */
struct normalizing {
    struct slice rest;
    struct buffer *out;
    struct buffer part;
};

NO_INLINE static void take_normal_scalar(struct normalizing *work)
{
    struct slice json = json_take_value(&work->rest);
    const enum json_kind kind = json_kind_of(json);
    if (kind == JSON_STRING && json_plain_size(inside_quotes(json)) == json.size - 2) {
        key_append_bytes(work->out, inside_quotes(json), false);
        return;
    }
    work->part.size = 0;
    if (kind == JSON_STRING) {
        for (struct slice rest = inside_quotes(json); rest.size > 0;)
            utf8_append(&work->part, json_take_character(&rest));
    } else if (kind == JSON_NUMBER) {
        bool negative = scan_sign(&json);
        order_append_number(&work->part, negative, json, (int64_t)whole_size(json));
    } else {
        buffer_append_byte(work->out, json.data[0]);
        return;
    }
    key_append_bytes(work->out, buffer_slice(&work->part), false);
}

static void take_normal(struct normalizing *work)
{
    const enum json_kind kind = json_kind_of(work->rest);
    buffer_append_byte(work->out, (int)kind + 1);
    if (kind < JSON_ARRAY) {
        take_normal_scalar(work);
        return;
    }
    const size_t count_place = work->out->size;
    uint32_t count = 0;
    buffer_append_fixed(work->out, 0, sizeof count);
    for (scan_take(&work->rest, 1);; count++) {
        scan_while(&work->rest, json_is_separator);
        if (work->rest.size == 0 || scan_byte(&work->rest, kind == JSON_OBJECT ? '}' : ']'))
            break;
        if (kind == JSON_OBJECT) {
            take_normal_scalar(work);
            scan_while(&work->rest, json_is_separator);
        }
        take_normal(work);
    }
    if (!work->out->failed)
        store_u32(work->out->data + count_place, __builtin_bswap32(count));
}

static bool is_empty_array(struct slice jsonb)
{
    return slice_equal(jsonb, SLICE("[]"));
}

void jsonb_append_normal(struct buffer *out, struct slice jsonb)
{
    struct normalizing work = {jsonb, out};
    if (!is_empty_array(jsonb))
        take_normal(&work);
    out->failed |= work.part.failed;
    buffer_free(&work.part);
}

static struct slice without_trailing_zeros(struct slice number)
{
    if (whole_size(number) == number.size)
        return number;
    while (number.data[number.size - 1] == '0')
        number.size--;
    number.size -= number.data[number.size - 1] == '.';
    return number;
}

enum status jsonb_identity(struct slice jsonb, struct arena *arena, struct slice *identity,
                           struct error *err)
{
    *identity = jsonb;
    if (memchr(jsonb.data, '.', jsonb.size) == NULL)
        return STATUS_OK;
    char *start;
    TRY_ALLOC(start = arena_alloc(arena, jsonb.size), err);
    char *end = start;
    while (jsonb.size > 0) {
        if (jsonb.data[0] == '"')
            end = slice_write(end, json_take_value(&jsonb));
        else if (ascii_is_digit(jsonb.data[0]))
            end = slice_write(end, without_trailing_zeros(json_take_value(&jsonb)));
        else
            *end++ = *scan_take(&jsonb, 1).data;
    }
    *identity = slice_make(start, (size_t)(end - start));
    return STATUS_OK;
}

static int compare_strings(struct slice a, struct slice b)
{
    a = inside_quotes(a);
    b = inside_quotes(b);
    while (a.size > 0 && b.size > 0) {
        int32_t order = json_take_character(&a) - json_take_character(&b);
        if (order != 0)
            return order;
    }
    return COMPARE(a.size, b.size);
}

static int compare_numbers(struct slice a, struct slice b)
{
    int sign = scan_sign(&a) ? -1 : 1;
    if (scan_sign(&b) != (sign < 0))
        return sign;
    if (whole_size(a) != whole_size(b))
        return sign * COMPARE(whole_size(a), whole_size(b));
    for (size_t i = 0; i < MAX(a.size, b.size); i++) {
        /* The point, and the places past the end, count as zeros. */
        int order = MAX(scan_peek(a, i), '0') - MAX(scan_peek(b, i), '0');
        if (order != 0)
            return sign * order;
    }
    return 0;
}

static int compare_values(struct slice a, struct slice b)
{
    enum json_kind kind = json_kind_of(a);
    if (kind != json_kind_of(b))
        return COMPARE(kind, json_kind_of(b));
    if (kind < JSON_ARRAY)
        return kind == JSON_STRING   ? compare_strings(a, b)
               : kind == JSON_NUMBER ? compare_numbers(a, b)
                                     : slice_compare(a, b);
    int order = (int)json_length(a) - (int)json_length(b);
    struct json_cursor left = json_open(a);
    struct json_cursor right = json_open(b);
    while (order == 0 && json_next(&left) && json_next(&right)) {
        order = left.object ? compare_strings(left.key, right.key) : 0;
        if (order == 0)
            order = compare_values(left.value, right.value);
    }
    return order;
}

int jsonb_compare(struct slice a, struct slice b)
{
    if (is_empty_array(a) || is_empty_array(b))
        return is_empty_array(b) - is_empty_array(a);
    return slice_equal(a, b) ? 0 : compare_values(a, b);
}
