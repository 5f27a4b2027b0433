/* Functions on arrays. */
#include "sql/types/array.h"

#include <stdlib.h>

#include "sql/functions/rows.h"
#include "sql/types/scan.h"
#include "sql/types/utf8.h"

static struct type element_type(const struct call *call)
{
    return type_element(call_type(call, 0));
}

static enum value_kind element_kind(const struct call *call)
{
    return type_kind(element_type(call));
}

static int first_subscript(const struct call *call)
{
    return !call_type(call, 0).vector;
}

/* A NULL array has no elements. */
static uint32_t count_of(const struct value *array)
{
    return array->null ? 0 : array_count(array->bytes);
}

static struct value element_at(const struct call *call, const struct value *array, uint32_t index)
{
    return array_get(array->bytes, element_kind(call), index);
}

static enum status give_elements(struct call *call, const struct value *elements, size_t count,
                                 struct value *result, struct error *err)
{
    return array_make(type_kind(type_element(call->expr->type)), elements, count, call->arena,
                      result, err);
}

/* The elements of the first argument, for a function that changes them. */
static enum status unpack(struct call *call, const struct value *args, struct value **elements,
                          struct error *err)
{
    return array_unpack(args->bytes, element_kind(call), 0, call->arena, elements, err);
}

/* NULL is the same as NULL, and sorts last. */
static int compare_elements(const void *left, const void *right, void *type)
{
    const struct value *a = left;
    const struct value *b = right;
    return a->null || b->null ? a->null - b->null : type_compare(*(struct type *)type, a, b);
}

/* The first position from `start` on that holds the second argument, NULL or not; or the count. */
static uint32_t find_element(const struct call *call, const struct value *args, uint32_t start)
{
    struct type type = element_type(call);
    const enum value_kind kind = type_kind(type);
    const uint32_t count = count_of(args);
    const char *words = count > 0 && kind == KIND_INTEGER ? array_words(args->bytes) : NULL;
    if (words != NULL && !args[1].null) {
        while (start < count &&
               load_u64(words + start * sizeof(uint64_t)) != (uint64_t)args[1].integer)
            start++;
        return MIN(start, count);
    }
    for (; start < count; start++) {
        const struct value element = array_get(args->bytes, kind, start);
        if (kind == KIND_INTEGER && !element.null && !args[1].null
                ? element.integer == args[1].integer
                : compare_elements(&element, &args[1], &type) == 0)
            return start;
    }
    return count;
}

SCALAR(array)
{
    return give_elements(call, args, call->expr->count, result, err);
}

SCALAR(subscript)
{
    int64_t index = args[1].integer + 1 - first_subscript(call);
    return give(result, index < 1 || index > count_of(args)
                            ? VALUE_NULL
                            : element_at(call, args, (uint32_t)index - 1));
}

/* Elements `first` to `last`, from 1, as far as they exist. */
static enum status give_range(struct call *call, const struct value *args, int64_t first,
                              int64_t last, struct value *result, struct error *err)
{
    struct value *elements;
    first = MAX(first, 1);
    size_t count = (size_t)MAX(MIN(last, (int64_t)count_of(args)) - first + 1, 0);
    TRY_NEW(elements, call->arena, count, err);
    for (size_t i = 0; i < count; i++)
        elements[i] = element_at(call, args, (uint32_t)(first - 1 + (int64_t)i));
    return give_elements(call, elements, count, result, err);
}

SCALAR(slice)
{
    int shift = 1 - first_subscript(call);
    return give_range(call, args, args[1].integer + shift, args[2].integer + shift, result, err);
}

SCALAR(trim_array)
{
    if (args[1].integer < 0 || args[1].integer > count_of(args))
        return error_set(err, SQLSTATE_ARRAY_SUBSCRIPT_ERROR,
                         "number of elements to trim must be between 0 and %u", count_of(args));
    return give_range(call, args, 1, count_of(args) - args[1].integer, result, err);
}

