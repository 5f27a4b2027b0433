/*
 * Generated expressions give PostgreSQL's text, type and SQLSTATE. Calls are drawn from the table
 * of functions. An expression that agrees may become an operand of later ones, so they grow deep
 * while each difference is found at the node that causes it.
 */
#include <stdio.h>

#include "base/hash.h"
#include "sql/functions/function.h"
#include "sql/types/array.h"
#include "sql/types/decimal.h"
#include "sql/types/scan.h"
#include "tests/oracle/oracle.h"
#include "tests/soak.h"
#include "tests/sql/values/samples.h"

#define KEPT_PER_TYPE 16
#define KEPT_SIZE_MAX 200
/* Longer results are not built on, so that repeat() and its like cannot feed on each other. */
#define KEPT_RESULT_MAX 60

/* Phoenix's names, the inner names of syntax, and what tells of the product or the moment. */
static const char not_compared[] =
    " array array_elem array_slice array_subscript convert_tz "
    "current_date current_setting current_time "
    "current_timestamp dayofmonth dayofweek dayofyear hour instr "
    "lcase localtime localtimestamp minute month "
    "named_row now regexp_split row second statement_timestamp "
    "json_unpack_field jsonb_unpack_field row_unless timezone_offset to_time transaction_timestamp "
    "ucase version week year generate_series ";
/* What PostgreSQL has added or changed since version 15. */
static const char newer[] =
    " array_reverse array_sort casefold crc32 erf erfc json_strip_nulls jsonb_strip_nulls reverse "
    "to_bin to_oct "
    "make_interval json_build_object array_position to_char power pow ^ sqrt width_bucket extract "
    "date_part timezone date_bin date_trunc lower upper initcap ~~* ~* ";

struct generator {
    struct oracle *oracle;
    uint64_t random;
    bool current; /* The server is PostgreSQL 18 or later. */
    struct buffer expression;
    struct buffer sql;
    struct answer postgres;
    struct answer bennu;
    char kept[2][TYPE_COUNT][KEPT_PER_TYPE][KEPT_SIZE_MAX];
    size_t compared;
    size_t differences;
};

static size_t pick(struct generator *generator, size_t count)
{
    return random_below(&generator->random, count);
}

static struct slice pick_sample(struct generator *generator, const char *list)
{
    return samples_get(list, pick(generator, samples_count(list)));
}

static struct type pick_type(struct generator *generator)
{
    struct type type;
    do
        type = (struct type){(uint8_t)pick(generator, TYPE_COUNT), pick(generator, 3) == 0};
    while (samples_of_type(type) == NULL);
    return type;
}

static void append_literal(struct buffer *out, struct slice text, struct type type)
{
    buffer_append_quoted(out, text, '\'');
    buffer_append_text(out, "::");
    type_append_name(out, type);
}

/* Now and then the operand is NULL, has no type yet, or has a neighbouring one. */
static void append_operand(struct generator *generator, struct type type, bool may_stray)
{
    struct buffer *out = &generator->expression;
    size_t way = pick(generator, 40);
    if (way < 4 && may_stray && !type.array && type.id > TYPE_BOOLEAN && type.id < TYPE_JSONB)
        type.id = (uint8_t)(type.id + pick(generator, 3) - 1);
    const char *kept = generator->kept[type.array][type.id][pick(generator, KEPT_PER_TYPE)];
    if (way == 4) {
        buffer_append_text(out, "NULL::");
        type_append_name(out, type);
    } else if (way == 5 && may_stray) {
        buffer_append_quoted(out, pick_sample(generator, samples_of_type(type)), '\'');
    } else if (way < 16 && kept[0] != '\0') {
        buffer_printf(out, "(%s)", kept);
    } else {
        append_literal(out, pick_sample(generator, samples_of_type(type)), type);
    }
}

static bool is_listed(const char *list, const char *name)
{
    char word[64];
    snprintf(word, sizeof word, " %s ", name);
    return strstr(list, word) != NULL;
}

