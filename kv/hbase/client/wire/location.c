#include "kv/hbase/client/wire/location.h"

#include <ctype.h>
#include <stdlib.h>

#include "kv/hbase/client/client.h"

#define CONNECT_SECONDS 5
/* HBase notices a dead server after 90 seconds by default, and must then replay its log. */
#define RETRY_SECONDS 150
#define SECONDS_MAX 86400
#define HOST_SIZE_MAX 253

#define invalid(err, ...)                                                                  \
    (error_format(err, 0, SQLSTATE_INVALID_PARAMETER_VALUE,                                \
                  "invalid HBase location: " __VA_ARGS__),                                 \
     error_hint(err, "Write hbase://host:port[,host:port][/database][?option=value&...], " \
                     "naming masters or region servers."))

/* Takes the text up to `separator`, or all of it, and drops the separator. */
static struct slice take_until(struct slice *rest, char separator)
{
    const char *end = rest->size > 0 ? memchr(rest->data, separator, rest->size) : NULL;
    struct slice taken = {rest->data, end != NULL ? (size_t)(end - rest->data) : rest->size};
    *rest = slice_skip(*rest, taken.size + (end != NULL));
    return taken;
}

static bool read_number(struct slice text, unsigned limit, unsigned *number)
{
    *number = 0;
    for (size_t i = 0; i < text.size && *number <= limit; i++) {
        if (text.data[i] < '0' || text.data[i] > '9')
            return false;
        *number = *number * 10 + (unsigned)(text.data[i] - '0');
    }
    return *number >= 1 && *number <= limit;
}

bool hbase_address_split(struct slice text, struct slice *host, unsigned *port)
{
    const char *colon = text.size > 0 ? memrchr(text.data, ':', text.size) : NULL;
    if (colon == NULL)
        return false;
    *host = slice_make(text.data, (size_t)(colon - text.data));
    if (!read_number(slice_skip(text, host->size + 1), UINT16_MAX, port))
        return false;
    if (host->size > 2 && host->data[0] == '[' && host->data[host->size - 1] == ']')
        *host = slice_make(host->data + 1, host->size - 2);
    for (size_t i = 0; i < host->size; i++) {
        unsigned char byte = (unsigned char)host->data[i];
        if (byte == 0 || byte > 127 || (!isalnum(byte) && strchr(".-_:%", byte) == NULL))
            return false;
    }
    return host->size > 0 && host->size <= HOST_SIZE_MAX;
}

static enum status parse_seeds(struct slice list, struct arena *arena,
                               struct hbase_location *location, struct error *err)
{
    do {
        struct slice host, item = take_until(&list, ',');
        struct hbase_address address;
        if (!hbase_address_split(item, &host, &address.port))
            return invalid(err, "\"%.*s\" is not host:port", SLICE_ARGS(item));
        TRY_ALLOC(address.host = arena_text(arena, host), err);
        TRY_PUSH(arena, &location->seeds, err, address);
    } while (list.size > 0);
    return STATUS_OK;
}

/* Undoes %XX. */
static enum status decode(struct slice text, struct arena *arena, const char **decoded,
                          struct error *err)
{
    char *out;
    TRY_ALLOC(*decoded = out = arena_alloc(arena, text.size + 1), err);
    for (size_t i = 0; i < text.size; i++) {
        *out = text.data[i];
        if (*out == '%') {
            char digits[3] = {0};
            if (i + 2 < text.size)
                memcpy(digits, text.data + i + 1, 2);
            bool valid = isxdigit((unsigned char)digits[0]) && isxdigit((unsigned char)digits[1]);
            if (!valid || (*out = (char)strtol(digits, NULL, 16)) == 0)
                return invalid(err, "\"%.*s\" has a bad %% escape", SLICE_ARGS(text));
            i += 2;
        }
        out++;
    }
    *out = 0;
    return STATUS_OK;
}

static enum status parse_seconds(struct slice name, struct slice value, int64_t *micros,
                                 struct error *err)
{
    unsigned seconds;
    if (!read_number(value, SECONDS_MAX, &seconds))
        return invalid(err, "%.*s must be from 1 to %d seconds", SLICE_ARGS(name), SECONDS_MAX);
    *micros = seconds * MICROS_PER_SECOND;
    return STATUS_OK;
}

static enum status parse_option(struct slice name, struct slice value, struct arena *arena,
                                struct hbase_location *location, struct error *err)
{
    const struct {
        const char *name;
        const char **field;
    } texts[] = {{"user", &location->user},
                 {"sslrootcert", &location->authority_file},
                 {"sslcert", &location->certificate_file},
                 {"sslkey", &location->key_file}};
    if (value.size == 0)
        return invalid(err, "option \"%.*s\" has no value", SLICE_ARGS(name));
    location->tls |= slice_starts_with(name, SLICE("ssl"));
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        if (slice_equal(name, slice_of(texts[i].name)))
            return decode(value, arena, texts[i].field, err);
    if (slice_equal(name, SLICE("connect_timeout")))
        return parse_seconds(name, value, &location->connect_time, err);
    if (slice_equal(name, SLICE("retry_timeout")))
        return parse_seconds(name, value, &location->retry_time, err);
    if (!slice_equal(name, SLICE("sslmode")))
        return invalid(err, "unknown option \"%.*s\"", SLICE_ARGS(name));
    if (!slice_equal(value, SLICE("verify-full")))
        return invalid(err, "sslmode can only be verify-full");
    return STATUS_OK;
}

enum status hbase_location_parse(const char *text, struct arena *arena,
                                 struct hbase_location *location, struct error *err)
{
    *location = (struct hbase_location){.connect_time = CONNECT_SECONDS * MICROS_PER_SECOND,
                                        .retry_time = RETRY_SECONDS * MICROS_PER_SECOND};
    if (!slice_starts_with(slice_of(text), SLICE(HBASE_SCHEME)))
        return invalid(err, "it does not start with " HBASE_SCHEME);
    struct slice options = slice_of(text + strlen(HBASE_SCHEME));
    struct slice database = take_until(&options, '?');
    TRY(parse_seeds(take_until(&database, '/'), arena, location, err));
    TRY_ALLOC(location->database = arena_text(arena, database), err);
    while (options.size > 0) {
        struct slice value = take_until(&options, '&');
        struct slice name = take_until(&value, '=');
        TRY(parse_option(name, value, arena, location, err));
    }
    if (location->key_file != NULL && location->certificate_file == NULL)
        return invalid(err, "sslkey needs sslcert");
    return STATUS_OK;
}
