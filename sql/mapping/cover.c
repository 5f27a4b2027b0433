/*
 * Finds the rowkeys that may hold a range of keys (kv/key.h). The fields that the range fixes give
 * a prefix. The next field's bounds narrow it, as far as its encoding keeps their order. Whoever
 * reads the rows tests their keys, so it is enough never to leave one out.
 */
#include "sql/mapping/rowkey.h"
#include "sql/rowkey.h"
#include "sql/types/calendar.h"

struct covering {
    const struct mapping *mapping;
    struct arena *arena;
    struct buffer prefix; /* Without the salt. */
    struct buffer low;    /* These two follow the prefix. An empty `high` is its end. */
    struct buffer high;
    struct buffer scratch;
    key_range_list found;
};

static enum status keep_bound(struct covering *covering, const struct buffer *bound, bool is_end,
                              struct slice *kept, struct error *err)
{
    struct buffer *key = &covering->scratch;
    TRY(buffer_check(bound, err));
    buffer_clear(key);
    buffer_append(key, buffer_slice(&covering->prefix));
    buffer_append(key, buffer_slice(bound));
    TRY(buffer_check(key, err));
    if (is_end && bound->size == 0)
        key_successor(key, 0);
    /* So that a rowkey which ends early, as Phoenix's may and damaged ones do, is found. */
    while (!is_end && key->size > 0 && key->data[key->size - 1] == 0)
        key->size--;
    TRY_ALLOC(kept->data = arena_copy(covering->arena, key->data, key->size), err);
    kept->size = key->size;
    return STATUS_OK;
}

static enum status add_range(struct covering *covering, struct error *err)
{
    struct key_range range;
    TRY(buffer_check(&covering->prefix, err));
    TRY(keep_bound(covering, &covering->low, false, &range.start, err));
    TRY(keep_bound(covering, &covering->high, true, &range.end, err));
    if (range.end.size == 0 || slice_compare(range.start, range.end) < 0)
        TRY_PUSH(covering->arena, &covering->found, err, range);
    buffer_clear(&covering->low);
    buffer_clear(&covering->high);
    return STATUS_OK;
}

/* ---- Numbers ---- */

/* From `least` to `greatest`, both included, which the encoding holds in order or in reverse. */
static enum status add_numbers(struct covering *covering, const struct mapped_form *form,
                               int64_t least, int64_t greatest, struct error *err)
{
    form_write_bound(form, least, false, &covering->low);
    form_write_bound(form, greatest, true, &covering->high);
    if (slice_compare(buffer_slice(&covering->low), buffer_slice(&covering->high)) > 0) {
        struct buffer low = covering->high;
        covering->high = covering->low;
        covering->low = low;
    }
    key_successor(&covering->high, 0);
    return add_range(covering, err);
}

/* The least normal form that is written without the sign bit. */
static int64_t first_not_negative(const struct mapped_form *form)
{
    return form->class != FORM_TIME || form->type.id == TYPE_TIME ? 0
           : form->type.id == TYPE_DATE                           ? -UNIX_EPOCH_DAYS
                                                                  : -UNIX_EPOCH_MICROS;
}

static enum status cover_numbers(struct covering *covering, const struct mapped_form *form,
                                 struct key_range range, struct error *err)
{
    struct key_part part = rowkey_part(form->type, form->descending, false);
    uint64_t unit = UINT64_C(1) << (64 - 8 * part.width);
    uint64_t low = key_head(range.start) & -unit;
    uint64_t high = range.end.size == 0 ? -unit : key_head(range.end) & -unit;
    if (range.end.size > 0 && range.end.size <= part.width) {
        if (high <= low)
            return STATUS_OK;
        high -= unit;
    }
    int64_t least = key_integer(part.descending ? high : low, part);
    int64_t greatest = key_integer(part.descending ? low : high, part);
    if (!form_wraps(form))
        return low == 0 && high == -unit ? add_range(covering, err)
                                         : add_numbers(covering, form, least, greatest, err);
    bool is_real = form->class == FORM_REAL;
    int64_t zero = first_not_negative(form);
    /* A real zero may be written with the sign, which its normal form -1 stands for here. */
    if (least < zero || (is_real && least == 0))
        TRY(add_numbers(covering, form, MIN(least, zero - 1), MIN(greatest, zero - 1), err));
    if (greatest < zero)
        return STATUS_OK;
    struct mapped_form positive = *form;
    positive.is_unsigned = true;
    return add_numbers(covering, &positive, MAX(least, zero), greatest, err);
}

