/*
 * Bennu: PostgreSQL-style SQL over wide-column storage, as a library.
 *
 *     bennu_db *db;  bennu_conn *conn;  bennu_stmt *stmt;
 *     bennu_open("shop", &db);
 *     bennu_connect(db, &conn);
 *     bennu_prepare(conn, "SELECT name FROM users WHERE id = $1", &stmt);
 *     bennu_bind_int64(stmt, 1, 7);
 *     while (bennu_step(stmt) == BENNU_ROW)
 *         puts(bennu_column_text(stmt, 0, NULL));
 *     bennu_finalize(stmt);
 *     bennu_disconnect(conn);
 *     bennu_close(db);
 *
 * A database is shared between threads. A connection, with its statements, is used by one thread
 * at a time. All text is UTF-8. The library never prints, exits or installs a signal handler.
 */
#ifndef BENNU_H
#define BENNU_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#if defined(__GNUC__)
#define BENNU_API __attribute__((visibility("default")))
#else
#define BENNU_API
#endif

typedef struct bennu_db bennu_db;
typedef struct bennu_conn bennu_conn;
typedef struct bennu_stmt bennu_stmt;

/* What functions that return int give, unless their comment says otherwise. */
enum {
    BENNU_OK = 0,
    BENNU_ERROR = 1,  /* bennu_sqlstate() and bennu_errmsg() say what went wrong. */
    BENNU_MISUSE = 2, /* The call broke this header's rules, and did nothing. */
    BENNU_ROW = 100,
    BENNU_DONE = 101
};

/* Types have PostgreSQL's OIDs. Arrays have too, and are bound and read as text. */
enum {
    BENNU_BOOLEAN = 16,
    BENNU_BYTEA = 17,
    BENNU_BIGINT = 20,
    BENNU_SMALLINT = 21,
    BENNU_INTEGER = 23,
    BENNU_TEXT = 25,
    BENNU_JSON = 114,
    BENNU_REAL = 700,
    BENNU_DOUBLE = 701,
    BENNU_CHAR = 1042,
    BENNU_VARCHAR = 1043,
    BENNU_DATE = 1082,
    BENNU_TIME = 1083,
    BENNU_TIMESTAMP = 1114,
    BENNU_TIMESTAMPTZ = 1184,
    BENNU_INTERVAL = 1186,
    BENNU_NUMERIC = 1700,
    BENNU_UUID = 2950,
    BENNU_JSONB = 3802
};

/* Such as "0.1.0". */
BENNU_API const char *bennu_version(void);

/* ---- Databases and connections ---- */

/* Opens the database in a directory or at hbase://host:port[/name], and makes it if absent. */
BENNU_API int bennu_open(const char *location, bennu_db **db);

/* Zero it, and set what should differ from the default. */
typedef struct bennu_options {
    size_t memory_limit; /* In bytes. Default: half of the machine's or the container's. */
    int threads;         /* For one statement. Default: the number of cores. */
    int read_only;       /* Changes no file, and refuses writes (25006). */
    int temporary;       /* A private database that vanishes on close; `location` must be NULL. */
    int must_exist;      /* Fail rather than make a new database. */
    /* The only place that libraries load from. Default: $BENNU_COPROCESSOR_DIR, or else none. */
    const char *coprocessor_directory;
} bennu_options;

BENNU_API int bennu_open_with(const char *location, const bennu_options *options, bennu_db **db);
/* BENNU_MISUSE while a connection is open. Otherwise the handle is gone, even on BENNU_ERROR. */
BENNU_API int bennu_close(bennu_db *db);
/* Says that it will be closed after one more query or so, which then spends no time on caching. */
BENNU_API void bennu_expect_close(bennu_db *db);

BENNU_API int bennu_connect(bennu_db *db, bennu_conn **conn);
/*
 * Rolls back an open transaction. Statements that are still open can only be finalized after
 * this, and keep the database from closing until they are.
 */
BENNU_API void bennu_disconnect(bennu_conn *conn);

/* Stops the running statement with 57014. Safe from any thread and from a signal handler. */
BENNU_API void bennu_interrupt(bennu_conn *conn);

enum { BENNU_IDLE, BENNU_IN_TRANSACTION, BENNU_IN_FAILED_TRANSACTION };
/* One of the three above. */
BENNU_API int bennu_transaction_state(const bennu_conn *conn);
/* 0 on HBase, where each row is atomic but nothing larger, and BEGIN blocks can only read. */
BENNU_API int bennu_has_transactions(const bennu_conn *conn);

/* ---- Statements ---- */

/* Runs one or more statements, discards their rows, and stops at the first error. */
BENNU_API int bennu_exec(bennu_conn *conn, const char *sql);

