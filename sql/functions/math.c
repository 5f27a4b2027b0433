/* Mathematical functions. */
#include <sys/random.h>

#include "base/hash.h"
#include "sql/functions/define.h"
#include "sql/types/number.h"

#define RADIANS_PER_DEGREE 0.0174532925199432957692

static enum status input_out_of_range(struct error *err)
{
    return error_set(err, SQLSTATE_NUMBER_OUT_OF_RANGE, "input is out of range");
}

/* Refuses a result that ran out of range, unless it may rightly be infinite or zero. */
static enum status give_checked(struct value *result, double number, bool may_be_infinite,
                                bool may_be_zero, struct error *err)
{
    if ((isinf(number) && !may_be_infinite) || (number == 0 && !may_be_zero))
        return real_out_of_range(number != 0, err);
    return give_real(result, number);
}

/* For functions that give NaN outside their domain. */
#define DEFINE_REAL(name, expression)                                                            \
    SCALAR(real_##name)                                                                          \
    {                                                                                            \
        const double x = args->real;                                                             \
        const double number = (expression);                                                      \
        return isnan(number) && !isnan(x) ? input_out_of_range(err) : give_real(result, number); \
    }
DEFINE_REAL(acos, acos(x))
DEFINE_REAL(acosh, acosh(x))
DEFINE_REAL(asin, asin(x))
DEFINE_REAL(asinh, asinh(x))
DEFINE_REAL(atan, atan(x))
DEFINE_REAL(atanh, atanh(x))
DEFINE_REAL(cbrt, cbrt(x))
DEFINE_REAL(cos, cos(x))
DEFINE_REAL(cosh, cosh(x))
DEFINE_REAL(cot, 1 / tan(x))
DEFINE_REAL(erf, erf(x))
DEFINE_REAL(erfc, erfc(x))
DEFINE_REAL(sign, COMPARE(x, 0))
DEFINE_REAL(sin, sin(x))
DEFINE_REAL(sinh, sinh(x))
DEFINE_REAL(tan, tan(x))
DEFINE_REAL(tanh, tanh(x))

/*
 * As in PostgreSQL, the functions of degrees are scaled by their values at 30, 45 and 60 degrees,
 * so that those angles give exact results.
 */
static double sine_to_right_angle(double degrees, bool cosine)
{
    if (cosine ? degrees > 60 : degrees <= 30)
        return sin((cosine ? 90 - degrees : degrees) * RADIANS_PER_DEGREE) /
               sin(30 * RADIANS_PER_DEGREE) / 2;
    return 1 - (1 - cos((cosine ? degrees : 90 - degrees) * RADIANS_PER_DEGREE)) /
                   (1 - cos(60 * RADIANS_PER_DEGREE)) / 2;
}

static double sine_of_degrees(double degrees, bool cosine)
{
    double turn = degrees == 0 ? degrees : fmod(fabs(degrees), 360);
    double half = turn > 180 ? 360 - turn : turn;
    double size = sine_to_right_angle(half > 90 ? 180 - half : half, cosine);
    return (cosine ? half > 90 : (degrees < 0) != (turn > 180)) ? -size : size;
}

static double tangent_of_degrees(double degrees, bool cotangent)
{
    double at_45 = sine_of_degrees(45, cotangent) / sine_of_degrees(45, !cotangent);
    return sine_of_degrees(degrees, cotangent) / sine_of_degrees(degrees, !cotangent) / at_45 + 0.0;
}

static double arcsine_degrees(double x, bool cosine)
{
    double angle = fabs(x) <= 0.5 ? asin(fabs(x)) / asin(0.5) * 30 : acos(fabs(x)) / acos(0.5) * 60;
    double sine = fabs(x) <= 0.5 ? angle : 90 - angle;
    return !cosine ? copysign(sine, x) : x < 0 ? 90 + sine : x <= 0.5 ? 90 - angle : angle;
}

static double arctangent_degrees(double radians)
{
    return radians / atan(1) * 45;
}

DEFINE_REAL(sind, sine_of_degrees(x, false))
DEFINE_REAL(cosd, sine_of_degrees(x, true))
DEFINE_REAL(tand, tangent_of_degrees(x, false))
DEFINE_REAL(cotd, tangent_of_degrees(x, true))
DEFINE_REAL(asind, arcsine_degrees(x, false))
DEFINE_REAL(acosd, arcsine_degrees(x, true))
DEFINE_REAL(atand, arctangent_degrees(atan(x)))

SCALAR(real_atan2)
{
    return give_real(result, atan2(args[0].real, args[1].real));
}

SCALAR(real_atan2d)
{
    return give_real(result, arctangent_degrees(atan2(args[0].real, args[1].real)));
}

SCALAR(real_degrees)
{
    return give_checked(result, args->real / RADIANS_PER_DEGREE, isinf(args->real), true, err);
}

SCALAR(real_radians)
{
    return give_checked(result, args->real * RADIANS_PER_DEGREE, true, args->real == 0, err);
}

SCALAR(pi)
{
    return give_real(result, M_PI);
}

SCALAR(real_exp)
{
    return give_checked(result, exp(args->real), isinf(args->real), isinf(args->real), err);
}

/* A number outside a function's domain gets the error that a numeric of its sign would. */
static struct decimal like_real(double real)
{
    return (struct decimal){(int128)5 * COMPARE(real, 0), 1};
}

SCALAR(real_ln)
{
    struct decimal unused;
    return args->real <= 0 ? decimal_ln(like_real(args->real), &unused, err)
                           : give_real(result, log(args->real));
}

SCALAR(real_log10)
{
    return args->real <= 0 ? real_ln(call, args, result, err)
                           : give_real(result, log10(args->real));
}

SCALAR(real_sqrt)
{
    struct decimal unused;
    return args->real < 0 ? decimal_sqrt(like_real(args->real), 0, &unused, err)
                          : give_real(result, sqrt(args->real));
}

KERNEL static bool sqrt_loop(struct loop *loop)
{
    double *restrict out = loop->out;
    struct words words;
    uint64_t negative = 0;
    if (loop->result.kind != KIND_REAL || !loop_varying(loop, 0, &words))
        return false;
    LOOP_UNARY(loop, double, words, out[row] = sqrt(a); negative |= a < 0);
    return !negative;
}

SCALAR(real_power)
{
    double base = args[0].real;
    double exponent = args[1].real;
    struct decimal unused;
    if ((base == 0 && exponent < 0) || (base < 0 && floor(exponent) < exponent))
        return decimal_power(like_real(base), like_real(exponent), &unused, err);
    bool infinite = isinf(base) || isinf(exponent);
    return give_checked(result, pow(base, exponent), infinite, infinite || base == 0, err);
}

static enum status round_numeric(struct call *call, const struct value *args,
                                 enum rounding rounding, struct value *result, struct error *err)
{
    struct decimal number;
    TRY(decimal_rescale(value_as_decimal(args), call_has(call, 1) ? (int)args[1].integer : 0,
                        rounding, &number, err));
    return give_decimal(result, number);
}

static bool round_numerics(struct loop *loop, enum rounding rounding)
{
    struct words words;
    if (call_has(loop->call, 1) && loop->args[1].form != VECTOR_CONSTANT)
        return false;
    const int64_t scale = call_has(loop->call, 1) ? vector_get(&loop->args[1], 0).integer : 0;
    return loop_varying(loop, 0, &words) ? loop_round(loop, &words, scale, rounding)
                                         : loop_round_each(loop, scale, rounding);
}

#define DEFINE_ROUNDING(name, function, rounding)                            \
    DEFINE_REAL(name, function(x))                                           \
    KERNEL static void name##_doubles(struct loop *loop, struct words words) \
    {                                                                        \
        double *restrict out = loop->out;                                    \
        LOOP_UNARY(loop, double, words, out[row] = function(a));             \
    }                                                                        \
    static bool name##_loop(struct loop *loop)                               \
    {                                                                        \
        struct words words;                                                  \
        if (loop->result.kind == KIND_DECIMAL)                               \
            return round_numerics(loop, rounding);                           \
        if (!loop_varying(loop, 0, &words))                                  \
            return false;                                                    \
        name##_doubles(loop, words);                                         \
        return true;                                                         \
    }                                                                        \
    SCALAR(numeric_##name)                                                   \
    {                                                                        \
        return round_numeric(call, args, rounding, result, err);             \
    }
DEFINE_ROUNDING(round, rint, ROUND_NEAREST)
DEFINE_ROUNDING(trunc, trunc, ROUND_TO_ZERO)
DEFINE_ROUNDING(floor, floor, ROUND_DOWN)
DEFINE_ROUNDING(ceil, ceil, ROUND_UP)

/* `expression` leaves its result in `number`. */
#define DEFINE_NUMERIC(name, expression)                 \
    SCALAR(numeric_##name)                               \
    {                                                    \
        const struct decimal x = value_as_decimal(args); \
        struct decimal number;                           \
        TRY(expression);                                 \
        return give_decimal(result, number);             \
    }
DEFINE_NUMERIC(exp, decimal_exp(x, &number, err))
DEFINE_NUMERIC(ln, decimal_ln(x, &number, err))
DEFINE_NUMERIC(log10, decimal_log(decimal_of_integer(10), x, &number, err))
DEFINE_NUMERIC(log, decimal_log(x, value_as_decimal(&args[1]), &number, err))
DEFINE_NUMERIC(sqrt, decimal_sqrt(x, -1, &number, err))
DEFINE_NUMERIC(power, decimal_power(x, value_as_decimal(&args[1]), &number, err))
DEFINE_NUMERIC(div,
               decimal_divide_at(x, value_as_decimal(&args[1]), 0, ROUND_TO_ZERO, &number, err))

SCALAR(numeric_sign)
{
    return args->units == 0 && args->scale < 0
               ? give(result, *args)
               : give_decimal(result, decimal_of_integer(COMPARE(args->units, 0)));
}

SCALAR(scale)
{
    return give(result, args->scale < 0 ? VALUE_NULL : value_integer(args->scale));
}

SCALAR(trim_scale)
{
    return give_decimal(result, decimal_trim(value_as_decimal(args)));
}

SCALAR(min_scale)
{
    struct value trimmed = value_decimal(decimal_trim(value_as_decimal(args)));
    return scale(call, &trimmed, result, err);
}

static struct decimal exact_argument(const struct call *call, const struct value *args, uint32_t i)
{
    return call->expr->type.id == TYPE_NUMERIC ? value_as_decimal(&args[i])
                                               : decimal_of_integer(args[i].integer);
}

static enum status give_exact(const struct call *call, struct decimal number, struct value *result,
                              struct error *err)
{
    if (call->expr->type.id == TYPE_NUMERIC)
        return give_decimal(result, number);
    TRY(integer_check(call->expr->type.id, number.units, err));
    return give_integer(result, (int64_t)number.units);
}

static enum status divisor_or_multiple(const struct call *call, const struct value *args,
                                       bool multiple, struct value *result, struct error *err)
{
    struct decimal a = exact_argument(call, args, 0);
    struct decimal b = exact_argument(call, args, 1);
    if (!decimal_is_finite(a) || !decimal_is_finite(b))
        return give_decimal(result, DECIMAL_NAN);
    struct decimal number = a;
    for (struct decimal other = b; other.units != 0;) {
        struct decimal rest;
        TRY(decimal_modulo(number, other, &rest, err));
        number = other;
        other = rest;
    }
    if (multiple && number.units != 0) {
        TRY(decimal_divide_at(a, number, 0, ROUND_TO_ZERO, &number, err));
        TRY(decimal_multiply(number, b, &number, err));
    }
    number.units = (int128)decimal_magnitude(number);
    TRY(decimal_rescale(number, MAX(a.scale, b.scale), ROUND_NEAREST, &number, err));
    return give_exact(call, number, result, err);
}

/* Stein's method. Neither number is 0. */
static int64_t common_divisor(int64_t a, int64_t b)
{
    const int twos = __builtin_ctzll((uint64_t)(a | b));
    for (b >>= __builtin_ctzll((uint64_t)b); a != 0;) {
        a >>= __builtin_ctzll((uint64_t)a);
        const int64_t difference = a - b;
        b = MIN(a, b);
        a = difference < 0 ? -difference : difference;
    }
    return b << twos;
}

static bool are_positive_integers(const struct call *call, const struct value *args)
{
    return call->expr->type.id != TYPE_NUMERIC && args[0].integer > 0 && args[1].integer > 0;
}

SCALAR(gcd)
{
    if (are_positive_integers(call, args))
        return give_integer(result, common_divisor(args[0].integer, args[1].integer));
    return divisor_or_multiple(call, args, false, result, err);
}

SCALAR(lcm)
{
    if (are_positive_integers(call, args)) {
        const int64_t a = args[0].integer, b = args[1].integer;
        return give_exact(call, (struct decimal){(int128)(a / common_divisor(a, b)) * b}, result,
                          err);
    }
    return divisor_or_multiple(call, args, true, result, err);
}

SCALAR(factorial)
{
    struct decimal product = decimal_of_integer(1);
    if (args->integer < 0)
        return error_set(err, SQLSTATE_NUMBER_OUT_OF_RANGE,
                         "factorial of a negative number is undefined");
    for (int64_t factor = 2; factor <= args->integer; factor++)
        TRY(decimal_multiply(product, decimal_of_integer(factor), &product, err));
    return give_decimal(result, product);
}

static enum status check_buckets(const struct call *call, const struct value *args,
                                 struct error *err)
{
    struct type type = call_type(call, 0);
    double numbers[3];
    for (int i = 0; i < 3; i++)
        numbers[i] =
            type.id == TYPE_NUMERIC ? decimal_to_double(value_as_decimal(&args[i])) : args[i].real;
    const char *fault =
        args[3].integer <= 0 ? "count must be greater than zero"
        : isnan(numbers[0]) || isnan(numbers[1]) || isnan(numbers[2])
            ? "operand, lower bound, and upper bound cannot be NaN"
        : isinf(numbers[1]) || isinf(numbers[2])      ? "lower and upper bounds must be finite"
        : type_compare(type, &args[1], &args[2]) == 0 ? "lower bound cannot equal upper bound"
                                                      : NULL;
    return fault != NULL ? error_set(err, SQLSTATE_INVALID_WIDTH_BUCKET_ARGUMENT, "%s", fault)
                         : STATUS_OK;
}

/* The bucket, from 0, of an operand that lies between the bounds. */
static enum status find_bucket(struct type type, const struct value *args, int64_t *bucket,
                               struct error *err)
{
    if (type.id != TYPE_NUMERIC) {
        double half = isinf(args[2].real - args[1].real) ? 0.5 : 1;
        double share = (args[0].real * half - args[1].real * half) /
                       (args[2].real * half - args[1].real * half);
        *bucket = MIN((int64_t)((double)args[3].integer * share), args[3].integer - 1);
        return STATUS_OK;
    }
    struct decimal offset;
    struct decimal width;
    TRY(decimal_subtract(value_as_decimal(&args[0]), value_as_decimal(&args[1]), &offset, err));
    TRY(decimal_subtract(value_as_decimal(&args[2]), value_as_decimal(&args[1]), &width, err));
    TRY(decimal_multiply(offset, decimal_of_integer(args[3].integer), &offset, err));
    TRY(decimal_divide_at(offset, width, 0, ROUND_TO_ZERO, &offset, err));
    *bucket = (int64_t)offset.units;
    return STATUS_OK;
}

SCALAR(width_bucket)
{
    struct type type = call_type(call, 0);
    TRY(check_buckets(call, args, err));
    int direction = type_compare(type, &args[2], &args[1]);
    int64_t bucket = args[3].integer;
    if (type_compare(type, &args[0], &args[1]) * direction < 0)
        bucket = -1;
    else if (type_compare(type, &args[0], &args[2]) * direction < 0)
        TRY(find_bucket(type, args, &bucket, err));
    TRY(integer_check(TYPE_INTEGER, bucket + 1, err));
    return give_integer(result, bucket + 1);
}

/* Each call has a generator of its own, which the system seeds. */
static enum status find_generator(struct call *call, uint64_t **state, struct error *err)
{
    if (call->state == NULL) {
        TRY_NEW(*state, call->lasting, 1, err);
        TRY(random_fill(*state, sizeof **state, err));
        call->state = *state;
    }
    *state = call->state;
    return STATUS_OK;
}

enum status random_fill(void *bytes, size_t size, struct error *err)
{
    if (getrandom(bytes, size, 0) != (ssize_t)size)
        return error_set(err, SQLSTATE_INTERNAL_ERROR, "could not generate random values");
    return STATUS_OK;
}

static double random_share(uint64_t *state)
{
    return (double)(random_next(state) >> 11) * 0x1p-53;
}

SCALAR(random_real)
{
    uint64_t *state;
    TRY(find_generator(call, &state, err));
    return give_real(result, random_share(state));
}

SCALAR(random_normal)
{
    uint64_t *state;
    TRY(find_generator(call, &state, err));
    double radius = sqrt(-2 * log(1 - random_share(state)));
    double normal = radius * sin(2 * M_PI * random_share(state));
    return give_real(result, normal * (call_has(call, 1) ? args[1].real : 1) +
                                 (call_has(call, 0) ? args[0].real : 0));
}

SCALAR(random_between)
{
    struct decimal low = exact_argument(call, args, 0);
    struct decimal range;
    uint64_t *state;
    TRY(decimal_subtract(exact_argument(call, args, 1), low, &range, err));
    if (!decimal_is_finite(range))
        return error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE, "bounds must be finite");
    if (range.units < 0)
        return error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE,
                         "lower bound must be less than or equal to upper bound");
    TRY(find_generator(call, &state, err));
    uint128 bits = random_next(state);
    range.units = (int128)((bits << 64 | random_next(state)) % ((uint128)range.units + 1));
    TRY(decimal_add(low, range, &low, err));
    return give_exact(call, low, result, err);
}

#define REAL(name, text)                                                 \
    {                                                                    \
#name, FLOAT8, {FLOAT8 }, .scalar = real_##name, .summary = text \
    }
#define BOTH(name, body, loops, text)                                                \
    {name, FLOAT8, {FLOAT8}, .scalar = real_##body, .loop = loops, .summary = text}, \
    {                                                                                \
        name, NUMERIC, {NUMERIC}, .scalar = numeric_##body, .loop = loops            \
    }
#define POWERS(name, text)                                                   \
    {name, FLOAT8, {FLOAT8, FLOAT8}, .scalar = real_power, .summary = text}, \
    {                                                                        \
        name, NUMERIC, {NUMERIC, NUMERIC}, .scalar = numeric_power           \
    }
#define EXACT(name, body, flag, text)                                           \
    {name, INT4, {INT4, INT4}, .flags = flag, .scalar = body, .summary = text}, \
        {name, INT8, {INT8, INT8}, .flags = flag, .scalar = body},              \
    {                                                                           \
        name, NUMERIC, {NUMERIC, NUMERIC}, .flags = flag, .scalar = body        \
    }

/* clang-format off */
static const struct function functions[] = {
    POWERS("^", "The same as power."),
    REAL(acos, "The inverse cosine, in radians."),
    REAL(acosd, "The inverse cosine, in degrees."),
    REAL(acosh, "The inverse hyperbolic cosine."),
    REAL(asin, "The inverse sine, in radians."),
    REAL(asind, "The inverse sine, in degrees."),
    REAL(asinh, "The inverse hyperbolic sine."),
    REAL(atan, "The inverse tangent, in radians."),
    {"atan2", FLOAT8, {FLOAT8, FLOAT8}, .scalar = real_atan2,
     .summary = "The angle of the point with this y and x, in radians."},
    {"atan2d", FLOAT8, {FLOAT8, FLOAT8}, .scalar = real_atan2d, .summary = "As atan2, in degrees."},
    REAL(atand, "The inverse tangent, in degrees."),
    REAL(atanh, "The inverse hyperbolic tangent."),
    REAL(cbrt, "The cube root."),
    BOTH("ceil", ceil, ceil_loop, "Rounds up."),
    BOTH("ceiling", ceil, ceil_loop, "The same as ceil."),
    REAL(cos, "The cosine of radians."),
    REAL(cosd, "The cosine of degrees."),
    REAL(cosh, "The hyperbolic cosine."),
    REAL(cot, "The cotangent of radians."),
    REAL(cotd, "The cotangent of degrees."),
    REAL(degrees, "Radians as degrees."),
    {"div", NUMERIC, {NUMERIC, NUMERIC}, .scalar = numeric_div,
     .summary = "The quotient, cut toward zero."},
    REAL(erf, "The error function."),
    REAL(erfc, "One minus the error function."),
    BOTH("exp", exp, NULL, "e to a power."),
    {"factorial", NUMERIC, {INT8}, .scalar = factorial,
     .summary = "The product of the numbers from 1 to n."},
    BOTH("floor", floor, floor_loop, "Rounds down."),
    EXACT("gcd", gcd, 0, "The greatest common divisor."),
    EXACT("lcm", lcm, 0, "The least common multiple."),
    BOTH("ln", ln, NULL, "The natural logarithm."),
    BOTH("log", log10, NULL, "The logarithm to base 10, or to the base that comes first."),
    {"log", NUMERIC, {NUMERIC, NUMERIC}, .scalar = numeric_log},
    BOTH("log10", log10, NULL, "The logarithm to base 10."),
    {"min_scale", INT4, {NUMERIC}, .scalar = min_scale,
     .summary = "The digits after the point that the number needs."},
    {"pi", FLOAT8, .scalar = pi, .summary = "π."},
    POWERS("pow", "The same as power."),
    POWERS("power", "The first number to the power of the second."),
    REAL(radians, "Degrees as radians."),
    {"rand", FLOAT8, .flags = FUNCTION_VOLATILE, .scalar = random_real,
     .summary = "Phoenix's name for random."},
    {"random", FLOAT8, .flags = FUNCTION_VOLATILE, .scalar = random_real,
     .summary = "A random number from 0 to below 1, or from one bound to another. Not for "
                "secrets."},
    EXACT("random", random_between, FUNCTION_VOLATILE, NULL),
    {"random_normal", FLOAT8, .flags = FUNCTION_VOLATILE, .scalar = random_normal,
     .summary = "A normally distributed number, with a mean (0) and standard deviation (1)."},
    {"random_normal", FLOAT8, {FLOAT8}, .flags = FUNCTION_VOLATILE, .scalar = random_normal},
    {"random_normal", FLOAT8, {FLOAT8, FLOAT8}, .flags = FUNCTION_VOLATILE,
     .scalar = random_normal},
    BOTH("round", round, round_loop,
         "Rounds to the nearest; a half goes to even for a double, and away from zero for a "
         "numeric."),
    {"round", NUMERIC, {NUMERIC, INT4}, .scalar = numeric_round, .loop = round_loop},
    {"scale", INT4, {NUMERIC}, .scalar = scale, .summary = "The digits after the point."},
    BOTH("sign", sign, NULL, "-1, 0 or 1."),
    REAL(sin, "The sine of radians."),
    REAL(sind, "The sine of degrees."),
    REAL(sinh, "The hyperbolic sine."),
    BOTH("sqrt", sqrt, sqrt_loop, "The square root."),
    REAL(tan, "The tangent of radians."),
    REAL(tand, "The tangent of degrees."),
    REAL(tanh, "The hyperbolic tangent."),
    {"trim_scale", NUMERIC, {NUMERIC}, .scalar = trim_scale,
     .summary = "Without trailing zeros after the point."},
    BOTH("trunc", trunc, trunc_loop, "Rounds toward zero."),
    {"trunc", NUMERIC, {NUMERIC, INT4}, .scalar = numeric_trunc, .loop = trunc_loop},
    {"width_bucket", INT4, {FLOAT8, FLOAT8, FLOAT8, INT4}, .scalar = width_bucket,
     .summary = "Which of n equal buckets between two bounds holds the number; 0 and n + 1 lie "
                "outside."},
    {"width_bucket", INT4, {NUMERIC, NUMERIC, NUMERIC, INT4}, .scalar = width_bucket},
    {"|/", FLOAT8, {FLOAT8}, .scalar = real_sqrt, .summary = "The square root."},
    {"||/", FLOAT8, {FLOAT8}, .scalar = real_cbrt, .summary = "The cube root."},
};
/* clang-format on */

FUNCTION_GROUP(math_functions, "Mathematics", functions);