SCALAR(cardinality)
{
    return give_integer(result, count_of(args));
}

/* An empty array has no dimension. */
static bool has_dimension(const struct call *call, const struct value *args)
{
    return count_of(args) > 0 && (!call_has(call, 1) || args[1].integer == 1);
}

SCALAR(length)
{
    return give(result, has_dimension(call, args) ? value_integer(count_of(args)) : VALUE_NULL);
}

SCALAR(one)
{
    return give(result, has_dimension(call, args) ? value_integer(1) : VALUE_NULL);
}

SCALAR(lower)
{
    return give(result,
                has_dimension(call, args) ? value_integer(first_subscript(call)) : VALUE_NULL);
}

SCALAR(upper)
{
    return give(result, has_dimension(call, args)
                            ? value_integer(first_subscript(call) + count_of(args) - 1)
                            : VALUE_NULL);
}

SCALAR(dimensions)
{
    TRY_TEXT(out, call, err);
    buffer_printf(out, "[%d:%u]", first_subscript(call),
                  first_subscript(call) + count_of(args) - 1);
    return has_dimension(call, args) ? give_text(call, result, err) : give(result, VALUE_NULL);
}

/* Each of the two arguments is an array or one element. */
SCALAR(concatenate)
{
    enum value_kind kind = type_kind(type_element(call->expr->type));
    struct value *elements;
    size_t count = 0;
    if (args[0].null && args[1].null && call_type(call, 0).array && call_type(call, 1).array)
        return give(result, VALUE_NULL);
    size_t sizes[2];
    for (uint32_t i = 0; i < 2; i++)
        sizes[i] = call_type(call, i).array ? count_of(&args[i]) : 1;
    TRY_NEW(elements, call->arena, sizes[0] + sizes[1], err);
    for (uint32_t i = 0; i < 2; i++)
        for (uint32_t j = 0; j < sizes[i]; j++)
            elements[count++] =
                call_type(call, i).array ? array_get(args[i].bytes, kind, j) : args[i];
    return give_elements(call, elements, count, result, err);
}

SCALAR(position)
{
    if (count_of(args) > 0 && call_has(call, 2) && args[2].null)
        return error_set(err, SQLSTATE_NULL_NOT_ALLOWED, "initial position must not be null");
    const uint32_t start = call_has(call, 2) ? (uint32_t)MAX(args[2].integer, 1) - 1 : 0;
    const uint32_t found = find_element(call, args, start);
    return found < count_of(args) ? give_integer(result, found + first_subscript(call))
                                  : give(result, VALUE_NULL);
}

SCALAR(positions)
{
    value_list found = {0};
    for (uint32_t i = 0; (i = find_element(call, args, i)) < count_of(args); i++)
        TRY_PUSH(call->arena, &found, err, value_integer(i + 1));
    return args->null ? give(result, VALUE_NULL)
                      : give_elements(call, found.items, found.count, result, err);
}

/* Replaces by the third argument, or removes if there is none. */
SCALAR(replace)
{
    struct value *elements;
    size_t kept = 0;
    if (args->null)
        return give(result, VALUE_NULL);
    TRY(unpack(call, args, &elements, err));
    for (uint32_t i = 0, found = find_element(call, args, 0); i < count_of(args); i++) {
        if (i < found) {
            elements[kept++] = elements[i];
            continue;
        }
        if (call_has(call, 2))
            elements[kept++] = args[2];
        found = find_element(call, args, i + 1);
    }
    return give_elements(call, elements, kept, result, err);
}

SCALAR(reverse)
{
    struct value *elements;
    uint32_t count = count_of(args);
    TRY_NEW(elements, call->arena, count, err);
    for (uint32_t i = 0; i < count; i++)
        elements[i] = element_at(call, args, count - 1 - i);
    return give_elements(call, elements, count, result, err);
}

struct sorting {
    struct type type;
    bool descending;
    bool nulls_first;
};

