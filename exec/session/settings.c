#include "exec/session/settings.h"

#include <strings.h>

#include "base/budget.h"
#include "base/pool.h"
#include "sql/spelling.h"

#define CHOICES(...) .choices = ((const char *const[]){__VA_ARGS__, NULL})
#define ISOLATION_CHOICES CHOICES("read committed", "repeatable read", "read uncommitted")
#define MEGABYTE (INT64_C(1) << 20)
#define TERABYTE (INT64_C(1) << 40)
#define TIMEOUT .quantity = {UNIT_MILLISECONDS, 0, INT32_MAX}

/* PostgreSQL's clients and dumps read and set these. */
#define FIXED(name, description, value, ...)                                               \
    {                                                                                      \
        name, SCOPE_FIXED, VALUE_CHOICE, value, description, CHOICES(value, ##__VA_ARGS__) \
    }

const struct setting settings_table[] = {
    [SETTING_SEARCH_PATH] = {"search_path", SCOPE_SESSION, VALUE_TEXT, "\"$user\", public",
                             "The schemas in which unqualified names are looked up."},
    [SETTING_TIME_ZONE] = {"TimeZone", SCOPE_SESSION, VALUE_TEXT, "UTC",
                           "The zone in which TIMESTAMPTZ values are read and shown."},
    [SETTING_APPLICATION_NAME] = {"application_name", SCOPE_SESSION, VALUE_TEXT, "",
                                  "A label for the session."},
    [SETTING_MEMORY_LIMIT] = {"memory_limit", SCOPE_DATABASE, VALUE_QUANTITY, NULL,
                              "Memory for memtables, cache and queries together. The default is "
                              "half of the machine's or the container's.",
                              .quantity = {UNIT_BYTES, 4 * MEGABYTE, 1024 * TERABYTE}},
    [SETTING_CACHE_SHARE] = {"cache_share", SCOPE_DATABASE, VALUE_QUANTITY, "12",
                             "The percentage of memory_limit that the page cache always keeps. It "
                             "also takes whatever writes and queries are not using.",
                             .quantity = {UNIT_NONE, 1, 75}},
    [SETTING_THREADS] = {"threads", SCOPE_DATABASE, VALUE_QUANTITY, NULL,
                         "Threads that one statement may use. The default is the number of cores.",
                         .quantity = {UNIT_NONE, 1, POOL_THREADS_MAX}},
    [SETTING_FLUSH_SIZE] = {"flush_size", SCOPE_DATABASE, VALUE_QUANTITY, "auto",
                            "The size at which a region's memtable is written to a file.",
                            .quantity = {UNIT_BYTES, 16 << 10, 4096 * MEGABYTE}, .automatic = true},
    [SETTING_REGION_SIZE] = {"region_size", SCOPE_DATABASE, VALUE_QUANTITY, "auto",
                             "The size above which a region splits.",
                             .quantity = {UNIT_BYTES, 64 << 10, TERABYTE}, .automatic = true},
    [SETTING_COMPACTION_THRESHOLD] = {"compaction_threshold", SCOPE_DATABASE, VALUE_QUANTITY,
                                      "auto", "How many runs of like size are merged into one.",
                                      .quantity = {UNIT_NONE, 2, 64}, .automatic = true},
    [SETTING_BULK_LOAD_ROWS] = {"bulk_load_rows", SCOPE_SESSION, VALUE_QUANTITY, "131072",
                                "A statement that adds this many rows writes them straight to "
                                "files, and keeps the table's other writers out until it commits.",
                                .quantity = {UNIT_NONE, 1, INT64_MAX}},
    [SETTING_SYNCHRONOUS_COMMIT] =
        {"synchronous_commit", SCOPE_SESSION, VALUE_BOOLEAN, "on",
         "Whether COMMIT waits for the disk. If off, power loss can undo "
         "the last commits, but never part of one."},
    [SETTING_STATEMENT_TIMEOUT] = {"statement_timeout", SCOPE_SESSION, VALUE_QUANTITY, "0",
                                   "How long a statement may run; 0 for no limit.", TIMEOUT},
    [SETTING_LOCK_TIMEOUT] = {"lock_timeout", SCOPE_SESSION, VALUE_QUANTITY, "0",
                              "How long a statement may wait for a lock; 0 for no limit.", TIMEOUT},
    [SETTING_DEFAULT_ISOLATION] = {"default_transaction_isolation", SCOPE_SESSION, VALUE_CHOICE,
                                   "read committed", "The isolation level of new transactions.",
                                   ISOLATION_CHOICES},
    [SETTING_DEFAULT_READ_ONLY] = {"default_transaction_read_only", SCOPE_SESSION, VALUE_BOOLEAN,
                                   "off", "Whether new transactions refuse writes."},
    [SETTING_ISOLATION] = {"transaction_isolation", SCOPE_TRANSACTION, VALUE_CHOICE,
                           "read committed", "This transaction's isolation level.",
                           ISOLATION_CHOICES},
    [SETTING_READ_ONLY] = {"transaction_read_only", SCOPE_TRANSACTION, VALUE_BOOLEAN, "off",
                           "Whether this transaction refuses writes."},
    [SETTING_CLIENT_MIN_MESSAGES] = {"client_min_messages", SCOPE_SESSION, VALUE_CHOICE, "notice",
                                     "The least severe message that is passed on.",
                                     CHOICES("debug", "log", "notice", "warning", "error")},
    [SETTING_PLAIN_PLANS] = {"plain_plans", SCOPE_SESSION, VALUE_BOOLEAN, "off",
                             "Plans without key ranges, indexes or rewrites: slow, and a second "
                             "opinion on any answer."},
    [SETTING_PUSHDOWN] =
        {"pushdown", SCOPE_SESSION, VALUE_BOOLEAN, "on",
         "Whether HBase's region servers filter and aggregate. If off, the client does."},
    [SETTING_PAGED_SCANS] = {"paged_scans", SCOPE_SESSION, VALUE_BOOLEAN, "off",
                             "Has the embedded engine run scans as region servers do, in pages: "
                             "slow, and only a check."},
    [SETTING_EXTRA_FLOAT_DIGITS] = {"extra_float_digits", SCOPE_SESSION, VALUE_QUANTITY, "1",
                                    "All its values print floats exactly and as short as can be.",
                                    .quantity = {UNIT_NONE, 1, 3}},
    [SETTING_CHECK_FUNCTION_BODIES] = {"check_function_bodies", SCOPE_SESSION, VALUE_BOOLEAN, "on",
                                       "Set by pg_dump. There are no SQL functions to check."},
    [SETTING_ROW_SECURITY] = {"row_security", SCOPE_SESSION, VALUE_BOOLEAN, "on",
                              "Set by pg_dump. There are no row policies to apply."},
    [SETTING_IS_SUPERUSER] = {"is_superuser", SCOPE_FIXED, VALUE_BOOLEAN, "off",
                              "Whether the session's role may do anything."},
    FIXED("bytea_output", "The text form of BYTEA.", "hex"),
    FIXED("client_encoding", "The encoding of SQL and results.", "UTF8", "UTF-8", "UNICODE"),
    FIXED("DateStyle", "The text form of dates.", "ISO, MDY", "ISO", "ISO,MDY"),
    FIXED("default_table_access_method", "Set by pg_dump. There is one kind of table.", "heap"),
    FIXED("default_tablespace", "Set by pg_dump. There are no tablespaces.", ""),
    FIXED("idle_in_transaction_session_timeout", "Idle transactions are not ended.", "0"),
    FIXED("integer_datetimes", "Times are whole microseconds.", "on"),
    FIXED("IntervalStyle", "The text form of intervals.", "postgres"),
    FIXED("max_identifier_length", "The bytes at which names are cut.", "63"),
    FIXED("server_encoding", "The encoding of stored text.", "UTF8"),
    FIXED("server_version", "The PostgreSQL version whose SQL is followed.", "18.0"),
    FIXED("server_version_num", "The same, as a number.", "180000"),
    FIXED("standard_conforming_strings", "Backslashes in '...' are plain.", "on", "true"),
    FIXED("transaction_timeout", "Transactions have no time limit.", "0"),
    FIXED("xmloption", "Set by pg_dump. There is no XML type.", "content"),
};

const size_t settings_count = COUNT_OF(settings_table);

void settings_init(struct settings *settings)
{
    *settings = (struct settings){0};
    settings->numbers[SETTING_MEMORY_LIMIT] = (int64_t)budget_default_limit();
    settings->numbers[SETTING_THREADS] = pool_default_threads();
    for (const struct setting *setting = settings_table; setting_id(setting) < SETTING_COUNT;
         setting++) {
        struct error err;
        if (setting->initial != NULL &&
            settings_assign(settings, setting, setting->initial, &err) != STATUS_OK)
            assert(!"an initial value is invalid");
    }
}

enum status setting_find(struct slice name, const struct setting **setting, struct error *err)
{
    for (size_t i = 0; i < settings_count; i++) {
        *setting = &settings_table[i];
        if (strlen((*setting)->name) == name.size &&
            strncasecmp((*setting)->name, name.data, name.size) == 0)
            return STATUS_OK;
    }
    char wanted[SETTING_TEXT_SIZE];
    error_print(wanted, sizeof wanted, "%.*s", SLICE_ARGS(name));
    struct spelling spelling = {.wanted = wanted};
    for (size_t i = 0; i < settings_count; i++)
        spelling_offer(&spelling, settings_table[i].name);
    error_set(err, SQLSTATE_UNDEFINED_OBJECT, "unrecognized configuration parameter \"%s\"",
              wanted);
    return spelling.best != NULL ? error_hint(err, "Did you mean \"%s\"?", spelling.best)
                                 : error_hint(err, "system.settings lists the parameters.");
}

static enum status parse_choice(const struct setting *setting, const char *text, int64_t *number,
                                struct error *err)
{
    if (choice_parse(setting->name, text, setting->choices, number, err) == STATUS_OK)
        return STATUS_OK;
    if (setting->scope == SCOPE_FIXED)
        return error_set(err, SQLSTATE_UNSUPPORTED, "parameter \"%s\" can only be \"%s\"",
                         setting->name, setting->initial);
    if (strcasecmp(text, "serializable") != 0)
        return STATUS_ERROR;
    error_set(err, SQLSTATE_UNSUPPORTED, "SERIALIZABLE isolation is not supported");
    return error_hint(err, "Use REPEATABLE READ, with SELECT ... FOR UPDATE on the rows that a "
                           "decision rests on.");
}

enum status setting_parse(const struct setting *setting, const char *text, int64_t *number,
                          struct error *err)
{
    if (setting->kind == VALUE_CHOICE)
        return parse_choice(setting, text, number, err);
    if (setting->kind == VALUE_BOOLEAN) {
        bool on;
        TRY(boolean_parse(setting->name, text, &on, err));
        *number = on;
        return STATUS_OK;
    }
    if (!setting->automatic || strcasecmp(text, "auto") != 0)
        return quantity_parse(setting->name, text, setting->quantity, number, err);
    *number = 0;
    return STATUS_OK;
}

enum status settings_assign(struct settings *settings, const struct setting *setting,
                            const char *text, struct error *err)
{
    enum setting_id id = setting_id(setting);
    if (setting->kind != VALUE_TEXT) {
        int64_t number;
        TRY(setting_parse(setting, text, &number, err));
        if (id < SETTING_COUNT)
            settings->numbers[id] = number;
        return STATUS_OK;
    }
    if (strlen(text) >= SETTING_TEXT_SIZE)
        return error_set(err, SQLSTATE_LIMIT_EXCEEDED,
                         "the value of parameter \"%s\" is longer than the limit of %d bytes",
                         setting->name, SETTING_TEXT_SIZE - 1);
    memmove(settings->texts[id], text, strlen(text) + 1);
    return STATUS_OK;
}

void settings_copy(struct settings *to, const struct settings *from, const struct setting *setting)
{
    enum setting_id id = setting_id(setting);
    if (id < SETTING_TEXT_COUNT)
        memmove(to->texts[id], from->texts[id], SETTING_TEXT_SIZE);
    else if (id < SETTING_COUNT)
        to->numbers[id] = from->numbers[id];
    if (id == SETTING_TIME_ZONE)
        to->time_zone = from->time_zone;
}

void setting_format_number(struct buffer *out, const struct setting *setting, int64_t number)
{
    if (setting->kind == VALUE_CHOICE)
        buffer_append_text(out, setting->choices[number]);
    else if (setting->kind == VALUE_BOOLEAN)
        buffer_append_text(out, number != 0 ? "on" : "off");
    else if (setting->automatic && number == 0)
        buffer_append_text(out, "auto");
    else
        quantity_format(out, setting->quantity.unit, number);
}

void settings_format(struct buffer *out, const struct settings *settings,
                     const struct setting *setting)
{
    enum setting_id id = setting_id(setting);
    if (id < SETTING_TEXT_COUNT)
        buffer_append_text(out, settings->texts[id]);
    else
        setting_format_number(out, setting, id < SETTING_COUNT ? settings->numbers[id] : 0);
}
