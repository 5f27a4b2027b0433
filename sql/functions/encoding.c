/* Binary strings as text, digests and UUIDs. */
#include <errno.h>
#include <iconv.h>
#include <zlib.h>

#include "base/openssl.h"
#include "sql/functions/define.h"
#include "sql/types/bytea.h"
#include "sql/types/scan.h"

/* The bytes behind one line of 76 characters. */
#define BASE64_LINE_BYTES 57

static enum status unknown_format(struct slice name, struct error *err)
{
    return error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE, "unrecognized encoding: \"%.*s\"",
                     SLICE_ARGS(name));
}

static enum status append_base64(struct buffer *out, struct slice bytes, struct error *err)
{
    TRY(openssl_load(err));
    while (bytes.size > 0) {
        struct slice line = scan_take(&bytes, MIN(bytes.size, BASE64_LINE_BYTES));
        unsigned char text[BASE64_LINE_BYTES / 3 * 4 + 1];
        buffer_append(
            out, slice_make(text, (size_t)openssl.EVP_EncodeBlock(
                                      text, (const unsigned char *)line.data, (int)line.size)));
        buffer_append(out, slice_make("\n", line.size == BASE64_LINE_BYTES));
    }
    return STATUS_OK;
}

static void append_escaped(struct buffer *out, struct slice bytes)
{
    for (size_t i = 0; i < bytes.size; i++) {
        if ((int8_t)bytes.data[i] <= 0)
            buffer_printf(out, "\\%03o", (uint8_t)bytes.data[i]);
        else
            buffer_repeat(out, bytes.data[i], bytes.data[i] == '\\' ? 2 : 1);
    }
}

SCALAR(encode)
{
    TRY_TEXT(out, call, err);
    if (ascii_is_word(args[1].bytes, "hex"))
        hex_append(out, args->bytes);
    else if (ascii_is_word(args[1].bytes, "base64"))
        TRY(append_base64(out, args->bytes, err));
    else if (ascii_is_word(args[1].bytes, "escape"))
        append_escaped(out, args->bytes);
    else
        return unknown_format(args[1].bytes, err);
    return give_text(call, result, err);
}

static enum status decode_base64(struct call *call, struct slice text, struct value *result,
                                 struct error *err)
{
    TRY(openssl_load(err));
    TRY_TEXT(packed, call, err);
    for (size_t i = 0; i < text.size; i++)
        if (!ascii_is_space(text.data[i]))
            buffer_append_byte(packed, text.data[i]);
    TRY(buffer_check(packed, err));
    text = buffer_slice(packed);
    const char *padding = memchr(text.data, '=', text.size);
    size_t padded = padding != NULL ? (size_t)(text.data + text.size - padding) : 0;
    char *bytes;
    TRY(call_reserve(call, text.size / 4 * 3, result, &bytes, err));
    if (text.size % 4 != 0 || padded > 2 || (padded > 0 && text.data[text.size - 1] != '=') ||
        openssl.EVP_DecodeBlock((unsigned char *)bytes, (const unsigned char *)text.data,
                                (int)text.size) != (int)result->bytes.size)
        return error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE, "invalid base64 data");
    result->bytes.size -= padded;
    return STATUS_OK;
}

SCALAR(decode)
{
    *result = value_bytes(SLICE(""));
    if (ascii_is_word(args[1].bytes, "hex"))
        return hex_parse(args->bytes, call->arena, &result->bytes, err);
    if (ascii_is_word(args[1].bytes, "base64"))
        return decode_base64(call, args->bytes, result, err);
    if (ascii_is_word(args[1].bytes, "escape"))
        return bytea_unescape(args->bytes, call->arena, &result->bytes, err);
    return unknown_format(args[1].bytes, err);
}

/* iconv knows PostgreSQL's names of encodings, but for those of Windows. */
static enum status convert(struct call *call, const struct value *args, bool to_text,
                           struct value *result, struct error *err)
{
    struct slice name = args[1].bytes;
    bool windows =
        scan_peek(name, 3) != 'd' && scan_peek(name, 3) != 'D' && scan_word(&name, "win");
    char *encoding;
    char *out;
    size_t room = 4 * args->bytes.size + 4;
    TRY_ALLOC(encoding = arena_printf(call->arena, "%s%.*s", windows ? "CP" : "", SLICE_ARGS(name)),
              err);
    TRY_ALLOC(out = arena_alloc(call->arena, room), err);
    iconv_t converter = to_text ? iconv_open("UTF-8", encoding) : iconv_open(encoding, "UTF-8");
    if ((intptr_t)converter == -1)
        return errno == ENOMEM
                   ? error_out_of_memory(err)
                   : error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE,
                               "invalid encoding name \"%.*s\"", SLICE_ARGS(args[1].bytes));
    char *in = (char *)args->bytes.data;
    size_t left = args->bytes.size;
    char *end = out;
    bool failed = iconv(converter, &in, &left, &end, &room) == SIZE_MAX;
    iconv_close(converter);
    if (failed)
        return error_set(err,
                         to_text && !windows ? SQLSTATE_INVALID_BYTE_SEQUENCE
                                             : SQLSTATE_UNTRANSLATABLE_CHARACTER,
                         "byte %zu cannot be converted %s encoding \"%.*s\"",
                         args->bytes.size - left + 1, to_text ? "from" : "to",
                         SLICE_ARGS(args[1].bytes));
    *result = value_bytes(slice_make(out, (size_t)(end - out)));
    TRY(value_check_size(result->bytes.size, err));
    return to_text ? text_validate(result->bytes, err) : STATUS_OK;
}

