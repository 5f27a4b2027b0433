/* Databases, connections and their errors. */
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "api/handles.h"
#include "exec/coprocessor/registry.h"
#include "exec/session/cluster.h"

/* For the calls that have no connection to keep their error in. */
static _Thread_local struct error thread_error;

static const struct error no_error = {SQLSTATE_SUCCESS};

const char *bennu_version(void)
{
    return BENNU_VERSION_TEXT;
}

int api_misuse(bennu_conn *conn, const char *format, ...)
{
    char message[sizeof thread_error.message];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    error_set(conn != NULL ? &conn->err : &thread_error, SQLSTATE_WRONG_STATE, "%s", message);
    if (conn != NULL)
        conn->failed = true;
    return BENNU_MISUSE;
}

/* ---- Databases ---- */

static enum status remove_file(void *fs, const char *name, struct error *err)
{
    return fs_remove((struct fs *)fs, name, err);
}

static void free_db(bennu_db *db)
{
    struct error ignored;
    if (db->temporary_path != NULL &&
        (db->own_fs == NULL || fs_list(db->own_fs, remove_file, db->own_fs, &ignored) == STATUS_OK))
        rmdir(db->temporary_path);
    fs_free(db->own_fs);
    free(db->temporary_path);
    free(db);
}

static const char *scratch_directory(void)
{
    const char *path = secure_getenv("TMPDIR");
    return path != NULL && path[0] != '\0' ? path : "/tmp";
}

static enum status make_temporary_directory(bennu_db *db, struct error *err)
{
    struct buffer path = {0};
    buffer_printf(&path, "%s/bennu-XXXXXX", scratch_directory());
    enum status status = buffer_check(&path, err);
    if (status == STATUS_OK && mkdtemp(path.data) == NULL)
        status = error_system(err, errno, "could not make a directory like \"%s\"", path.data);
    if (status == STATUS_OK)
        db->temporary_path = path.data;
    else
        buffer_free(&path);
    return status;
}

static enum status note_file(void *found, const char *name, struct error *err)
{
    (void)name;
    (void)err;
    *(bool *)found = true;
    return STATUS_OK;
}

static enum status open_directory(bennu_db *db, const char *location, const bennu_options *options,
                                  struct error *err)
{
    if (options->temporary) {
        TRY(make_temporary_directory(db, err));
        location = db->temporary_path;
    }
    /* A slash too few must not send a cluster's rows to a new directory. */
    if (strstr(location, "://") != NULL || slice_starts_with(slice_of(location), SLICE("hbase:")))
        return error_set(err, SQLSTATE_UNSUPPORTED,
                         "cannot open \"%s\": a location must be a directory, or hbase://host:port",
                         location);
    bool may_create = !options->must_exist && !options->read_only;
    bool has_files = false;
    TRY(fs_open_directory(location, may_create, &db->own_fs, err));
    if (!may_create)
        TRY(fs_list(db->own_fs, note_file, &has_files, err));
    if (!may_create && !has_files)
        return error_set(err, SQLSTATE_UNDEFINED_DATABASE, "there is no database in \"%s\"",
                         location);
    return STATUS_OK;
}

static bool is_cluster(const char *location)
{
    return location != NULL && slice_starts_with(slice_of(location), SLICE("hbase://"));
}

static bennu_db *new_db(void)
{
    bennu_db *db = calloc(1, sizeof *db);
    if (db == NULL)
        error_out_of_memory(&thread_error);
    return db;
}

static int finish_open(bennu_db *opened, const struct database_options *options, bennu_db **db)
{
    if (options == NULL || database_open(options, &opened->database, &thread_error) != STATUS_OK) {
        free_db(opened);
        return BENNU_ERROR;
    }
    *db = opened;
    return BENNU_OK;
}

int api_open(const struct database_options *options, bennu_db **db)
{
    bennu_db *opened = new_db();
    *db = NULL;
    return opened != NULL ? finish_open(opened, options, db) : BENNU_ERROR;
}

static bool is_allowed(enum setting_id id, uint64_t value)
{
    const struct quantity *range = &settings_table[id].quantity;
    return value == 0 || (value >= (uint64_t)range->min && value <= (uint64_t)range->max);
}