static int compare_sorted(const void *left, const void *right, void *context)
{
    struct sorting *sorting = context;
    bool has_null = ((const struct value *)left)->null || ((const struct value *)right)->null;
    int order = compare_elements(left, right, &sorting->type);
    return (has_null ? sorting->nulls_first : sorting->descending) ? -order : order;
}

static enum status sort_elements(struct call *call, const struct value *array,
                                 struct sorting sorting, struct value **elements, struct error *err)
{
    TRY(unpack(call, array, elements, err));
    qsort_r(*elements, count_of(array), sizeof **elements, compare_sorted, &sorting);
    return STATUS_OK;
}

SCALAR(sort)
{
    struct value *elements;
    struct sorting sorting = {element_type(call), call_has(call, 1) && args[1].integer};
    sorting.nulls_first = call_has(call, 2) ? args[2].integer : sorting.descending;
    TRY(sort_elements(call, args, sorting, &elements, err));
    return give_elements(call, elements, count_of(args), result, err);
}

/* Whether `whole` holds all, or any, of the elements of `part`. NULL equals nothing here. */
static enum status holds(struct call *call, const struct value *whole, const struct value *part,
                         bool all, struct value *result, struct error *err)
{
    struct type type = element_type(call);
    struct value *have;
    struct value *want;
    TRY(sort_elements(call, whole, (struct sorting){type}, &have, err));
    TRY(sort_elements(call, part, (struct sorting){type}, &want, err));
    const struct value *end = have + count_of(whole);
    for (uint32_t i = 0; i < count_of(part); i++) {
        while (have < end && compare_elements(have, &want[i], &type) < 0)
            have++;
        if ((have < end && !have->null && compare_elements(have, &want[i], &type) == 0) != all)
            return give_integer(result, !all);
    }
    return give_integer(result, all);
}

SCALAR(contains)
{
    return holds(call, &args[0], &args[1], true, result, err);
}

SCALAR(contained)
{
    return holds(call, &args[1], &args[0], true, result, err);
}

SCALAR(overlap)
{
    return holds(call, &args[0], &args[1], false, result, err);
}

SCALAR(fill)
{
    if (args[1].null || (count_of(&args[1]) == 1 && array_get(args[1].bytes, KIND_INTEGER, 0).null))
        return error_set(err, SQLSTATE_NULL_NOT_ALLOWED, "dimension values cannot be null");
    if (count_of(&args[1]) > 1)
        return error_set(err, SQLSTATE_UNSUPPORTED, "multidimensional arrays are not supported");
    size_t count =
        count_of(&args[1]) == 0 ? 0 : (uint32_t)array_get(args[1].bytes, KIND_INTEGER, 0).integer;
    struct value *elements;
    TRY(value_check_size(count * sizeof *elements, err));
    TRY_NEW(elements, call->arena, count, err);
    for (size_t i = 0; i < count; i++)
        elements[i] = args[0];
    return give_elements(call, elements, count, result, err);
}

SCALAR(to_string)
{
    if (args[0].null || args[1].null)
        return give(result, VALUE_NULL);
    TRY_TEXT(out, call, err);
    bool any = false;
    for (uint32_t i = 0; i < count_of(args); i++) {
        struct value element = element_at(call, args, i);
        if (element.null && (!call_has(call, 2) || args[2].null))
            continue;
        buffer_append(out, any ? args[1].bytes : SLICE(""));
        if (element.null)
            buffer_append(out, args[2].bytes);
        else
            type_format(out, element_type(call), &element, call->context);
        TRY(value_check_size(out->size, err));
        any = true;
    }
    return give_text(call, result, err);
}

SCALAR(from_string)
{
    value_list fields = {0};
    struct slice text = args->bytes;
    if (args->null)
        return give(result, VALUE_NULL);
    for (bool more = text.size > 0; more;) {
        struct value field = {0};
        if (args[1].null) {
            field.bytes = scan_take(&text, utf8_size(text.data[0]));
            more = text.size > 0;
        } else {
            more = text_take_field(&text, args[1].bytes, &field.bytes);
        }
        field.null = call_has(call, 2) && !args[2].null && slice_equal(field.bytes, args[2].bytes);
        TRY_PUSH(call->arena, &fields, err, field);
    }
    return give_array(call, &fields, result, err);
}

