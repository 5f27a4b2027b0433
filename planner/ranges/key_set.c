#include "planner/ranges/key_set.h"

#include <stdlib.h>

#include "base/search.h"

const struct key_set key_set_empty = {0};

/* As slice_compare(), for ends, of which the empty one is the highest. */
static int compare_ends(struct slice a, struct slice b)
{
    if (a.size == 0 || b.size == 0)
        return COMPARE(a.size == 0, b.size == 0);
    return slice_compare(a, b);
}

static bool is_below_end(struct slice bytes, struct slice end)
{
    return end.size == 0 || slice_compare(bytes, end) < 0;
}

bool key_range_is_empty(struct key_range range)
{
    return !is_below_end(range.start, range.end);
}

bool key_range_is_point(struct key_range range, struct key_part part)
{
    size_t size = range.start.size;
    while (size > 0 && (uint8_t)range.start.data[size - 1] == 0xff)
        size--;
    if (range.start.size == 0 || range.end.size != size)
        return false;
    if (size > 0 && ((uint8_t)range.end.data[size - 1] != (uint8_t)range.start.data[size - 1] + 1 ||
                     memcmp(range.start.data, range.end.data, size - 1) != 0))
        return false;
    struct reader reader = {range.start};
    key_skip(&reader, part);
    return !reader.failed && reader.rest.size == 0;
}

size_t key_set_find(const struct key_set *set, size_t from, struct slice part)
{
    return LOWER_BOUND(at, from, set->count, !is_below_end(part, set->spans[at].range.end));
}

static bool spans_hold_everything(const span_list *spans)
{
    return spans->count == 1 && spans->items[0].rest == NULL &&
           spans->items[0].range.start.size == 0 && spans->items[0].range.end.size == 0;
}

static enum status set_of_spans(struct arena *arena, const span_list *spans,
                                const struct key_set **set, struct error *err)
{
    if (spans_hold_everything(spans)) {
        *set = NULL;
        return STATUS_OK;
    }
    struct key_set made = {spans->count, spans->items};
    TRY_ALLOC(*set = arena_copy(arena, &made, sizeof made), err);
    return STATUS_OK;
}

enum status key_set_collect(struct arena *arena, const struct key_set *set, span_list *spans,
                            struct error *err)
{
    if (set == NULL)
        TRY_PUSH(arena, spans, err, (struct key_span){0});
    for (size_t i = 0; set != NULL && i < set->count; i++)
        TRY_PUSH(arena, spans, err, set->spans[i]);
    return STATUS_OK;
}

static int compare_starts(const void *a, const void *b)
{
    return slice_compare(((const struct key_span *)a)->range.start,
                         ((const struct key_span *)b)->range.start);
}

/* Joins overlapping spans that have no rest, and says whether the spans are then disjoint. */
static bool coalesce(span_list *spans)
{
    struct key_span *open = NULL;
    size_t count = 0;
    for (size_t i = 0; i < spans->count; i++) {
        struct key_span span = spans->items[i];
        if (span.rest == NULL && open != NULL && is_below_end(span.range.start, open->range.end)) {
            if (compare_ends(span.range.end, open->range.end) > 0)
                open->range.end = span.range.end;
            continue;
        }
        if (span.rest == NULL)
            open = &spans->items[count];
        spans->items[count++] = span;
    }
    spans->count = count;
    for (size_t i = 1; i < count; i++)
        if (is_below_end(spans->items[i].range.start, spans->items[i - 1].range.end))
            return false;
    return true;
}

static enum status unite_rests(struct arena *arena, const struct key_span *spans, size_t count,
                               const struct key_set **rest, struct error *err)
{
    bool same = true;
    for (size_t i = 0; i < count; i++) {
        *rest = spans[i].rest;
        if (*rest == NULL)
            return STATUS_OK;
        same &= *rest == spans[0].rest;
    }
    if (same)
        return STATUS_OK;
    span_list inner = {0};
    for (size_t i = 0; i < count; i++)
        TRY(key_set_collect(arena, spans[i].rest, &inner, err));
    return key_set_unite(arena, &inner, rest, err);
}

