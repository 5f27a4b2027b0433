#include "exec/coprocessor/change.h"

static bool is_shown(const struct column *column)
{
    return column->source != COLUMN_ROW_ID;
}

static enum status export_row(struct invocation *invocation, const struct table *table,
                              const struct value *row, bennu_value **exported)
{
    *exported = NULL;
    if (row == NULL)
        return STATUS_OK;
    TRY_NEW(*exported, invocation->arena, table->column_count, invocation->err);
    for (uint32_t i = 0, shown = 0; i < table->column_count; i++)
        if (is_shown(&table->columns[i]))
            TRY(invocation_export(invocation, table->columns[i].type, &row[i],
                                  &(*exported)[shown++]));
    return STATUS_OK;
}

enum status change_export(struct invocation *invocation, const struct table *table,
                          const struct value *old_row, const struct value *new_row,
                          bennu_change *change)
{
    const char **names;
    bennu_value *before;
    TRY_NEW(names, invocation->arena, table->column_count, invocation->err);
    *change = (bennu_change){table->schema_name, table->name, .column_names = names};
    for (uint32_t i = 0; i < table->column_count; i++)
        if (is_shown(&table->columns[i]))
            names[change->column_count++] = table->columns[i].name;
    TRY(export_row(invocation, table, old_row, &before));
    change->old_row = before;
    return export_row(invocation, table, new_row, &change->new_row);
}