SCALAR(subscripts)
{
    struct value *elements;
    uint32_t count = has_dimension(call, args) ? count_of(args) : 0;
    TRY_NEW(elements, call->arena, count, err);
    for (uint32_t i = 0; i < count; i++)
        elements[i].integer =
            first_subscript(call) + (call_has(call, 2) && args[2].integer ? count - 1 - i : i);
    return give_elements(call, elements, count, result, err);
}

DEFINE_ROWS(element_rows, function_identity, .gives_elements = true)
DEFINE_ROWS(field_rows, from_string, .column_count = 0)
DEFINE_ROWS(subscript_rows, subscripts, .column_count = 0)

#define NULLS FUNCTION_TAKES_NULLS
#define SEARCH (FUNCTION_TAKES_NULLS | FUNCTION_COMPARES)
#define SETS(name, body, text)                                                          \
    {                                                                                   \
        name, BOOL, {ANY_ARRAY, ANY_ARRAY}, .flags = FUNCTION_COMPARES, .scalar = body, \
                                            .summary = text                             \
    }

/* clang-format off */
static const struct function functions[] = {
    SETS("&&", overlap, "Whether the two share an element."),
    SETS("<@", contained, "Whether each element of the first is in the second."),
    SETS("@>", contains, "Whether each element of the second is in the first."),
    {"array", ANY_ARRAY, {ANY_ELEMENT}, .flags = NULLS | FUNCTION_VARIADIC, .scalar = array,
     .summary = "ARRAY[a, b ...]."},
    {"array_append", ANY_ARRAY, {ANY_ARRAY, ANY_ELEMENT}, .flags = NULLS, .scalar = concatenate,
     .summary = "With one more element at the end."},
    {"array_cat", ANY_ARRAY, {ANY_ARRAY, ANY_ARRAY}, .flags = NULLS, .scalar = concatenate,
     .summary = "Joins the two."},
    {"array_dims", TEXT, {ANY_ARRAY}, .scalar = dimensions, .summary = "The bounds, as in [1:3]."},
    {"array_elem", ANY_ELEMENT, {ANY_ARRAY, INT4}, .scalar = subscript,
     .summary = "Phoenix's name for a[n]."},
    {"array_fill", ANY_ARRAY, {ANY_ELEMENT, ARRAY_OF(INT4)}, .flags = NULLS, .scalar = fill,
     .summary = "Copies of a value, as in array_fill(0, ARRAY[3])."},
    {"array_length", INT4, {ANY_ARRAY, INT4}, .scalar = length,
     .summary = "The length of dimension 1; NULL for an empty array."},
    {"array_length", INT4, {ANY_ARRAY}, .scalar = length},
    {"array_lower", INT4, {ANY_ARRAY, INT4}, .scalar = lower,
     .summary = "The first subscript, which is 1."},
    {"array_ndims", INT4, {ANY_ARRAY}, .scalar = one,
     .summary = "The number of dimensions, which is 1."},
    {"array_position", INT4, {ANY_ARRAY, ANY_ELEMENT}, .flags = SEARCH, .scalar = position,
     .summary = "Where the value first occurs, from a subscript on."},
    {"array_position", INT4, {ANY_ARRAY, ANY_ELEMENT, INT4}, .flags = SEARCH, .scalar = position},
    {"array_positions", ARRAY_OF(INT4), {ANY_ARRAY, ANY_ELEMENT}, .flags = SEARCH,
     .scalar = positions, .summary = "Each place where the value occurs."},
    {"array_prepend", ANY_ARRAY, {ANY_ELEMENT, ANY_ARRAY}, .flags = NULLS, .scalar = concatenate,
     .summary = "With one more element at the start."},
    {"array_remove", ANY_ARRAY, {ANY_ARRAY, ANY_ELEMENT}, .flags = SEARCH, .scalar = replace,
     .summary = "Without the elements that equal the value."},
    {"array_replace", ANY_ARRAY, {ANY_ARRAY, ANY_ELEMENT, ANY_ELEMENT}, .flags = SEARCH,
     .scalar = replace, .summary = "Replaces one value by another."},
    {"array_reverse", ANY_ARRAY, {ANY_ARRAY}, .scalar = reverse, .summary = "Back to front."},
    {"array_slice", ANY_ARRAY, {ANY_ARRAY, INT4, INT4}, .scalar = slice,
     .summary = "a[first:last]."},
    {"array_sort", ANY_ARRAY, {ANY_ARRAY}, .flags = FUNCTION_COMPARES, .scalar = sort,
     .summary = "Sorted; the flags ask for descending order and for NULLs first."},
    {"array_sort", ANY_ARRAY, {ANY_ARRAY, BOOL}, .flags = FUNCTION_COMPARES, .scalar = sort},
    {"array_sort", ANY_ARRAY, {ANY_ARRAY, BOOL, BOOL}, .flags = FUNCTION_COMPARES, .scalar = sort},
    {"array_subscript", ANY_ELEMENT, {ANY_ARRAY, INT4}, .scalar = subscript,
     .summary = "a[n], from 1; NULL outside the array."},
    {"array_to_string", TEXT, {ANY_ARRAY, TEXT}, .flags = NULLS | FUNCTION_PRINTS,
     .scalar = to_string,
     .summary = "Joins the elements with a separator; NULLs are left out, or shown as the third "
                "argument."},
    {"array_to_string", TEXT, {ANY_ARRAY, TEXT, TEXT}, .flags = NULLS | FUNCTION_PRINTS,
     .scalar = to_string},
    {"array_upper", INT4, {ANY_ARRAY, INT4}, .scalar = upper, .summary = "The last subscript."},
    {"cardinality", INT4, {ANY_ARRAY}, .scalar = cardinality, .summary = "The number of elements."},
    {"generate_subscripts", INT4, {ANY_ARRAY, INT4}, RETURNS_ROWS(subscript_rows),
     .summary = "The subscripts of dimension 1, backwards with true."},
    {"generate_subscripts", INT4, {ANY_ARRAY, INT4, BOOL}, RETURNS_ROWS(subscript_rows)},
    {"string_to_array", TEXTS, {TEXT, TEXT}, .flags = NULLS, .scalar = from_string,
     .summary = "Splits at a separator, or for NULL into characters; the third argument stands "
                "for NULL."},
    {"string_to_array", TEXTS, {TEXT, TEXT, TEXT}, .flags = NULLS, .scalar = from_string},
    {"string_to_table", TEXT, {TEXT, TEXT}, .flags = NULLS, RETURNS_ROWS(field_rows),
     .summary = "As string_to_array, as rows."},
    {"string_to_table", TEXT, {TEXT, TEXT, TEXT}, .flags = NULLS, RETURNS_ROWS(field_rows)},
    {"trim_array", ANY_ARRAY, {ANY_ARRAY, INT4}, .scalar = trim_array,
     .summary = "Without the last n elements."},
    {"unnest", ANY_ELEMENT, {ANY_ARRAY}, RETURNS_ROWS(element_rows),
     .summary = "The elements, as rows."},
    {"||", ANY_ARRAY, {ANY_ARRAY, ANY_ARRAY}, .flags = NULLS, .scalar = concatenate,
     .summary = "Joins arrays, or an array and an element."},
    {"||", ANY_ARRAY, {ANY_ARRAY, ANY_ELEMENT}, .flags = NULLS, .scalar = concatenate},
    {"||", ANY_ARRAY, {ANY_ELEMENT, ANY_ARRAY}, .flags = NULLS, .scalar = concatenate},
};
/* clang-format on */

FUNCTION_GROUP(array_functions, "Arrays", functions);
