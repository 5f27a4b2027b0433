/* FLUSH, COMPACT, ANALYZE, VACUUM, CHECK TABLE and BACKUP. */
#include <inttypes.h>

#include "exec/commands/command.h"
#include "exec/ddl/ddl.h"
#include "exec/session/background.h"
#include "exec/session/cluster.h"
#include "exec/session/names.h"
#include "index/build.h"
#include "planner/planner.h"

typedef enum status table_task(struct statement *statement, const struct table *table,
                               struct error *err);
typedef enum status space_task(struct store_session *session, uint32_t space, struct error *err);

/* The one task that a mapped table allows. */
static table_task analyze_table;

/* The tables that the statement names, or all if it names none. */
static enum status for_tables(struct statement *statement, table_task *task, struct error *err)
{
    const syntax_name_list *names = &statement->syntax->names;
    for (size_t i = 0; i < names->count; i++) {
        struct catalog_entry entry;
        TRY(ddl_find(statement, &names->items[i], SYNTAX_OBJECT_TABLE, false, &entry, err));
        TRY(access_check(statement->session, entry.object, PRIVILEGE_MAINTAIN, err));
        if (task != analyze_table || ddl_kind(entry) != SYNTAX_OBJECT_VIEW ||
            entry.object->table.mapped_table == NULL)
            TRY(ddl_check_kind(entry, SYNTAX_OBJECT_TABLE, err));
        TRY(task(statement, &entry.object->table, err));
    }
    if (names->count > 0)
        return STATUS_OK;
    const struct catalog *catalog;
    TRY(ddl_hold_catalog(statement, &catalog, err));
    for (size_t i = 0; i < catalog_count(catalog); i++) {
        const struct object *object = catalog_at(catalog, i);
        if (object->kind == OBJECT_TABLE && table_is_own(&object->table) &&
            names_can_see(statement->session, object) &&
            access_allows(statement->session, object, PRIVILEGE_MAINTAIN))
            TRY(task(statement, &object->table, err));
    }
    return STATUS_OK;
}

/* Passes over spaces that are not committed yet, or that another session has just dropped. */
static enum status for_spaces(struct statement *statement, const struct table *table,
                              space_task *task, struct error *err)
{
    for (uint32_t i = 0; i <= table->index_count; i++) {
        uint32_t space = (i == 0 ? &table->keyspace : &table->indexes[i - 1].keyspace)->space;
        if (task(statement->session->store, space, err) != STATUS_OK &&
            !error_is(err, SQLSTATE_UNDEFINED_TABLE))
            return STATUS_ERROR;
    }
    return STATUS_OK;
}

static enum status flush_table(struct statement *statement, const struct table *table,
                               struct error *err)
{
    return for_spaces(statement, table, store_flush, err);
}

enum status command_flush(struct statement *statement, struct error *err)
{
    if (statement->syntax->text != NULL)
        statement->tag = statement->syntax->text;
    return for_tables(statement, flush_table, err);
}

static enum status compact_table(struct statement *statement, const struct table *table,
                                 struct error *err)
{
    if (table->expiry.expr != NULL)
        TRY(background_purge_expired(statement, table->id, err));
    return for_spaces(statement, table, store_compact, err);
}

enum status command_compact(struct statement *statement, struct error *err)
{
    return for_tables(statement, compact_table, err);
}

static enum status analyze_table(struct statement *statement, const struct table *table,
                                 struct error *err)
{
    statistics_forget(statement->execution.statistics, table);
    struct store_view *view;
    TRY(store_view_open(statement->session->store, &view, err));
    enum status status = store_analyze(view, table->keyspace.space, err);
    for (uint32_t i = 0; status == STATUS_OK && i < table->index_count; i++)
        status = store_analyze(view, table->indexes[i].keyspace.space, err);
    store_view_close(view);
    return status;
}

enum status command_analyze(struct statement *statement, struct error *err)
{
    static const char *const known[] = {"verbose", NULL};
    if (statement->syntax->text != NULL)
        statement->tag = statement->syntax->text;
    TRY(options_check(&statement->syntax->options, known, err));
    statement->session->settings_epoch++;
    return for_tables(statement, analyze_table, err);
}

enum status command_vacuum(struct statement *statement, struct error *err)
{
    static const char *const known[] = {"analyze", "freeze", "full", "verbose", NULL};
    TRY(options_check(&statement->syntax->options, known, err));
    TRY(for_tables(statement, analyze_table, err));
    return for_tables(statement, compact_table, err);
}

enum status command_describe_check(struct statement *statement, struct error *err)
{
    static const char *const names[] = {"result"};
    return command_describe_text(statement, names, 1, err);
}

static enum status check_indexes(struct statement *statement, const struct table *table,
                                 struct error *err)
{
    struct buffer *report;
    uint64_t total = 0;
    TRY(command_buffer(statement, &report, err));
    for (uint32_t i = 0; i < table->index_count; i++) {
        struct index_job job = ddl_index_job(statement, table, &table->indexes[i]);
        uint64_t faults = 0;
        if (job.index->state == INDEX_ACTIVE)
            TRY(index_verify(&job, report, &faults, err));
        total += faults;
    }
    if (total == 0)
        return STATUS_OK;
    error_set(err, SQLSTATE_DATA_CORRUPTED,
              "the indexes of table \"%s\" disagree with its rows in %" PRIu64 " entries",
              table->name, total);
    report->size -= report->size > 0;
    error_detail(err, "%s", buffer_text(report));
    return error_hint(err, "REINDEX TABLE rebuilds them.");
}

static enum status check_table(struct statement *statement, const struct table *table,
                               struct error *err)
{
    TRY(access_check(statement->session, object_of_table(table), PRIVILEGE_SELECT, err));
    TRY(for_spaces(statement, table, store_verify, err));
    return check_indexes(statement, table, err);
}

enum status command_check(struct statement *statement, struct error *err)
{
    struct value ok = value_bytes(SLICE("ok"));
    TRY(transaction_open_view(statement->session, &statement->execution.view, err));
    TRY(store_verify(statement->session->store, STORE_ROOT_SPACE, err));
    TRY(for_tables(statement, check_table, err));
    return row_store_add(statement->rows, &ok, err);
}

enum status command_backup(struct statement *statement, struct error *err)
{
    struct fs *target;
    TRY(access_check_superuser(statement->session, "make a backup", err));
    if (statement->session->database->sharing != NULL)
        return cluster_refuse(
            "BACKUP", "The files are the cluster's. Use HBase's snapshots, or bennu dump.", err);
    TRY(fs_open_directory(statement->syntax->text, true, &target, err));
    enum status status = store_backup(statement->session->store, target, err);
    fs_free(target);
    return status;
}