/* Prepares one statement. Parameters are written $1 or ?, and their types are inferred. */
BENNU_API int bennu_prepare(bennu_conn *conn, const char *sql, bennu_stmt **stmt);
/*
 * Prepares the first statement in `size` bytes of `sql`, and stores in `*used` how many bytes it
 * took, its semicolon included. `*stmt` is NULL if only space and comments were left.
 */
BENNU_API int bennu_prepare_next(bennu_conn *conn, const char *sql, size_t size, bennu_stmt **stmt,
                                 size_t *used);
BENNU_API void bennu_finalize(bennu_stmt *stmt);

BENNU_API int bennu_parameter_count(const bennu_stmt *stmt);
/* The type of parameter `n`, from 1; 0 if there is none. */
BENNU_API int bennu_parameter_type(const bennu_stmt *stmt, int n);

/*
 * These set parameter `n`, from 1, until it is set again. The value is copied, and converted to the
 * parameter's type as an assignment would convert it. Text can stand for any type. Bind before the
 * first bennu_step(), or after bennu_reset(), BENNU_DONE or an error.
 */
BENNU_API int bennu_bind_null(bennu_stmt *stmt, int n);
BENNU_API int bennu_bind_bool(bennu_stmt *stmt, int n, int value);
BENNU_API int bennu_bind_int64(bennu_stmt *stmt, int n, int64_t value);
BENNU_API int bennu_bind_double(bennu_stmt *stmt, int n, double value);
BENNU_API int bennu_bind_text(bennu_stmt *stmt, int n, const char *text, size_t size);
BENNU_API int bennu_bind_blob(bennu_stmt *stmt, int n, const void *bytes, size_t size);
/* `units` / 10^`scale`: 1999 and 2 give 19.99. */
BENNU_API int bennu_bind_decimal(bennu_stmt *stmt, int n, int64_t units, int scale);
/* Days since 1970-01-01. */
BENNU_API int bennu_bind_date(bennu_stmt *stmt, int n, int32_t days);
/* Microseconds since 1970-01-01 00:00, which for a TIMESTAMPTZ is in UTC. */
BENNU_API int bennu_bind_timestamp(bennu_stmt *stmt, int n, int64_t micros);

/*
 * Runs the statement up to its next row: BENNU_ROW, BENNU_DONE or an error. After the last two, the
 * next step runs it anew. A query reads one snapshot, whatever else the connection does meanwhile.
 */
BENNU_API int bennu_step(bennu_stmt *stmt);
/* Ends a run early. Parameters keep their values. */
BENNU_API int bennu_reset(bennu_stmt *stmt);

/* Whether the statement gives rows, even if of no columns. */
BENNU_API int bennu_returns_rows(const bennu_stmt *stmt);
/* After BENNU_DONE: PostgreSQL's tag, such as "INSERT 0 2" or "CREATE TABLE". */
BENNU_API const char *bennu_command_tag(bennu_stmt *stmt);
/* The rows that the connection's last finished statement wrote or copied. */
BENNU_API int64_t bennu_changes(const bennu_conn *conn);

/* ---- Results ---- */

/* Known after prepare. `i` counts from 0; out of range, these give 0 or NULL. */
BENNU_API int bennu_column_count(const bennu_stmt *stmt);
BENNU_API const char *bennu_column_name(const bennu_stmt *stmt, int i);
BENNU_API int bennu_column_type(const bennu_stmt *stmt, int i);
/* The type as SQL, such as "numeric(10,2)". Valid until the next call on the statement. */
BENNU_API const char *bennu_column_type_name(bennu_stmt *stmt, int i);

/*
 * These read the current row, converting as a cast would. NULL gives 0 or a NULL pointer. So does
 * a wrong `i` or a failed conversion, which also sets the connection's error and fails the next
 * bennu_step(). Pointers are valid until the next step or reset. `size` may be NULL.
 */
BENNU_API int bennu_column_is_null(bennu_stmt *stmt, int i);
BENNU_API int bennu_column_bool(bennu_stmt *stmt, int i);
BENNU_API int64_t bennu_column_int64(bennu_stmt *stmt, int i);
BENNU_API double bennu_column_double(bennu_stmt *stmt, int i);
/* Any type, as PostgreSQL prints it, with a NUL after it. */
BENNU_API const char *bennu_column_text(bennu_stmt *stmt, int i, size_t *size);
/* The bytes of a BYTEA or of text, without a copy and so without a NUL. */
BENNU_API const void *bennu_column_blob(bennu_stmt *stmt, int i, size_t *size);
/* The value times 10^`scale`, rounded. */
BENNU_API int64_t bennu_column_decimal(bennu_stmt *stmt, int i, int scale);
BENNU_API int32_t bennu_column_date(bennu_stmt *stmt, int i);
BENNU_API int64_t bennu_column_timestamp(bennu_stmt *stmt, int i);