/* ---- Strings ---- */

enum bound_end {
    BOUND_OPEN,  /* It stops within a value. */
    BOUND_AT,    /* It is a whole value, and nothing after. */
    BOUND_AFTER, /* It lies among the keys that have this value, or just past them. */
};

/* Appends the bytes of the bound's first part, as they are stored, less escapes. */
static enum bound_end unescape(struct slice bound, char zero, struct buffer *out)
{
    for (size_t i = 0; i < bound.size; i++) {
        if (bound.data[i] == zero && (i + 1 == bound.size || bound.data[i + 1] != (char)~zero))
            return i + 2 == bound.size && bound.data[i + 1] == zero ? BOUND_AT : BOUND_AFTER;
        buffer_append_byte(out, bound.data[i]);
        i += bound.data[i] == zero;
    }
    return BOUND_OPEN;
}

/* Cuts a bound where the padding, or the next field, could come between it and a value. */
static bool cut_to_width(const struct mapped_form *form, struct buffer *bound)
{
    size_t size = 0;
    while (size < MIN(bound->size, form->width) &&
           (form->type.id != TYPE_CHAR ||
            (uint8_t)(form->descending ? ~bound->data[size] : bound->data[size]) > ' '))
        size++;
    bool cut = size < bound->size;
    bound->size = size;
    return cut;
}

/* No value holds its separator, but a bound may, and would then be compared with the next field. */
static bool cut_at(char separator, struct buffer *bound)
{
    const char *found = bound->size > 0 ? memchr(bound->data, separator, bound->size) : NULL;
    if (found != NULL)
        bound->size = (size_t)(found - bound->data);
    return found != NULL;
}

/* Leaves only what all values between the bounds begin with. */
static void cut_to_shared(struct buffer *low, struct buffer *high, enum bound_end end)
{
    size_t shared = key_shared_size(buffer_slice(low), buffer_slice(high));
    bool is_successor = end == BOUND_OPEN && high->size == shared + 1 && low->size > shared &&
                        high->data[shared] == (char)(low->data[shared] + 1);
    low->size = shared + is_successor;
    buffer_clear(high);
    buffer_append(high, buffer_slice(low));
}

static enum status cover_strings(struct covering *covering, uint32_t field, struct key_range range,
                                 struct error *err)
{
    const struct mapping *mapping = covering->mapping;
    const struct mapped_form *form = &mapping->fields[field];
    struct buffer *high = &covering->high;
    const char zero = (char)(form->descending ? 0xff : 0);
    unescape(range.start, zero, &covering->low);
    enum bound_end end = unescape(range.end, zero, high);
    bool includes_longer = end != BOUND_OPEN && form->descending;
    if (form->width != 0) {
        cut_to_width(form, &covering->low);
        includes_longer |= cut_to_width(form, high) || end == BOUND_AFTER;
    } else if (!mapped_string_is_sorted(mapping, field)) {
        cut_to_shared(&covering->low, high, end);
        includes_longer = true;
    } else {
        if (mapped_is_separated(mapping, field)) {
            cut_at(zero, &covering->low);
            end = cut_at(zero, high) ? BOUND_AFTER : end;
        }
        if (end == BOUND_AFTER && form->descending)
            includes_longer = true;
        else if (end == BOUND_AFTER)
            buffer_append_byte(high, 1);
    }
    if (includes_longer)
        key_successor(high, 0);
    return add_range(covering, err);
}

/* ---- Ranges ---- */

/* Whether all keys of the range begin with the first `size` bytes of its start. */
static bool lies_within(struct key_range range, size_t size)
{
    if (range.end.size >= size && key_shared_size(range.start, range.end) >= size)
        return true;
    while (size > 0 && (uint8_t)range.start.data[size - 1] == 0xff)
        size--;
    if (size == 0)
        return range.end.size == 0;
    return range.end.size == size && key_shared_size(range.start, range.end) == size - 1 &&
           range.end.data[size - 1] == (char)(range.start.data[size - 1] + 1);
}