static size_t longest_number(struct slice text)
{
    size_t longest = 0;
    for (size_t i = 0, digits = 0; i < text.size; i++) {
        if (text.data[i] != '.')
            digits = ascii_is_digit(text.data[i]) ? digits + 1 : 0;
        longest = MAX(longest, digits);
    }
    return longest;
}

/* The differences that docs/types.md lists. */
static bool is_known_difference(struct generator *generator)
{
    const char *ours = buffer_text(&generator->bennu.text);
    const char *theirs = buffer_text(&generator->postgres.text);
    if (strcmp(generator->bennu.sqlstate, SQLSTATE_UNSUPPORTED) == 0 &&
        strstr(ours, "not supported") != NULL)
        return true;
    /* PostgreSQL has more types, and so more overloads that an untyped literal might mean. */
    if (strcmp(generator->postgres.sqlstate, SQLSTATE_AMBIGUOUS_FUNCTION) == 0)
        return true;
    return longest_number(slice_of(theirs)) > DECIMAL_DIGITS_MAX ||
           strstr(ours, "infinite timestamps") || strstr(ours, "exceeds the limit") ||
           strstr(theirs, "infinity|interval") || strstr(theirs, "time with time zone");
}

static void keep_expression(struct generator *generator)
{
    const char *answer = buffer_text(&generator->bennu.text);
    const char *name = strrchr(answer, '|');
    if (generator->bennu.sqlstate[0] != '\0' || name == NULL || name - answer > KEPT_RESULT_MAX ||
        generator->expression.size >= KEPT_SIZE_MAX ||
        longest_number(slice_of(answer)) > DECIMAL_INT64_DIGITS)
        return;
    for (int i = 0; i < 2 * TYPE_COUNT; i++) {
        struct type type = {(uint8_t)(i / 2), i % 2};
        if (ascii_equal(ascii_trim(slice_of(name + 1)), slice_of(type_name(type))))
            snprintf(generator->kept[type.array][type.id][pick(generator, KEPT_PER_TYPE)],
                     KEPT_SIZE_MAX, "%s", buffer_text(&generator->expression));
    }
}

static void compare(struct generator *generator, bool gives_rows)
{
    const char *expression = buffer_text(&generator->expression);
    buffer_clear(&generator->sql);
    if (gives_rows)
        buffer_printf(&generator->sql, "SELECT * FROM %s", expression);
    else
        buffer_printf(&generator->sql, "SELECT %s, pg_typeof(%s)", expression, expression);
    const char *sql = buffer_text(&generator->sql);
    answer_from_bennu(generator->oracle, sql, ROWS_IN_ORDER, &generator->bennu);
    if (strstr(buffer_text(&generator->bennu.text), "exceeds the limit") == NULL)
        answer_from_postgres(generator->oracle, sql, ROWS_IN_ORDER, &generator->postgres);
    if (!is_known_difference(generator)) {
        generator->compared++;
        if (!answers_agree(sql, &generator->postgres, &generator->bennu))
            generator->differences++;
        else if (!gives_rows)
            keep_expression(generator);
    }
    buffer_clear(&generator->expression);
}

static void append_argument(struct generator *generator, const struct function *function,
                            size_t place, struct type element)
{
    struct type type =
        function_declared_type(function->args[MIN(place, function_arity(function) - 1)]);
    const char *samples =
        samples_of_argument(function->name, place, function_declared_type(function->args[0]));
    if (samples != NULL &&
        (type.id == TYPE_TEXT ||
         (type.id >= TYPE_INTEGER && type.id <= TYPE_NUMERIC && !strstr(function->name, "regexp") &&
          strcmp(function->name, "substring") != 0)))
        append_literal(&generator->expression, pick_sample(generator, samples), type);
    else if (type.id == ANY_ELEMENT)
        append_operand(generator, type.array ? type_array_of(element) : element, false);
    else if (type.id > ANY_ELEMENT)
        append_operand(generator, pick_type(generator), false);
    else if (type.id == TYPE_RECORD)
        buffer_append_text(&generator->expression,
                           "row(1, 'a b', NULL::int, ARRAY[1.5], row(true))");
    else
        append_operand(generator, type,
                       !is_listed(" get_bit set_bit overlaps timezone to_char ", function->name) &&
                           (place > 0 || !is_listed(" round trunc ", function->name)));
}

