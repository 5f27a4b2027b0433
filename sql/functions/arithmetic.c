/* The operators on numbers. */
#include "sql/functions/define.h"
#include "sql/types/number.h"

static enum type_id result_id(const struct call *call)
{
    return call->expr->type.id;
}

static enum status division_by_zero(struct error *err)
{
    return error_set(err, SQLSTATE_DIVISION_BY_ZERO, "division by zero");
}

/*
 * The bodies for 64-bit integers. Each returns something other than 0 if there is no result, which
 * sums find from sign bits, so that their loops can be vectorised.
 */
ALWAYS_INLINE uint64_t add(int64_t a, int64_t b, int64_t *sum)
{
    *sum = (int64_t)((uint64_t)a + (uint64_t)b);
    return (uint64_t)((a ^ *sum) & (b ^ *sum)) >> 63;
}

ALWAYS_INLINE uint64_t subtract(int64_t a, int64_t b, int64_t *difference)
{
    *difference = (int64_t)((uint64_t)a - (uint64_t)b);
    return (uint64_t)((a ^ b) & (a ^ *difference)) >> 63;
}

ALWAYS_INLINE uint64_t multiply(int64_t a, int64_t b, int64_t *product)
{
    return __builtin_mul_overflow(a, b, product);
}

ALWAYS_INLINE uint64_t divide(int64_t a, int64_t b, int64_t *quotient)
{
    bool undefined = b == 0 || (b == -1 && a == INT64_MIN);
    *quotient = undefined ? 0 : a / b;
    return undefined;
}

ALWAYS_INLINE uint64_t modulo(int64_t a, int64_t b, int64_t *rest)
{
    *rest = b == 0 || b == -1 ? 0 : a % b;
    return b == 0;
}

/* Other than 0 if the number is outside the type that ends at `max`. */
ALWAYS_INLINE uint64_t excess(int64_t number, int64_t max)
{
    return (uint64_t)((number ^ (number >> 63)) & ~max);
}

