/* What SET, SHOW and ALTER SYSTEM work on. */
#pragma once

#include "exec/option.h"

/* Those whose value is text come first. */
enum setting_id {
    SETTING_SEARCH_PATH,
    SETTING_TIME_ZONE,
    SETTING_APPLICATION_NAME,
    SETTING_TEXT_COUNT,
    SETTING_MEMORY_LIMIT = SETTING_TEXT_COUNT,
    SETTING_CACHE_SHARE,
    SETTING_THREADS,
    SETTING_FLUSH_SIZE,
    SETTING_REGION_SIZE,
    SETTING_COMPACTION_THRESHOLD,
    SETTING_BULK_LOAD_ROWS,
    SETTING_SYNCHRONOUS_COMMIT,
    SETTING_STATEMENT_TIMEOUT,
    SETTING_LOCK_TIMEOUT,
    SETTING_DEFAULT_ISOLATION,
    SETTING_DEFAULT_READ_ONLY,
    SETTING_ISOLATION,
    SETTING_READ_ONLY,
    SETTING_CLIENT_MIN_MESSAGES,
    SETTING_PLAIN_PLANS,
    SETTING_PUSHDOWN,
    SETTING_PAGED_SCANS,
    SETTING_EXTRA_FLOAT_DIGITS,
    SETTING_CHECK_FUNCTION_BODIES,
    SETTING_ROW_SECURITY,
    SETTING_IS_SUPERUSER,
    SETTING_COUNT, /* The rest have one value, and so need no room. */
};

enum isolation { ISOLATION_READ_COMMITTED, ISOLATION_REPEATABLE_READ, ISOLATION_READ_UNCOMMITTED };
enum severity { SEVERITY_DEBUG, SEVERITY_LOG, SEVERITY_NOTICE, SEVERITY_WARNING, SEVERITY_ERROR };

enum setting_scope {
    SCOPE_SESSION,
    SCOPE_TRANSACTION, /* Starts from a default with each transaction. */
    SCOPE_DATABASE,    /* One value for all sessions, which a rollback does not restore. */
    SCOPE_FIXED,
};

struct setting {
    const char *name;
    enum setting_scope scope;
    enum { VALUE_TEXT, VALUE_BOOLEAN, VALUE_QUANTITY, VALUE_CHOICE } kind;
    const char *initial; /* NULL if it depends on the machine. */
    const char *description;
    struct quantity quantity;
    /* Ended by NULL. For a fixed setting, the spellings of its value that SET accepts. */
    const char *const *choices;
    bool automatic; /* 0 is allowed too, is spelled "auto", and lets the store choose. */
};

extern const struct setting settings_table[];
extern const size_t settings_count;

#define SETTING_TEXT_SIZE 256

/* Plain data, so that a transaction can keep a copy to go back to. */
struct settings {
    char texts[SETTING_TEXT_COUNT][SETTING_TEXT_SIZE];
    int64_t numbers[SETTING_COUNT];
    const struct time_zone *time_zone;
};

static inline enum setting_id setting_id(const struct setting *setting)
{
    return (enum setting_id)(setting - settings_table);
}

void settings_init(struct settings *settings);
/* In any letter case. Fails with 42704. */
MUST_USE enum status setting_find(struct slice name, const struct setting **setting,
                                  struct error *err);
/* Reads a value that is not text. */
MUST_USE enum status setting_parse(const struct setting *setting, const char *text, int64_t *number,
                                   struct error *err);
void setting_format_number(struct buffer *out, const struct setting *setting, int64_t number);

/* Leaves `settings` as it was on failure. The caller opens a time zone. */
MUST_USE enum status settings_assign(struct settings *settings, const struct setting *setting,
                                     const char *text, struct error *err);
void settings_copy(struct settings *to, const struct settings *from, const struct setting *setting);
void settings_format(struct buffer *out, const struct settings *settings,
                     const struct setting *setting);