SCALAR(convert_from)
{
    return convert(call, args, true, result, err);
}

SCALAR(convert_to)
{
    return convert(call, args, false, result, err);
}

struct digester {
    EVP_MD *method;
    EVP_MD_CTX *context;
};

static void free_digester(void *object)
{
    struct digester *digester = object;
    openssl.EVP_MD_CTX_free(digester->context);
    openssl.EVP_MD_free(digester->method);
}

/* OpenSSL knows each digest by the function's name. */
SCALAR(digest)
{
    const char *name = call->expr->function->name;
    struct digester *digester = call->state;
    if (digester == NULL) {
        TRY(openssl_load(err));
        TRY_NEW(digester, call->lasting, 1, err);
        *digester =
            (struct digester){openssl.EVP_MD_fetch(NULL, name, NULL), openssl.EVP_MD_CTX_new()};
        TRY(arena_defer(call->lasting, free_digester, digester, err));
        call->state = digester;
    }
    unsigned char bytes[EVP_MAX_MD_SIZE];
    unsigned size;
    if (digester->method == NULL || digester->context == NULL ||
        !openssl.EVP_DigestInit_ex(digester->context, digester->method, NULL) ||
        !openssl.EVP_DigestUpdate(digester->context, args->bytes.data, args->bytes.size) ||
        !openssl.EVP_DigestFinal_ex(digester->context, bytes, &size))
        return error_set(err, SQLSTATE_INTERNAL_ERROR, "could not compute %s", name);
    TRY_TEXT(out, call, err);
    if (call->expr->type.id == TYPE_TEXT)
        hex_append(out, slice_make(bytes, size));
    else
        buffer_append(out, slice_make(bytes, size));
    return give_text(call, result, err);
}

SCALAR(checksum)
{
    return give_integer(
        result, (int64_t)crc32_z(0, (const unsigned char *)args->bytes.data, args->bytes.size));
}

/* get_byte(), set_byte(), get_bit() and set_bit(). */
static enum status access_part(struct call *call, const struct value *args, int bits,
                               struct value *result, struct error *err)
{
    int64_t count = (int64_t)args->bytes.size * 8 / bits;
    int64_t index = args[1].integer;
    if (index < 0 || index >= count)
        return error_set(err, SQLSTATE_ARRAY_SUBSCRIPT_ERROR,
                         "index %lld out of valid range, 0..%lld", (long long)index,
                         (long long)count - 1);
    int shift = (int)(index * bits % 8);
    int mask = (1 << bits) - 1;
    index = index * bits / 8;
    if (!call_has(call, 2))
        return give_integer(result, args->bytes.data[index] >> shift & mask);
    if (bits == 1 && (args[2].integer & ~1) != 0)
        return error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE, "new bit must be 0 or 1");
    char *bytes;
    TRY(call_reserve(call, args->bytes.size, result, &bytes, err));
    slice_write(bytes, args->bytes);
    bytes[index] = (char)((bytes[index] & ~(mask << shift)) | (args[2].integer & mask) << shift);
    return STATUS_OK;
}

SCALAR(access_byte)
{
    return access_part(call, args, 8, result, err);
}

SCALAR(access_bit)
{
    return access_part(call, args, 1, result, err);
}

SCALAR(bit_count)
{
    *result = value_integer(0);
    for (size_t i = 0; i < args->bytes.size; i++)
        result->integer += __builtin_popcount((uint8_t)args->bytes.data[i]);
    return STATUS_OK;
}

/* A negative number shows its bits, at its type's width. */
static enum status to_base(struct call *call, int64_t number, int bits, struct value *result,
                           struct error *err)
{
    uint64_t rest = call->expr->function->args[0] == INT4 ? (uint32_t)number : (uint64_t)number;
    size_t size = (size_t)((63 - __builtin_clzll(rest | 1)) / bits) + 1;
    char *digits;
    TRY(call_reserve(call, size, result, &digits, err));
    for (; size > 0; rest >>= bits)
        digits[--size] = "0123456789abcdef"[rest & ((1U << bits) - 1)];
    return STATUS_OK;
}

#define DEFINE_BASE(name, bits)                                 \
    SCALAR(name)                                                \
    {                                                           \
        return to_base(call, args->integer, bits, result, err); \
    }
DEFINE_BASE(to_bin, 1)
DEFINE_BASE(to_oct, 3)
DEFINE_BASE(to_hex, 4)

/* One system call serves this many UUIDs. */
#define UUIDS_PER_SYSTEM_CALL 16
/* OpenSSL's secure generator is several times quicker, which repays loading it after so many. */
#define UUIDS_BEFORE_OPENSSL 32768

