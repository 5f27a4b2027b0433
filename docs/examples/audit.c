/*
 * An observer that records each change of a table in an audit table, in the same commit.
 *
 *     cc -shared -fPIC audit.c $(pkg-config --cflags bennu) -o "$BENNU_COPROCESSOR_DIR/audit.so"
 *
 *     CREATE TABLE audit_log (id BIGSERIAL PRIMARY KEY, at TIMESTAMPTZ DEFAULT now(),
 *                             table_name TEXT, action TEXT, column_name TEXT, old TEXT, new TEXT);
 *     ALTER TABLE accounts ADD COPROCESSOR audit LIBRARY='audit';
 */
#include <bennu_coprocessor.h>
#include <string.h>

static bennu_value text(const char *string)
{
    return (bennu_value){.kind = BENNU_KIND_TEXT, .bytes = string, .size = strlen(string)};
}

static int differ(const bennu_value *a, const bennu_value *b)
{
    return a->kind != b->kind || a->integer != b->integer || a->real != b->real ||
           a->size != b->size || (a->size > 0 && memcmp(a->bytes, b->bytes, a->size) != 0);
}

/* One audit row for each column that changes, and always one for the first, to tell the row by. */
static int record(bennu_call *call, bennu_change *change)
{
    static const bennu_value none = {.kind = BENNU_KIND_NULL};
    const char *action = change->old_row == NULL   ? "insert"
                         : change->new_row == NULL ? "delete"
                                                   : "update";
    for (int i = 0; i < change->column_count; i++) {
        const bennu_value *old = change->old_row != NULL ? &change->old_row[i] : &none;
        const bennu_value *new = change->new_row != NULL ? &change->new_row[i] : &none;
        const bennu_value values[] = {text(change->table), text(action),
                                      text(change->column_names[i]), *old, *new};
        if ((i == 0 || differ(old, new)) &&
            call->write(call,
                        "INSERT INTO audit_log (table_name, action, column_name, old, new) VALUES "
                        "($1, $2, $3, $4, $5)",
                        values, 5) != 0)
            return 1;
    }
    return 0;
}

const bennu_coprocessor bennu_exported_coprocessor = {
    .version = BENNU_COPROCESSOR_VERSION,
    .name = "audit",
    .observer.before_write = record,
};