/* Cuts sorted spans at each other's bounds. Those under the sweep are kept at the list's front. */
static enum status sweep(struct arena *arena, span_list *spans, span_list *pieces,
                         struct error *err)
{
    struct key_span *items = spans->items;
    struct key_span piece = {0};
    for (size_t next = 0, active = 0; next < spans->count || active > 0;) {
        piece.range.start = active == 0 ? items[next].range.start : piece.range.end;
        while (next < spans->count && slice_equal(items[next].range.start, piece.range.start))
            items[active++] = items[next++];
        piece.range.end = next < spans->count ? items[next].range.start : SLICE("");
        for (size_t i = 0; i < active; i++)
            if (compare_ends(items[i].range.end, piece.range.end) < 0)
                piece.range.end = items[i].range.end;
        TRY(unite_rests(arena, items, active, &piece.rest, err));
        TRY_PUSH(arena, pieces, err, piece);

        size_t kept = 0;
        for (size_t i = 0; i < active; i++)
            if (compare_ends(items[i].range.end, piece.range.end) > 0)
                items[kept++] = items[i];
        active = kept;
    }
    return STATUS_OK;
}

enum status key_set_unite(struct arena *arena, span_list *spans, const struct key_set **set,
                          struct error *err)
{
    for (size_t i = 1; i < spans->count; i++) {
        if (compare_starts(&spans->items[i - 1], &spans->items[i]) > 0) {
            qsort(spans->items, spans->count, sizeof *spans->items, compare_starts);
            break;
        }
    }
    if (coalesce(spans))
        return set_of_spans(arena, spans, set, err);
    span_list pieces = {0};
    TRY(sweep(arena, spans, &pieces, err));
    return set_of_spans(arena, &pieces, set, err);
}

enum status key_set_intersect(struct arena *arena, const struct key_set *a, const struct key_set *b,
                              const struct key_set **set, struct error *err)
{
    if (a == NULL || b == NULL || a == b) {
        *set = a != NULL ? a : b;
        return STATUS_OK;
    }
    /* Most results have one span, and a list of tuples makes very many of them. */
    span_list spans = {.capacity = 1};
    TRY_NEW(spans.items, arena, spans.capacity, err);
    /* Neighbours mostly have the same rests, and then share the result too. */
    const struct key_set *rest_a = NULL, *rest_b = NULL, *rest = NULL;
    for (size_t i = 0, j = 0; i < a->count && j < b->count;) {
        const struct key_span *x = &a->spans[i], *y = &b->spans[j];
        if (!is_below_end(y->range.start, x->range.end)) {
            i = key_set_find(a, i + 1, y->range.start);
            continue;
        }
        if (!is_below_end(x->range.start, y->range.end)) {
            j = key_set_find(b, j + 1, x->range.start);
            continue;
        }
        if (x->rest != rest_a || y->rest != rest_b) {
            rest_a = x->rest;
            rest_b = y->rest;
            TRY(key_set_intersect(arena, rest_a, rest_b, &rest, err));
        }
        int ends = compare_ends(x->range.end, y->range.end);
        struct key_range common = {(compare_starts(x, y) > 0 ? x : y)->range.start,
                                   (ends < 0 ? x : y)->range.end};
        if (!key_set_is_empty(rest))
            TRY_PUSH(arena, &spans, err, (struct key_span){common, rest});
        i += ends <= 0;
        j += ends >= 0;
    }
    return set_of_spans(arena, &spans, set, err);
}

enum status key_set_complement(struct arena *arena, struct key_range domain,
                               const struct key_set **set, struct error *err)
{
    const struct key_set *holes = *set;
    span_list spans = {0};
    bool has_tail = holes != NULL;
    for (size_t i = 0; holes != NULL && i < holes->count; i++) {
        struct key_range hole = holes->spans[i].range;
        if (slice_compare(domain.start, hole.start) < 0)
            TRY_PUSH(arena, &spans, err, (struct key_span){{domain.start, hole.start}});
        domain.start = hole.end;
        has_tail = hole.end.size != 0;
    }
    if (has_tail && !key_range_is_empty(domain))
        TRY_PUSH(arena, &spans, err, (struct key_span){domain});
    return set_of_spans(arena, &spans, set, err);
}

enum status key_set_shift(struct arena *arena, uint32_t count, const struct key_set **set,
                          struct error *err)
{
    for (; count > 0 && *set != NULL && !key_set_is_empty(*set); count--) {
        span_list one = {.count = 1};
        TRY_NEW(one.items, arena, 1, err);
        one.items[0].rest = *set;
        TRY(set_of_spans(arena, &one, set, err));
    }
    return STATUS_OK;
}