#define DEFINE_INTEGER_OPERATOR(body)                                                           \
    SCALAR(integer_##body)                                                                      \
    {                                                                                           \
        int64_t number;                                                                         \
        if (UNLIKELY(body(args[0].integer, args[1].integer, &number) |                          \
                     excess(number, integer_max(result_id(call)))))                             \
            return args[1].integer == 0 ? division_by_zero(err)                                 \
                                        : integer_out_of_range(result_id(call), err);           \
        return give_integer(result, number);                                                    \
    }                                                                                           \
    KERNEL static bool body##_words(struct loop *loop, struct words left, struct words right)   \
    {                                                                                           \
        const int64_t max = integer_max(result_id(loop->call));                                 \
        int64_t *restrict out = loop->out;                                                      \
        uint64_t trouble = 0;                                                                   \
        LOOP_BINARY(loop, int64_t, left, right, int64_t number; trouble |= body(a, b, &number); \
                    trouble |= excess(number, max); out[row] = number);                         \
        return trouble == 0;                                                                    \
    }
DEFINE_INTEGER_OPERATOR(add)
DEFINE_INTEGER_OPERATOR(subtract)
DEFINE_INTEGER_OPERATOR(multiply)
DEFINE_INTEGER_OPERATOR(divide)
DEFINE_INTEGER_OPERATOR(modulo)

/* Factors of 32 bits cannot overflow, and their products can be vectorised. */
KERNEL static bool multiply_narrow_words(struct loop *loop, struct words left, struct words right)
{
    const int64_t max = integer_max(result_id(loop->call));
    int64_t *restrict out = loop->out;
    uint64_t trouble = 0;
    LOOP_BINARY(loop, uint64_t, left, right, int64_t product = (int64_t)(a * b);
                trouble |= ((a + INT32_MAX + 1) | (b + INT32_MAX + 1)) >> 32;
                trouble |= excess(product, max); out[row] = product);
    return trouble == 0;
}

KERNEL static void divide_by_constant(struct loop *loop, struct words left, uint64_t divisor,
                                      bool rest)
{
    const struct reciprocal reciprocal = reciprocal_of(divisor);
    uint64_t *restrict out = loop->out;
    LOOP_UNARY(loop, int64_t, left, {
        uint64_t sign = (uint64_t)(a >> 63);
        uint64_t magnitude = ((uint64_t)a ^ sign) - sign;
        uint64_t quotient = reciprocal_divide(magnitude, reciprocal);
        out[row] = ((rest ? magnitude - quotient * divisor : quotient) ^ sign) - sign;
    });
}

/* Adds zeros to the units of an argument, in its spare buffer. */
static bool raise_scale(struct loop *loop, uint32_t argument, struct words *words, int32_t scale)
{
    if (scale == words->scale || scale - words->scale > DECIMAL_INT64_DIGITS)
        return scale == words->scale;
    const int64_t factor = (int64_t)decimal_powers[scale - words->scale];
    const int64_t *units = words->data;
    int64_t *out = loop->spares[argument].data;
    struct selection rows = words->constant ? (struct selection){NULL, 1} : loop->selection;
    uint64_t trouble = 0;
    FOR_EACH_SELECTED(rows, row, int64_t raised; trouble |= multiply(units[row], factor, &raised);
                      out[row] = raised);
    words->data = out;
    return trouble == 0;
}

/* Also for the remainder of decimals. */
static bool division_loop(struct loop *loop, bool rest)
{
    struct words left;
    struct words right;
    if (!loop_pair(loop, &left, &right))
        return false;
    const int32_t scale = MAX(left.scale, right.scale);
    if (result_id(loop->call) == TYPE_NUMERIC)
        loop_pack(loop, 8, scale);
    if (!raise_scale(loop, 0, &left, scale) || !raise_scale(loop, 1, &right, scale))
        return false;
    if (!right.constant || *(const int64_t *)right.data <= 1)
        return rest ? modulo_words(loop, left, right) : divide_words(loop, left, right);
    divide_by_constant(loop, left, *(const uint64_t *)right.data, rest);
    return true;
}

static bool divide_loop(struct loop *loop)
{
    return division_loop(loop, false);
}

static bool modulo_loop(struct loop *loop)
{
    return division_loop(loop, true);
}

/* Adds a constant to narrow integers by moving their base, if none of them can leave the type. */
static bool move_base(struct loop *loop, bool negate)
{
    const struct vector *packed = &loop->args[0], *constant = &loop->args[1];
    if (packed->kind != KIND_INTEGER || packed->form != VECTOR_PACKED || packed->width == 8 ||
        constant->form != VECTOR_CONSTANT || result_id(loop->call) == TYPE_NUMERIC)
        return false;
    const int128 amount = vector_get(constant, 0).integer, span = (int128)1 << 8 * packed->width;
    const int128 base = packed->base + (negate ? -amount : amount);
    const int64_t max = integer_max(result_id(loop->call));
    if (base < -max || base + span > max || packed->base + span > INT64_MAX)
        return false;
    loop->result = *packed;
    loop->result.base = (int64_t)base;
    return true;
}

/* These three loops serve integers, and decimals whose units fit 64 bits. */
static bool sum_loop(struct loop *loop, bool negate)
{
    struct words left;
    struct words right;
    if (move_base(loop, negate))
        return true;
    if (!loop_pair(loop, &left, &right))
        return false;
    int32_t scale = MAX(left.scale, right.scale);
    if (result_id(loop->call) == TYPE_NUMERIC)
        loop_pack(loop, 8, scale);
    return raise_scale(loop, 0, &left, scale) && raise_scale(loop, 1, &right, scale) &&
           (negate ? subtract_words(loop, left, right) : add_words(loop, left, right));
}

static bool add_loop(struct loop *loop)
{
    return sum_loop(loop, false);
}

static bool subtract_loop(struct loop *loop)
{
    return sum_loop(loop, true);
}

static bool multiply_loop(struct loop *loop)
{
    struct words left;
    struct words right;
    if (!loop_pair(loop, &left, &right) || left.scale + right.scale > DECIMAL_SCALE_MAX)
        return false;
    if (result_id(loop->call) == TYPE_NUMERIC)
        loop_pack(loop, 8, left.scale + right.scale);
    return multiply_narrow_words(loop, left, right) || multiply_words(loop, left, right);
}

/* Checks a result that is 0 or infinite against its operands. */
COLD static enum status check_real(char operation, double a, double b, double number,
                                   struct error *err)
{
    if (operation == '/' && b == 0 && !isnan(a))
        return division_by_zero(err);
    if (isinf(number) && !isinf(a) && !isinf(b))
        return real_out_of_range(true, err);
    if (number == 0 && a != 0 && b != 0 && !isinf(b) && (operation == '*' || operation == '/'))
        return real_out_of_range(false, err);
    return STATUS_OK;
}

/* A real's result is the double's, rounded: for these four operations that is the same. */
#define DEFINE_REAL_OPERATOR(name, symbol, may_underflow)                                    \
    ALWAYS_INLINE uint64_t name##_reals(double a, double b, bool narrow, double *number)     \
    {                                                                                        \
        *number = narrow ? (float)(a symbol b) : a symbol b;                                 \
        return (fabs(*number) == INFINITY) | (*number != *number) |                          \
               ((may_underflow) & (*number == 0) & (a != 0) & (b != 0));                     \
    }                                                                                        \
    SCALAR(real_##name)                                                                      \
    {                                                                                        \
        double number;                                                                       \
        if (name##_reals(args[0].real, args[1].real, result_id(call) == TYPE_REAL, &number)) \
            TRY(check_real(#symbol[0], args[0].real, args[1].real, number, err));            \
        return give_real(result, number);                                                    \
    }                                                                                        \
    KERNEL static uint64_t name##_doubles(struct loop *loop, struct words left,              \
                                          struct words right)                                \
    {                                                                                        \
        double *restrict out = loop->out;                                                    \
        uint64_t trouble = 0;                                                                \
        LOOP_BINARY(loop, double, left, right, double number;                                \
                    trouble |= name##_reals(a, b, false, &number); out[row] = number);       \
        return trouble;                                                                      \
    }                                                                                        \
    static bool real_##name##_loop(struct loop *loop)                                        \
    {                                                                                        \
        struct words left;                                                                   \
        struct words right;                                                                  \
        return result_id(loop->call) == TYPE_DOUBLE && loop_pair(loop, &left, &right) &&     \
               name##_doubles(loop, left, right) == 0;                                       \
    }
DEFINE_REAL_OPERATOR(add, +, false)
DEFINE_REAL_OPERATOR(subtract, -, false)
DEFINE_REAL_OPERATOR(multiply, *, true)
DEFINE_REAL_OPERATOR(divide, /, true)

#define DEFINE_NUMERIC_OPERATOR(name)                                                              \
    SCALAR(numeric_##name)                                                                         \
    {                                                                                              \
        struct decimal number;                                                                     \
        TRY(decimal_##name(value_as_decimal(&args[0]), value_as_decimal(&args[1]), &number, err)); \
        return give_decimal(result, number);                                                       \
    }
DEFINE_NUMERIC_OPERATOR(add)
DEFINE_NUMERIC_OPERATOR(subtract)
DEFINE_NUMERIC_OPERATOR(multiply)
DEFINE_NUMERIC_OPERATOR(divide)
DEFINE_NUMERIC_OPERATOR(modulo)

static bool numeric_divide_loop(struct loop *loop)
{
    const uint8_t *nulls = loop->result.nulls;
    struct decimal *out = loop->out;
    struct words left;
    struct words right;
    if (!loop_pair(loop, &left, &right))
        return false;
    LOOP_BINARY(loop, int64_t, left, right, {
        if ((nulls == NULL || !nulls[row]) &&
            !decimal_divide_short(a, left.scale, b, right.scale, &out[row]))
            return false;
    });
    return true;
}

SCALAR(negate)
{
    if (result_id(call) == TYPE_NUMERIC)
        return give_decimal(result, decimal_negate(value_as_decimal(args)));
    if (type_kind(call->expr->type) == KIND_REAL)
        return give_real(result, -args->real);
    TRY(integer_check(result_id(call), -(int128)args->integer, err));
    return give_integer(result, -args->integer);
}

SCALAR(absolute)
{
    /* A double's sign is the top bit too. */
    bool negative = result_id(call) == TYPE_NUMERIC ? args->units < 0 : args->integer < 0;
    return negative ? negate(call, args, result, err) : give(result, *args);
}

static bool sign_loop(struct loop *loop, bool only_negatives)
{
    const int64_t max = integer_max(result_id(loop->call));
    int64_t *restrict out = loop->out;
    struct words words;
    uint64_t trouble = 0;
    if (!loop_varying(loop, 0, &words))
        return false;
    if (loop->result.kind == KIND_REAL) {
        LOOP_UNARY(loop, int64_t, words, out[row] = only_negatives ? a & INT64_MAX : a ^ INT64_MIN);
        return true;
    }
    LOOP_UNARY(loop, int64_t, words, int64_t number; trouble |= subtract(0, a, &number);
               trouble |= excess(number, max); out[row] = only_negatives ? MAX(a, number) : number);
    if (result_id(loop->call) == TYPE_NUMERIC)
        loop_pack(loop, 8, words.scale);
    return trouble == 0;
}

static bool negate_loop(struct loop *loop)
{
    return sign_loop(loop, false);
}

static bool absolute_loop(struct loop *loop)
{
    return sign_loop(loop, true);
}

/* `expression` is of `a` and `b`, in a `call`. */
#define DEFINE_BIT_OPERATOR(name, expression)                             \
    SCALAR(name)                                                          \
    {                                                                     \
        const int64_t a = args[0].integer, b = args[1].integer;           \
        return give_integer(result, expression);                          \
    }                                                                     \
    static bool name##_loop(struct loop *loop)                            \
    {                                                                     \
        UNUSED const struct call *call = loop->call;                      \
        int64_t *restrict out = loop->out;                                \
        struct words left, right;                                         \
        if (!loop_pair(loop, &left, &right))                              \
            return false;                                                 \
        LOOP_BINARY(loop, int64_t, left, right, out[row] = (expression)); \
        return true;                                                      \
    }
DEFINE_BIT_OPERATOR(bit_and, (a & b))
DEFINE_BIT_OPERATOR(bit_or, (a | b))
DEFINE_BIT_OPERATOR(bit_xor, (a ^ b))

SCALAR(bit_not)
{
    return give_integer(result, ~args->integer);
}

/* As the processor shifts: by the count modulo the register's width. */
static int shift_count(const struct call *call, int64_t count)
{
    return (int)(count & (result_id(call) == TYPE_BIGINT ? 63 : 31));
}

static int64_t shifted_left(const struct call *call, int64_t bits, int64_t count)
{
    int unused = __builtin_clzll((uint64_t)integer_max(result_id(call))) - 1;
    return (int64_t)((uint64_t)bits << shift_count(call, count) << unused) >> unused;
}

DEFINE_BIT_OPERATOR(shift_left, shifted_left(call, a, b))
DEFINE_BIT_OPERATOR(shift_right, a >> shift_count(call, b))

/* The fields after `name` go to the first overload only, as a summary should. */
#define INTEGERS(name, body, loops, ...)                                    \
    {name, INT2, {INT2, INT2}, .scalar = body, .loop = loops, __VA_ARGS__}, \
        {name, INT4, {INT4, INT4}, .scalar = body, .loop = loops},          \
    {                                                                       \
        name, INT8, {INT8, INT8}, .scalar = body, .loop = loops             \
    }
#define REALS(name, body)                                                      \
    {name, FLOAT4, {FLOAT4, FLOAT4}, .scalar = body, .loop = body##_loop},     \
        {name, FLOAT8, {FLOAT4, FLOAT8}, .scalar = body, .loop = body##_loop}, \
        {name, FLOAT8, {FLOAT8, FLOAT4}, .scalar = body, .loop = body##_loop}, \
    {                                                                          \
        name, FLOAT8, {FLOAT8, FLOAT8}, .scalar = body, .loop = body##_loop    \
    }
#define UNARY_INTEGERS(name, body, loops, ...)                        \
    {name, INT2, {INT2}, .scalar = body, .loop = loops, __VA_ARGS__}, \
        {name, INT4, {INT4}, .scalar = body, .loop = loops},          \
    {                                                                 \
        name, INT8, {INT8}, .scalar = body, .loop = loops             \
    }
#define UNARY_NUMBERS(name, body, loops, ...)                                                 \
    UNARY_INTEGERS(name, body, loops, __VA_ARGS__), {name, FLOAT4, {FLOAT4}, .scalar = body}, \
        {name, FLOAT8, {FLOAT8}, .scalar = body, .loop = loops},                              \
    {                                                                                         \
        name, NUMERIC, {NUMERIC}, .scalar = body, .loop = loops                               \
    }
#define SHIFTS(name, body, ...)                                                   \
    {name, INT2, {INT2, INT4}, .scalar = body, .loop = body##_loop, __VA_ARGS__}, \
        {name, INT4, {INT4, INT4}, .scalar = body, .loop = body##_loop},          \
    {                                                                             \
        name, INT8, {INT8, INT4}, .scalar = body, .loop = body##_loop             \
    }

/* clang-format off */
static const struct function functions[] = {
    INTEGERS("#", bit_xor, bit_xor_loop, .summary = "Bitwise exclusive or."),
    INTEGERS("%", integer_modulo, modulo_loop,
             .summary = "The remainder, with the dividend's sign."),
    {"%", NUMERIC, {NUMERIC, NUMERIC}, .scalar = numeric_modulo, .loop = modulo_loop},
    INTEGERS("&", bit_and, bit_and_loop, .summary = "Bitwise and."),
    INTEGERS("*", integer_multiply, multiply_loop, .summary = "The product."),
    REALS("*", real_multiply),
    {"*", NUMERIC, {NUMERIC, NUMERIC}, .scalar = numeric_multiply, .loop = multiply_loop},
    INTEGERS("+", integer_add, add_loop, .summary = "The sum, or the number itself."),
    REALS("+", real_add),
    {"+", NUMERIC, {NUMERIC, NUMERIC}, .scalar = numeric_add, .loop = add_loop},
    UNARY_NUMBERS("+", function_identity, NULL, .summary = NULL),
    INTEGERS("-", integer_subtract, subtract_loop, .summary = "The difference, or the negative."),
    REALS("-", real_subtract),
    {"-", NUMERIC, {NUMERIC, NUMERIC}, .scalar = numeric_subtract, .loop = subtract_loop},
    UNARY_NUMBERS("-", negate, negate_loop, .summary = NULL),
    INTEGERS("/", integer_divide, divide_loop,
             .summary = "The quotient; that of integers is cut toward zero."),
    REALS("/", real_divide),
    {"/", NUMERIC, {NUMERIC, NUMERIC}, .scalar = numeric_divide, .loop = numeric_divide_loop},
    SHIFTS("<<", shift_left, .summary = "Shifts the bits left."),
    SHIFTS(">>", shift_right, .summary = "Shifts the bits right, keeping the sign."),
    UNARY_NUMBERS("@", absolute, absolute_loop, .summary = "The same as abs."),
    UNARY_NUMBERS("abs", absolute, absolute_loop, .summary = "The absolute value."),
    INTEGERS("mod", integer_modulo, modulo_loop, .summary = "The same as %."),
    {"mod", NUMERIC, {NUMERIC, NUMERIC}, .scalar = numeric_modulo, .loop = modulo_loop},
    INTEGERS("|", bit_or, bit_or_loop, .summary = "Bitwise or."),
    UNARY_INTEGERS("~", bit_not, NULL, .summary = "Bitwise not."),
};
/* clang-format on */

FUNCTION_GROUP(arithmetic_functions, "Arithmetic", functions);