static enum status cover_field(struct covering *covering, uint32_t field, struct key_range range,
                               struct error *err)
{
    const struct mapped_form *form = &covering->mapping->fields[field];
    switch (form->class) {
    case FORM_INTEGER:
    case FORM_TIME:
    case FORM_REAL:
        return cover_numbers(covering, form, range, err);
    case FORM_STRING:
        return cover_strings(covering, field, range, err);
    default:
        return add_range(covering, err);
    }
}

/* Leaves `*whole` true, and finds nothing, if the range fixes every field. */
static enum status cover_unsalted(struct covering *covering, struct key_range range, bool *whole,
                                  struct error *err)
{
    const struct mapping *mapping = covering->mapping;
    *whole = false;
    for (uint32_t i = 0; i < mapping->field_count; i++) {
        const struct mapped_form *form = &mapping->fields[i];
        struct reader in = {range.start};
        struct value normal;
        TRY(key_read(&in, rowkey_part(form->type, form->descending, false), covering->arena,
                     &normal, err));
        size_t size = range.start.size - in.rest.size;
        enum field_fate fate = in.failed || !lies_within(range, size)
                                   ? FIELD_AMBIGUOUS
                                   : mapped_field_write(mapping, i, &normal, &covering->prefix);
        if (fate != FIELD_WRITTEN)
            return fate == FIELD_AMBIGUOUS ? cover_field(covering, i, range, err) : STATUS_OK;
        bool ends_within = key_shared_size(range.start, range.end) >= size;
        if (ends_within && range.end.size == size)
            return STATUS_OK;
        range = (struct key_range){in.rest, ends_within ? slice_skip(range.end, size) : SLICE("")};
    }
    *whole = true;
    return STATUS_OK;
}

static enum status add_whole(const struct mapping *mapping, struct slice key, struct arena *arena,
                             key_range_list *rowkeys, struct error *err)
{
    struct slice rowkey;
    const char *end;
    TRY(mapped_rowkey_write(mapping, key, arena, &rowkey, err));
    TRY_ALLOC(end = arena_text(arena, rowkey), err);
    if (rowkey.size > 0)
        TRY_PUSH(arena, rowkeys, err, (struct key_range){rowkey, {end, rowkey.size + 1}});
    return STATUS_OK;
}

static enum status salt_bound(struct arena *arena, uint32_t bucket, struct slice *bound,
                              struct error *err)
{
    char *salted;
    TRY_ALLOC(salted = arena_alloc(arena, bound->size + 1), err);
    salted[0] = (char)bucket;
    slice_write(salted + 1, *bound);
    *bound = slice_make(salted, bucket <= UINT8_MAX ? bound->size + 1 : 0);
    return STATUS_OK;
}

static enum status add_salted(const struct covering *covering, key_range_list *rowkeys,
                              struct error *err)
{
    uint32_t buckets = covering->mapping->salt_buckets;
    for (uint32_t bucket = 0; bucket < MAX(buckets, 1); bucket++) {
        for (size_t i = 0; i < covering->found.count; i++) {
            struct key_range range = covering->found.items[i];
            if (buckets != 0) {
                TRY(salt_bound(covering->arena, bucket, &range.start, err));
                TRY(salt_bound(covering->arena, bucket + (range.end.size == 0), &range.end, err));
            }
            TRY_PUSH(covering->arena, rowkeys, err, range);
        }
    }
    return STATUS_OK;
}

enum status mapped_rowkey_cover(const struct mapping *mapping, struct key_range range,
                                struct arena *arena, key_range_list *rowkeys, struct error *err)
{
    struct covering covering = {mapping, arena};
    bool whole;
    enum status status = cover_unsalted(&covering, range, &whole, err);
    buffer_free(&covering.prefix);
    buffer_free(&covering.low);
    buffer_free(&covering.high);
    buffer_free(&covering.scratch);
    TRY(status);
    return whole ? add_whole(mapping, range.start, arena, rowkeys, err)
                 : add_salted(&covering, rowkeys, err);
}