/* ---- Results in batches, through the Arrow C data interface ---- */

/* The interface's own declarations, under its own guard. */
#ifndef ARROW_C_DATA_INTERFACE
#define ARROW_C_DATA_INTERFACE
#define ARROW_FLAG_DICTIONARY_ORDERED 1
#define ARROW_FLAG_NULLABLE 2
#define ARROW_FLAG_MAP_KEYS_SORTED 4

struct ArrowSchema {
    const char *format;
    const char *name;
    const char *metadata;
    int64_t flags;
    int64_t n_children;
    struct ArrowSchema **children;
    struct ArrowSchema *dictionary;
    void (*release)(struct ArrowSchema *);
    void *private_data;
};

struct ArrowArray {
    int64_t length;
    int64_t null_count;
    int64_t offset;
    int64_t n_buffers;
    int64_t n_children;
    const void **buffers;
    struct ArrowArray **children;
    struct ArrowArray *dictionary;
    void (*release)(struct ArrowArray *);
    void *private_data;
};
#endif

/*
 * A struct with a field for each column. Booleans, integers, floats, NUMERIC(p,s), dates, times,
 * intervals and BYTEA have their Arrow types; all else is text. The caller calls its `release`.
 */
BENNU_API int bennu_arrow_schema(bennu_stmt *stmt, struct ArrowSchema *schema);
/*
 * Steps through up to `max_rows` rows. BENNU_ROW comes with a batch of at least one row, which
 * lives until the caller calls its `release`, even past the database. Otherwise there is no batch.
 */
BENNU_API int bennu_arrow_next(bennu_stmt *stmt, size_t max_rows, struct ArrowArray *batch);

/* ---- Appending: the fast way to write many rows ---- */

enum { BENNU_APPEND_INSERT, BENNU_APPEND_UPSERT };

/*
 * Starts to add rows to `table`, with `mode` saying what a repeated key does. Names are written as
 * in SQL. With a `count` of 0 a row has all the columns that are not generated.
 *
 * For each row, set column n with bennu_bind_*(appender, n, ...) and call bennu_append_row(). The
 * connection can do nothing else until the appender is closed. The rows are one statement: all of
 * them are written or none. A bad row may be reported by a later call than its own.
 */
BENNU_API int bennu_appender_open(bennu_conn *conn, const char *table, const char *const *columns,
                                  int count, int mode, bennu_stmt **appender);
BENNU_API int bennu_append_row(bennu_stmt *appender);
/*
 * Writes the last rows, commits unless BEGIN came first, and frees the appender. To give up
 * instead, call bennu_finalize(), which counts as a failed statement.
 */
BENNU_API int bennu_appender_close(bennu_stmt *appender);

/* ---- Coprocessors: see bennu_coprocessor.h ---- */

struct bennu_coprocessor;

/* Makes its functions callable and its observer attachable. It must outlive the database. */
BENNU_API int bennu_register_coprocessor(bennu_db *db, const struct bennu_coprocessor *coprocessor);

/* ---- Errors ---- */

/*
 * These describe the connection's last failure, until a statement next starts. With NULL, they
 * describe this thread's last failed open, connect, register or close. Without one they give "" or
 * "00000".
 */
BENNU_API const char *bennu_errmsg(const bennu_conn *conn);
BENNU_API const char *bennu_sqlstate(const bennu_conn *conn);
BENNU_API const char *bennu_error_detail(const bennu_conn *conn);
BENNU_API const char *bennu_error_hint(const bennu_conn *conn);
/* Where the work stood, such as "COPY orders, line 12, column amount". */
BENNU_API const char *bennu_error_context(const bennu_conn *conn);
/* The byte of the SQL text that is at fault, from 1; 0 if none is. */
BENNU_API size_t bennu_error_position(const bennu_conn *conn);

/* ---- Callbacks: they run on the connection's thread, and must not use the connection ---- */

/* `severity` is "NOTICE" or "WARNING". */
typedef void bennu_log_fn(void *context, const char *severity, const char *sqlstate,
                          const char *message);
BENNU_API void bennu_set_log(bennu_conn *conn, bennu_log_fn *log, void *context);

/* About ten times a second in a long statement. `unit` is "rows" or "bytes"; `total` may be 0. */
typedef void bennu_progress_fn(void *context, const char *unit, uint64_t done, uint64_t total);
BENNU_API void bennu_set_progress(bennu_conn *conn, bennu_progress_fn *progress, void *context);