struct uuid_source {
    uint64_t last_time;
    uint64_t from_system;
    bool has_openssl;
    size_t left;
    char random[128][UUID_SIZE];
};

/* Where OpenSSL cannot be loaded, the system goes on serving. */
static enum status refill_uuids(struct uuid_source *source, struct error *err)
{
    if (source->has_openssl &&
        openssl.RAND_bytes((unsigned char *)source->random, sizeof source->random) == 1) {
        source->left = COUNT_OF(source->random);
        return STATUS_OK;
    }
    TRY(random_fill(source->random, UUIDS_PER_SYSTEM_CALL * sizeof *source->random, err));
    source->left = UUIDS_PER_SYSTEM_CALL;
    source->from_system += UUIDS_PER_SYSTEM_CALL;
    if (source->from_system == UUIDS_BEFORE_OPENSSL) {
        struct error ignored;
        source->has_openssl = openssl_load(&ignored) == STATUS_OK;
    }
    return STATUS_OK;
}

/* RFC 9562. Version 7 starts with the time, to a 4,096th of a millisecond, and ascends in one call.
 */
static enum status make_uuid(struct call *call, int version, struct value *result,
                             struct error *err)
{
    char *bytes;
    TRY(call_reserve(call, UUID_SIZE, result, &bytes, err));
    if (call->state == NULL)
        TRY_ALLOC(call->state = arena_calloc(call->lasting, 1, sizeof(struct uuid_source)), err);
    struct uuid_source *source = call->state;
    if (source->left == 0)
        TRY(refill_uuids(source, err));
    memcpy(bytes, source->random[--source->left], UUID_SIZE);
    if (version == 7) {
        uint64_t *last = &source->last_time;
        uint64_t now = (uint64_t)clock_wall();
        *last = MAX(*last + 1, now / 1000 << 12 | now % 1000 * 4096 / 1000);
        store_u64(bytes, __builtin_bswap64(*last >> 12 << 16 | (*last & 0xfff)));
    }
    bytes[6] = (char)((bytes[6] & 0x0f) | version << 4);
    bytes[8] = (char)((bytes[8] & 0x3f) | 0x80);
    return STATUS_OK;
}

SCALAR(uuidv4)
{
    return make_uuid(call, 4, result, err);
}

SCALAR(uuidv7)
{
    return make_uuid(call, 7, result, err);
}

#define SHA(bits)                                                                             \
    {                                                                                         \
        "sha" #bits, BYTEA, {BYTEA}, .scalar = digest, .summary = "The SHA-" #bits " digest." \
    }
#define BASE(name, text)                                    \
    {#name, TEXT, {INT4}, .scalar = name, .summary = text}, \
    {                                                       \
#name, TEXT, {INT8 }, .scalar = name                \
    }

/* clang-format off */
static const struct function functions[] = {
    {"bit_count", INT8, {BYTEA}, .scalar = bit_count,
     .summary = "The number of bits that are set."},
    {"convert_from", TEXT, {BYTEA, TEXT}, .scalar = convert_from,
     .summary = "The text that bytes in the named encoding stand for."},
    {"convert_to", BYTEA, {TEXT, TEXT}, .scalar = convert_to,
     .summary = "The text's bytes in the named encoding."},
    {"crc32", INT8, {BYTEA}, .scalar = checksum, .summary = "The CRC-32 checksum."},
    {"decode", BYTEA, {TEXT, TEXT}, .scalar = decode,
     .summary = "Reads 'hex', 'base64' or 'escape'."},
    {"encode", TEXT, {BYTEA, TEXT}, .scalar = encode,
     .summary = "Writes 'hex', 'base64' or 'escape'."},
    {"gen_random_uuid", UUID, .flags = FUNCTION_VOLATILE, .scalar = uuidv4,
     .summary = "A random UUID."},
    {"get_bit", INT4, {BYTEA, INT8}, .scalar = access_bit, .summary = "Bit n, from 0."},
    {"get_byte", INT4, {BYTEA, INT4}, .scalar = access_byte, .summary = "Byte n, from 0."},
    {"md5", TEXT, {TEXT}, .scalar = digest, .summary = "The MD5 digest, in hex."},
    {"md5", TEXT, {BYTEA}, .scalar = digest},
    {"set_bit", BYTEA, {BYTEA, INT8, INT4}, .scalar = access_bit,
     .summary = "With bit n replaced."},
    {"set_byte", BYTEA, {BYTEA, INT4, INT4}, .scalar = access_byte,
     .summary = "With byte n replaced."},
    SHA(224),
    SHA(256),
    SHA(384),
    SHA(512),
    BASE(to_bin, "The number in binary."),
    BASE(to_hex, "The number in hex."),
    BASE(to_oct, "The number in octal."),
    {"uuidv4", UUID, .flags = FUNCTION_VOLATILE, .scalar = uuidv4,
     .summary = "The same as gen_random_uuid."},
    {"uuidv7", UUID, .flags = FUNCTION_VOLATILE, .scalar = uuidv7,
     .summary = "A random UUID that starts with the time."},
};
/* clang-format on */

FUNCTION_GROUP(encoding_functions, "Encodings, digests and UUIDs", functions);