int bennu_open_with(const char *location, const bennu_options *options, bennu_db **db)
{
    static const bennu_options defaults;
    if (options == NULL)
        options = &defaults;
    if (db == NULL)
        return api_misuse(NULL, "bennu_open: db is NULL");
    *db = NULL;
    if (options->temporary ? location != NULL : location == NULL || location[0] == '\0')
        return api_misuse(NULL, "bennu_open: give a location or ask for a temporary database");
    if (!is_allowed(SETTING_MEMORY_LIMIT, options->memory_limit))
        return api_misuse(NULL, "bennu_open: memory_limit must be at least 4 MB");
    if (!is_allowed(SETTING_THREADS, (uint64_t)options->threads))
        return api_misuse(NULL, "bennu_open: threads must be from 1 to %d", POOL_THREADS_MAX);

    bennu_db *opened = new_db();
    if (opened == NULL)
        return BENNU_ERROR;
    const char *cluster = is_cluster(location) ? location : NULL;
    if ((cluster != NULL
             ? fs_open_directory(scratch_directory(), false, &opened->own_fs, &thread_error)
             : open_directory(opened, location, options, &thread_error)) != STATUS_OK)
        return finish_open(opened, NULL, db);
    struct database_options database_options = {.cluster = cluster,
                                                .fs = opened->own_fs,
                                                .memory_limit = options->memory_limit,
                                                .threads = (unsigned)options->threads,
                                                .read_only = options->read_only != 0,
                                                .must_exist = options->must_exist != 0,
                                                .coprocessor_directory =
                                                    options->coprocessor_directory};
    if (options->coprocessor_directory == NULL)
        database_options.coprocessor_directory = secure_getenv("BENNU_COPROCESSOR_DIR");
    return finish_open(opened, &database_options, db);
}

int bennu_open(const char *location, bennu_db **db)
{
    return bennu_open_with(location, NULL, db);
}

int bennu_close(bennu_db *db)
{
    if (db == NULL)
        return BENNU_OK;
    if (atomic_load(&db->connections) > 0)
        return api_misuse(NULL, "bennu_close: a connection or a statement is still open");
    enum status status = database_close(db->database, &thread_error);
    free_db(db);
    return status == STATUS_OK ? BENNU_OK : BENNU_ERROR;
}

void bennu_expect_close(bennu_db *db)
{
    if (db != NULL)
        db->database->budget.ends_soon = true;
}

int bennu_register_coprocessor(bennu_db *db, const struct bennu_coprocessor *coprocessor)
{
    if (db == NULL || coprocessor == NULL)
        return api_misuse(NULL, "bennu_register_coprocessor: an argument is NULL");
    return registry_add(db->database->registry, coprocessor, &thread_error) == STATUS_OK
               ? BENNU_OK
               : BENNU_ERROR;
}

/* ---- Connections ---- */

static enum status open_connection(bennu_db *db, const bennu_client *client, bennu_conn **conn,
                                   struct error *err)
{
    bennu_conn *opened;
    TRY(cluster_refresh_database(db->database, err)); /* For what ALTER SYSTEM has set. */
    TRY_ALLOC(opened = calloc(1, sizeof *opened), err);
    if (session_open(db->database, &opened->session, err) != STATUS_OK) {
        free(opened);
        return STATUS_ERROR;
    }
    struct presence *presence = &opened->session->presence;
    error_print(presence->address, sizeof presence->address, "%s",
                client->address != NULL ? client->address : "");
    presence->terminate = client->terminate;
    presence->context = client->context;
    if (session_log_in(opened->session, client->role, err) != STATUS_OK) {
        session_close(opened->session);
        free(opened);
        return STATUS_ERROR;
    }
    opened->db = db;
    /* Nothing in a temporary database outlives a crash, so waiting for the disk buys nothing. */
    if (db->temporary_path != NULL)
        opened->session->settings.numbers[SETTING_SYNCHRONOUS_COMMIT] = false;
    atomic_fetch_add(&db->connections, 1);
    *conn = opened;
    return STATUS_OK;
}