/* Before the thread waits for a lock or for a commit's sync, so that a pool can start another. */
typedef void bennu_wait_fn(void *context);
BENNU_API void bennu_set_wait(bennu_conn *conn, bennu_wait_fn *wait, void *context);

/* For COPY FROM STDIN: fills `buffer`, and returns the bytes, 0 at the end or -1 on failure. */
typedef ptrdiff_t bennu_read_fn(void *context, char *buffer, size_t size);
/* For COPY TO STDOUT: returns 0, or -1 on failure. */
typedef int bennu_write_fn(void *context, const char *bytes, size_t size);
BENNU_API void bennu_set_copy(bennu_conn *conn, bennu_read_fn *read, bennu_write_fn *write,
                              void *context);

/* ---- Serving others: what `bennu serve` uses to act for its clients ---- */

typedef struct bennu_client {
    const char *role;                 /* Its privileges apply. NULL is the database's owner. */
    const char *address;              /* For system.sessions; may be NULL. */
    void (*terminate)(void *context); /* Called, from any thread, by pg_terminate_backend(). */
    void *context;
} bennu_client;

/* As bennu_connect(). Checks that the role may log in, but not who is asking. */
BENNU_API int bennu_connect_client(bennu_db *db, const bennu_client *client, bennu_conn **conn);
/* As in system.sessions. Safe from any thread. */
BENNU_API int bennu_connection_id(const bennu_conn *conn);

enum { BENNU_SECRET_SIZE = 256, BENNU_SECRET_ITERATIONS = 4096, BENNU_ACTIVITY_SIZE = 1024 };
/* Fills `secret` with the role's SCRAM-SHA-256 verifier, or with "" if it has none in force. */
BENNU_API int bennu_role_secret(bennu_db *db, const char *role, char *secret);

/* Shows the statement in system.sessions, or with NULL that the connection is idle. */
BENNU_API void bennu_set_activity(bennu_conn *conn, const char *sql, size_t size);
/* Fills BENNU_ACTIVITY_SIZE bytes at most with the start of `sql`, less any password. */
BENNU_API void bennu_redact(const char *sql, size_t size, char *shown);

/* Statements between these two that no BEGIN covers are one transaction, which the second commits.
 */
BENNU_API void bennu_batch_begin(bennu_conn *conn);
BENNU_API int bennu_batch_end(bennu_conn *conn);
/* Does to the transaction what a failed statement does. */
BENNU_API void bennu_fail_transaction(bennu_conn *conn);

/* What SHOW gives, valid until the next such call; NULL if there is no such setting. */
BENNU_API const char *bennu_setting(bennu_conn *conn, const char *name);
/* Changes whenever one of the connection's settings may have. */
BENNU_API uint64_t bennu_settings_version(const bennu_conn *conn);
/* Sets a session's setting, and makes that the value which RESET returns to. */
BENNU_API int bennu_set_default(bennu_conn *conn, const char *name, const char *value);

/* As bennu_prepare_next(), with the types of the first `count` parameters; 0 has one inferred. */
BENNU_API int bennu_prepare_typed(bennu_conn *conn, const char *sql, size_t size, const int *types,
                                  int count, bennu_stmt **stmt, size_t *used);
/* Values in the binary forms of PostgreSQL's protocol, and its number for a column's modifiers. */
BENNU_API int bennu_bind_binary(bennu_stmt *stmt, int n, const void *bytes, size_t size);
BENNU_API const void *bennu_column_binary(bennu_stmt *stmt, int i, size_t *size);
BENNU_API int bennu_column_modifier(const bennu_stmt *stmt, int i);

typedef struct bennu_copy_info {
    int columns;
    int to_stdout;
    char quote; /* Between two of these a line break does not end a row; 0 if there is none. */
} bennu_copy_info;

/* Of a COPY, in its callbacks and once it has run. */
BENNU_API bennu_copy_info bennu_copy_details(const bennu_stmt *stmt);

/* ---- SQL text ---- */

enum {
    BENNU_TOKEN_SPACE,
    BENNU_TOKEN_COMMENT,
    BENNU_TOKEN_WORD, /* A keyword or a name without quotes. */
    BENNU_TOKEN_QUOTED_NAME,
    BENNU_TOKEN_STRING,
    BENNU_TOKEN_NUMBER,
    BENNU_TOKEN_SYMBOL,    /* An operator, punctuation or a parameter. */
    BENNU_TOKEN_UNFINISHED /* A quote or comment that the text does not close. */
};

/* The length of the first token in `size` bytes of `sql`, which is 0 only if `size` is. */
BENNU_API size_t bennu_token(const char *sql, size_t size, int *kind);

#ifdef __cplusplus
}
#endif

#endif
