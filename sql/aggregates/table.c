/* The names and types of the aggregate functions. */
#include "sql/aggregates/builtins.h"

#define ENTRY(spelling, body, text, traits, gives, ...)                                           \
    {                                                                                             \
        .name = (spelling), .result = (gives), .args = {__VA_ARGS__}, .kind = FUNCTION_AGGREGATE, \
        .flags = (traits), .aggregate = &aggregate_##body, .summary = (text)                      \
    }

#define BITWISE(name, text)                                      \
    ENTRY(#name, name, text, 0, TYPE_SMALLINT, TYPE_SMALLINT),   \
        ENTRY(#name, name, NULL, 0, TYPE_INTEGER, TYPE_INTEGER), \
        ENTRY(#name, name, NULL, 0, TYPE_BIGINT, TYPE_BIGINT)

/* Those that give numeric for exact numbers, and double precision for the others. */
#define OF_NUMBERS(name, exact, real, text)                      \
    ENTRY(name, exact, text, 0, TYPE_NUMERIC, TYPE_SMALLINT),    \
        ENTRY(name, exact, NULL, 0, TYPE_NUMERIC, TYPE_INTEGER), \
        ENTRY(name, exact, NULL, 0, TYPE_NUMERIC, TYPE_BIGINT),  \
        ENTRY(name, exact, NULL, 0, TYPE_NUMERIC, TYPE_NUMERIC), \
        ENTRY(name, real, NULL, 0, TYPE_DOUBLE, TYPE_REAL),      \
        ENTRY(name, real, NULL, 0, TYPE_DOUBLE, TYPE_DOUBLE)

#define SPREAD(name, body, text) OF_NUMBERS(name, exact_##body, body, text)
#define OF_PAIRS(name, text) ENTRY(#name, name, text, 0, TYPE_DOUBLE, TYPE_DOUBLE, TYPE_DOUBLE)
#define SORTED (FUNCTION_ORDERED_SET | FUNCTION_COMPARES)
#define JSON_TRAITS (FUNCTION_TAKES_NULLS | FUNCTION_STABLE)

static const struct function functions[] = {
    ENTRY("any_value", any_value, "One of the values that are not NULL.", 0, ANY_ELEMENT,
          ANY_ELEMENT),
    ENTRY("approx_count_distinct", approx_count_distinct,
          "The number of distinct values, usually to within 2%.", FUNCTION_COMPARES, TYPE_BIGINT,
          ANY_ELEMENT),
    ENTRY("array_agg", array_agg, "The values, NULLs included, as an array.", FUNCTION_TAKES_NULLS,
          ARRAY_OF(ANY_ELEMENT), ANY_ELEMENT),
    OF_NUMBERS("avg", exact_avg, real_avg, "The mean."),
    ENTRY("avg", interval_avg, NULL, 0, TYPE_INTERVAL, TYPE_INTERVAL),
    BITWISE(bit_and, "The bits that all values have."),
    BITWISE(bit_or, "The bits that any value has."),
    BITWISE(bit_xor, "The bits that an odd number of the values have."),
    ENTRY("bool_and", min, "Whether all values are true.", 0, TYPE_BOOLEAN, TYPE_BOOLEAN),
    ENTRY("bool_or", max, "Whether any value is true.", 0, TYPE_BOOLEAN, TYPE_BOOLEAN),
    OF_PAIRS(corr, "The correlation coefficient of pairs (y, x)."),
    ENTRY("count", count, "The number of rows, or of values that are not NULL.", 0, TYPE_BIGINT, 0),
    ENTRY("count", count, NULL, 0, TYPE_BIGINT, ANY_TYPE),
    OF_PAIRS(covar_pop, "The population covariance of pairs (y, x)."),
    OF_PAIRS(covar_samp, "The sample covariance of pairs (y, x)."),
    ENTRY("every", min, "The standard's name for bool_and().", 0, TYPE_BOOLEAN, TYPE_BOOLEAN),
    ENTRY("json_agg", json_agg, "The values as a JSON array.", JSON_TRAITS, TYPE_JSON, ANY_TYPE),
    ENTRY("json_object_agg", json_agg, "Pairs of key and value as a JSON object.", JSON_TRAITS,
          TYPE_JSON, ANY_TYPE, ANY_TYPE),
    ENTRY("jsonb_agg", json_agg, "The values as a jsonb array.", JSON_TRAITS, TYPE_JSONB, ANY_TYPE),
    ENTRY("jsonb_object_agg", json_agg, "Pairs of key and value as a jsonb object.", JSON_TRAITS,
          TYPE_JSONB, ANY_TYPE, ANY_TYPE),
    ENTRY("max", max, "The greatest value.", FUNCTION_COMPARES, ANY_ELEMENT, ANY_ELEMENT),
    ENTRY("min", min, "The least value.", FUNCTION_COMPARES, ANY_ELEMENT, ANY_ELEMENT),
    ENTRY("mode", mode, "The commonest value; of several, the first in order.", SORTED, ANY_ELEMENT,
          ANY_ELEMENT),
    ENTRY("percentile_cont", percentile_cont,
          "The value at a fraction of the way through the order, interpolated.", SORTED,
          TYPE_DOUBLE, TYPE_DOUBLE, TYPE_DOUBLE),
    ENTRY("percentile_cont", percentile_cont, NULL, SORTED, TYPE_INTERVAL, TYPE_DOUBLE,
          TYPE_INTERVAL),
    ENTRY("percentile_cont", percentile_cont, NULL, SORTED, ARRAY_OF(TYPE_DOUBLE),
          ARRAY_OF(TYPE_DOUBLE), TYPE_DOUBLE),
    ENTRY("percentile_cont", percentile_cont, NULL, SORTED, ARRAY_OF(TYPE_INTERVAL),
          ARRAY_OF(TYPE_DOUBLE), TYPE_INTERVAL),
    ENTRY("percentile_disc", percentile_disc,
          "The first value at or past a fraction of the way through the order.", SORTED,
          ANY_ELEMENT, TYPE_DOUBLE, ANY_ELEMENT),
    ENTRY("percentile_disc", percentile_disc, NULL, SORTED, ARRAY_OF(ANY_ELEMENT),
          ARRAY_OF(TYPE_DOUBLE), ANY_ELEMENT),
    OF_PAIRS(regr_avgx, "The mean of x, over pairs (y, x)."),
    OF_PAIRS(regr_avgy, "The mean of y, over pairs (y, x)."),
    ENTRY("regr_count", count, "The number of pairs (y, x) without a NULL.", 0, TYPE_BIGINT,
          TYPE_DOUBLE, TYPE_DOUBLE),
    OF_PAIRS(regr_intercept, "Where the least-squares line through pairs (y, x) meets the y axis."),
    OF_PAIRS(regr_r2, "The square of the correlation coefficient."),
    OF_PAIRS(regr_slope, "The slope of the least-squares line through pairs (y, x)."),
    OF_PAIRS(regr_sxx, "The sum of squares of x about its mean."),
    OF_PAIRS(regr_sxy, "The sum of products of x and y about their means."),
    OF_PAIRS(regr_syy, "The sum of squares of y about its mean."),
    SPREAD("stddev", stddev_samp, "Another name for stddev_samp()."),
    SPREAD("stddev_pop", stddev_pop, "The population standard deviation."),
    SPREAD("stddev_samp", stddev_samp, "The sample standard deviation."),
    ENTRY("string_agg", string_agg, "The values joined, with a delimiter between them.",
          FUNCTION_TAKES_NULLS, TYPE_TEXT, TYPE_TEXT, TYPE_TEXT),
    ENTRY("string_agg", string_agg, NULL, FUNCTION_TAKES_NULLS, TYPE_BYTEA, TYPE_BYTEA, TYPE_BYTEA),
    ENTRY("sum", narrow_sum, "The total.", 0, TYPE_BIGINT, TYPE_SMALLINT),
    ENTRY("sum", narrow_sum, NULL, 0, TYPE_BIGINT, TYPE_INTEGER),
    ENTRY("sum", exact_sum, NULL, 0, TYPE_NUMERIC, TYPE_BIGINT),
    ENTRY("sum", exact_sum, NULL, 0, TYPE_NUMERIC, TYPE_NUMERIC),
    ENTRY("sum", real_sum, NULL, 0, TYPE_REAL, TYPE_REAL),
    ENTRY("sum", real_sum, NULL, 0, TYPE_DOUBLE, TYPE_DOUBLE),
    ENTRY("sum", interval_sum, NULL, 0, TYPE_INTERVAL, TYPE_INTERVAL),
    SPREAD("var_pop", var_pop, "The population variance."),
    SPREAD("var_samp", var_samp, "The sample variance."),
    SPREAD("variance", var_samp, "Another name for var_samp()."),
};

const struct function_group aggregate_functions = {"Aggregates", functions, COUNT_OF(functions)};