int bennu_connect(bennu_db *db, bennu_conn **conn)
{
    return bennu_connect_client(db, &(bennu_client){0}, conn);
}

int bennu_connect_client(bennu_db *db, const bennu_client *client, bennu_conn **conn)
{
    if (conn != NULL)
        *conn = NULL;
    if (db == NULL || client == NULL || conn == NULL)
        return api_misuse(NULL, "bennu_connect: an argument is NULL");
    return open_connection(db, client, conn, &thread_error) == STATUS_OK ? BENNU_OK : BENNU_ERROR;
}

void bennu_disconnect(bennu_conn *conn)
{
    if (conn == NULL)
        return;
    for (bennu_stmt *stmt = conn->statements; stmt != NULL; stmt = stmt->next) {
        statement_free(stmt->statement);
        stmt->statement = NULL;
        stmt->row = NULL;
    }
    session_close(conn->session);
    conn->session = NULL;
    if (conn->statements == NULL) {
        atomic_fetch_sub(&conn->db->connections, 1);
        buffer_free(&conn->text);
        free(conn);
    }
}

static struct session *session_or_null(const bennu_conn *conn)
{
    return conn != NULL ? conn->session : NULL;
}

void bennu_interrupt(bennu_conn *conn)
{
    if (session_or_null(conn) != NULL)
        atomic_store(&conn->session->cancel.requested, true);
}

int bennu_transaction_state(const bennu_conn *conn)
{
    if (session_or_null(conn) == NULL || conn->session->transaction.state < TRANSACTION_BLOCK)
        return BENNU_IDLE;
    return conn->session->transaction.state == TRANSACTION_BLOCK ? BENNU_IN_TRANSACTION
                                                                 : BENNU_IN_FAILED_TRANSACTION;
}

int bennu_has_transactions(const bennu_conn *conn)
{
    return session_or_null(conn) != NULL &&
           store_abilities(conn->session->database->store)->transactions;
}

int64_t bennu_changes(const bennu_conn *conn)
{
    return conn != NULL ? conn->changes : 0;
}

void bennu_set_log(bennu_conn *conn, bennu_log_fn *log, void *context)
{
    if (session_or_null(conn) == NULL)
        return;
    conn->session->callbacks.log = log;
    conn->session->callbacks.log_context = context;
}

void bennu_set_wait(bennu_conn *conn, bennu_wait_fn *wait, void *context)
{
    if (session_or_null(conn) == NULL)
        return;
    conn->session->cancel.before_wait = wait;
    conn->session->cancel.wait_context = context;
}

void bennu_set_progress(bennu_conn *conn, bennu_progress_fn *progress, void *context)
{
    if (session_or_null(conn) == NULL)
        return;
    conn->session->callbacks.progress = progress;
    conn->session->callbacks.progress_context = context;
}

void bennu_set_copy(bennu_conn *conn, bennu_read_fn *read, bennu_write_fn *write, void *context)
{
    if (session_or_null(conn) == NULL)
        return;
    conn->session->callbacks.copy_read = read;
    conn->session->callbacks.copy_write = write;
    conn->session->callbacks.copy_context = context;
}

/* ---- Errors ---- */

static const struct error *last_error(const bennu_conn *conn)
{
    if (conn == NULL)
        return thread_error.sqlstate[0] != '\0' ? &thread_error : &no_error;
    return conn->failed ? &conn->err : &no_error;
}

const char *bennu_errmsg(const bennu_conn *conn)
{
    return last_error(conn)->message;
}

const char *bennu_sqlstate(const bennu_conn *conn)
{
    return last_error(conn)->sqlstate;
}

const char *bennu_error_detail(const bennu_conn *conn)
{
    return last_error(conn)->detail;
}

const char *bennu_error_hint(const bennu_conn *conn)
{
    return last_error(conn)->hint;
}

const char *bennu_error_context(const bennu_conn *conn)
{
    return last_error(conn)->context;
}

size_t bennu_error_position(const bennu_conn *conn)
{
    return last_error(conn)->position;
}