static void compare_call(struct generator *generator, const struct function *function)
{
    static const enum type_id elements[] = {TYPE_INTEGER, TYPE_TEXT, TYPE_NUMERIC};
    struct buffer *out = &generator->expression;
    /* A sort leaves open the order of equal numerics, such as 1.0 and 1.00. */
    struct type element = {(uint8_t)elements[pick(
        generator, COUNT_OF(elements) - is_listed(" array_sort ", function->name))]};
    size_t count =
        function_arity(function) + (function->flags & FUNCTION_VARIADIC ? pick(generator, 4) : 0);
    bool named = ascii_is_letter(function->name[0]);
    if (named)
        buffer_printf(out, is_listed(" greatest least nullif ", function->name) ? "%s(" : "\"%s\"(",
                      function->name);
    for (size_t i = 0; i < count; i++) {
        if (named)
            buffer_append_text(out, i > 0 ? ", " : "");
        else
            buffer_printf(out, i + 1 == count ? " %s (" : "", function->name);
        append_argument(generator, function, i, element);
    }
    buffer_append_byte(out, ')');
    compare(generator, function->kind == FUNCTION_SET);
}

/* Phoenix's overloads of PostgreSQL's names. */
static bool is_phoenix_overload(const struct function *function)
{
    size_t arity = function_arity(function);
    return (arity == 2 && function->args[1] == TYPE_TEXT &&
            is_listed(" ceil floor round trunc regexp_replace ", function->name)) ||
           (arity == 1 && is_listed(" to_date to_number array_length ", function->name));
}

static bool is_comparable(const struct generator *generator, const struct function *function)
{
    return (function->kind == FUNCTION_SCALAR || function->kind == FUNCTION_SET) &&
           !(function->flags & FUNCTION_VOLATILE) && !is_listed(not_compared, function->name) &&
           !is_phoenix_overload(function) &&
           (generator->current || !is_listed(newer, function->name));
}

static void compare_calls(struct generator *generator)
{
    for (const struct function_group *const *group = function_groups; *group != NULL; group++)
        for (size_t i = 0; i < (*group)->count; i++)
            if (is_comparable(generator, &(*group)->functions[i]))
                compare_call(generator, &(*group)->functions[i]);
}

static void compare_cast(struct generator *generator)
{
    static const char modified[] =
        "numeric(5,2) | numeric(3) | numeric(2,-1) | numeric(2,4) | varchar(2) | char(3) | char | "
        "time(1) | timestamp(0) | timestamptz(2) | interval(1) | varchar(1)[] | bigint[]";
    struct buffer *out = &generator->expression;
    struct type from = pick_type(generator);
    struct type to = pick_type(generator);
    bool is_modified = pick(generator, 3) == 0;
    if (type_is_integer(from) ? to.id == TYPE_BYTEA : from.id == TYPE_BYTEA && type_is_integer(to))
        return; /* Only PostgreSQL 18 has these. */
    if (from.id == TYPE_JSONB && !generator->current)
        return;
    buffer_append_text(out, "CAST(");

    if (type_is_string(from) && (to.id >= TYPE_DATE || is_modified))
        append_literal(out,
                       pick_sample(generator, is_modified ? "1.5 | 10:11:12.345 | ab  | abcd"
                                                          : samples_of_type(to)),
                       from);
    else
        append_operand(generator, from, false);
    buffer_append_text(out, " AS ");
    if (is_modified)
        buffer_append(out, pick_sample(generator, modified));
    else
        type_append_name(out, to);
    buffer_append_byte(out, ')');
    compare(generator, false);
}

/* In a form, @ is an operand of one type, ? a condition, # an integer and & an array of integers.
 */
