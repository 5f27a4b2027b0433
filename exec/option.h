/* Reads the values of settings and of statements' options. Bad ones fail with 22023. */
#pragma once

#include "base/buffer.h"
#include "sql/parse/statement.h"

enum unit { UNIT_NONE, UNIT_BYTES, UNIT_MILLISECONDS };

struct quantity {
    enum unit unit;
    int64_t min;
    int64_t max;
};

/* Such as "64", "1.5GB" or "250 ms". `name` is for errors. */
MUST_USE enum status quantity_parse(const char *name, const char *text, struct quantity quantity,
                                    int64_t *value, struct error *err);
/* In the largest unit that keeps it whole. */
void quantity_format(struct buffer *out, enum unit unit, int64_t value);

/* The position of `text`, in any letter case, among `choices`, which end with NULL. */
MUST_USE enum status choice_parse(const char *name, const char *text, const char *const *choices,
                                  int64_t *value, struct error *err);
MUST_USE enum status boolean_parse(const char *name, const char *text, bool *value,
                                   struct error *err);

/* In any letter case. */
bool option_is(const struct syntax_option *option, const char *name);
/* The last option of that name, or NULL. */
const struct syntax_option *option_find(const syntax_option_list *options, const char *name);
/* Refuses the first option whose name is not among `known`, which end with NULL. */
MUST_USE enum status options_check(const syntax_option_list *options, const char *const *known,
                                   struct error *err);

/* A bare option is true. */
MUST_USE enum status option_boolean(const struct syntax_option *option, bool *value,
                                    struct error *err);
MUST_USE enum status option_text(const struct syntax_option *option, const char **value,
                                 struct error *err);
MUST_USE enum status option_quantity(const struct syntax_option *option, struct quantity quantity,
                                     int64_t *value, struct error *err);
MUST_USE enum status option_choice(const struct syntax_option *option, const char *const *choices,
                                   int64_t *value, struct error *err);