static void compare_form(struct generator *generator)
{
    static const char forms[] = "@ = @ | @ <> @ | @ < @ | @ >= @ | @ IS DISTINCT FROM @ | @ IN (@, "
                                "@, @) | @ NOT IN (@) | @ BETWEEN @ AND @ | "
                                "@ IN (@, @, @, @, @, @, @, @, @, @) | coalesce(@, @) | CASE WHEN "
                                "? THEN @ ELSE @ END | greatest(@, @) | "
                                "? AND ? OR NOT ? | (@) IS NULL | ARRAY[@, @] | ARRAY[@] < "
                                "ARRAY[@, @] | row(@, #)::text | (&)[#] | (&)[#:#] | "
                                "# = ANY (&) | # < ALL (&) | & = &";
    struct type type = pick_type(generator);
    struct slice form = pick_sample(generator, forms);
    for (size_t i = 0; i < form.size; i++) {
        char symbol = form.data[i];
        if (strchr("@?#&", symbol) == NULL)
            buffer_append_byte(&generator->expression, symbol);
        else if (symbol == '@')
            append_operand(generator, type, form.size < 32 && form.data[0] != 'A');
        else
            append_operand(
                generator,
                (struct type){symbol == '?' ? TYPE_BOOLEAN : TYPE_INTEGER, symbol == '&'}, false);
    }
    compare(generator, false);
}

static struct generator *start_generator(struct oracle *oracle)
{
    struct generator *generator = calloc(1, sizeof *generator);
    assert_non_null(generator);
    generator->oracle = oracle;
    generator->random = test_seed();
    generator->current = PQserverVersion(oracle->postgres) >= 180000;
    return generator;
}

static void finish_generator(struct generator *generator)
{
    size_t compared = generator->compared;
    size_t differences = generator->differences;
    buffer_free(&generator->expression);
    buffer_free(&generator->sql);
    answer_free(&generator->postgres);
    answer_free(&generator->bennu);
    free(generator);
    print_message("%zu expressions compared\n", compared);
    assert_true(compared > 100);
    assert_int_equal(differences, 0);
}

static void input_is_read_as_postgres_reads_it(void **state)
{
    struct generator *generator = start_generator(*state);
    for (int i = 0; i < 2 * TYPE_COUNT; i++) {
        struct type type = {(uint8_t)(i / 2), i % 2};
        const char *lists[] = {samples_of_type(type), samples_of_input(type)};
        for (size_t list = 0; list < 2 && lists[0] != NULL && lists[list] != NULL; list++) {
            for (size_t j = 0; j < samples_count(lists[list]); j++) {
                append_literal(&generator->expression, samples_get(lists[list], j), type);
                compare(generator, false);
            }
        }
    }
    finish_generator(generator);
}

static void floats_print_as_postgres_prints_them(void **state)
{
    struct generator *generator = start_generator(*state);
    for (uint64_t round = 0; round < test_rounds(300); round++) {
        buffer_append_text(&generator->expression, "concat_ws(' '");
        for (int i = 0; i < 8; i++) {
            bool narrow = i % 2;
            int reach = i < 4 ? 12 : narrow ? 18 : 288;
            uint64_t digits =
                random_below(&generator->random, (uint64_t)decimal_powers[1 + pick(generator, 18)]);
            buffer_printf(&generator->expression, ", '%llue%d'::float%d",
                          (unsigned long long)digits,
                          (int)pick(generator, 2 * (size_t)reach) - reach - 8, narrow ? 4 : 8);
        }
        buffer_append_byte(&generator->expression, ')');
        compare(generator, false);
    }
    finish_generator(generator);
}

static void expressions_agree_with_postgres(void **state)
{
    struct generator *generator = start_generator(*state);
    for (uint64_t round = 0; round < test_rounds(6); round++) {
        const char *zone =
            round % 2 == 0 ? "SET TIME ZONE 'UTC'" : "SET TIME ZONE 'America/New_York'";
        oracle_run(*state, zone, zone);
        compare_calls(generator);
        for (int i = 0; i < 150; i++) {
            compare_cast(generator);
            compare_form(generator);
        }
    }
    finish_generator(generator);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(input_is_read_as_postgres_reads_it),
        cmocka_unit_test(floats_print_as_postgres_prints_them),
        cmocka_unit_test(expressions_agree_with_postgres),
    };
    return cmocka_run_group_tests(tests, oracle_setup, oracle_teardown);
}
