/*
 * Coprocessors: C code that runs inside Bennu. One may have an observer, which is attached to
 * tables, and functions and aggregates, which SQL can call.
 *
 * A program registers one with bennu_register_coprocessor(). A shared object needs no library to
 * link against; it defines
 *
 *     const bennu_coprocessor bennu_exported_coprocessor = {BENNU_COPROCESSOR_VERSION, "name",
 * ...};
 *
 * Any callback may run on several threads at once, and none may use a connection. One that returns
 * int gives 0 for success, and otherwise what `call->set_error` returns.
 */
#ifndef BENNU_COPROCESSOR_H
#define BENNU_COPROCESSOR_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Changes whenever code that was built against an earlier header would no longer work. */
#define BENNU_COPROCESSOR_VERSION 1

typedef enum bennu_kind {
    BENNU_KIND_NULL,
    BENNU_KIND_INTEGER, /* The integer types, and BOOLEAN as 0 or 1. */
    BENNU_KIND_REAL,    /* REAL and DOUBLE PRECISION. */
    BENNU_KIND_TEXT,    /* Every other type but BYTEA, as SQL prints it. No NUL follows. */
    BENNU_KIND_BLOB
} bennu_kind;

/* One that Bennu gives is valid during the call. One that it is given is converted as if bound. */
typedef struct bennu_value {
    bennu_kind kind;
    int64_t integer;
    double real;
    const char *bytes;
    size_t size;
} bennu_value;

/* What every callback is given first. */
typedef struct bennu_call bennu_call;
struct bennu_call {
    void *data;            /* The coprocessor's own. */
    const char *arguments; /* For an observer, ARGUMENTS='...' of its table; otherwise "". */
    /* Fails the statement. A NULL `sqlstate` is 38000. */
    int (*set_error)(bennu_call *call, const char *sqlstate, const char *message);
    /* Memory for results, which Bennu frees. NULL if there is none. */
    void *(*allocate)(bennu_call *call, size_t size);
    /*
     * In before_write only: runs an INSERT, UPSERT, UPDATE or DELETE in the same transaction. If it
     * fails, so does the statement that was observed.
     */
    int (*write)(bennu_call *call, const char *sql, const bennu_value *parameters, int count);
};

/* A change to one row. A change of key is a delete and an insert. */
typedef struct bennu_change {
    const char *schema;
    const char *table;
    int column_count;
    const char *const *column_names;
    const bennu_value *old_row; /* NULL if there was none. */
    bennu_value *new_row;       /* NULL for a delete. */
    int skip;
} bennu_change;

typedef enum bennu_region_action {
    BENNU_REGION_FLUSHED,
    BENNU_REGION_COMPACTED,
    BENNU_REGION_SPLIT, /* These two are reported for each region that they made. */
    BENNU_REGION_MERGED
} bennu_region_action;

typedef struct bennu_region_event {
    const char *schema;
    const char *table;
    bennu_region_action action;
    uint64_t region; /* As in system.regions. */
    uint64_t rows;   /* In the file that was written, or in the new region. */
    uint64_t bytes;
} bennu_region_event;

/* Any of these may be NULL. */
typedef struct bennu_observer {
    /*
     * Runs with the row locked, before generated columns and constraints. It may change `new_row`
     * outside the key, set `skip` to leave the row as it is, or fail to veto the statement.
     */
    int (*before_write)(bennu_call *call, bennu_change *change);
    /*
     * These two run on one thread of their own, in order, and so hold up no writer. Closing the
     * database waits for them, but what a crash leaves undelivered is lost.
     */
    void (*after_commit)(bennu_call *call, const bennu_change *change);
    void (*after_upkeep)(bennu_call *call, const bennu_region_event *event);
} bennu_observer;

#define BENNU_ARGUMENTS_MAX 6

/*
 * A scalar function has `call`. An aggregate has the four fields after that instead: each region's
 * rows are added to states of their own, in parallel, and the states are then merged.
 */
typedef struct bennu_function {
    const char *name;                           /* In lower case. Entries may share one. */
    const char *result;                         /* A type's name, such as "bigint" or "text". */
    const char *arguments[BENNU_ARGUMENTS_MAX]; /* Ended by NULL. A NULL value is never passed. */

    int (*call)(bennu_call *call, const bennu_value *arguments, bennu_value *result);

    /* A state starts as zeros. It is moved and spilled as plain bytes, so it holds no pointer. */
    size_t state_size;
    int (*add)(bennu_call *call, void *state, const bennu_value *arguments);
    int (*merge)(bennu_call *call, void *state, const void *other);
    int (*finish)(bennu_call *call, const void *state, bennu_value *result);
} bennu_function;

typedef struct bennu_coprocessor {
    int version;      /* BENNU_COPROCESSOR_VERSION. */
    const char *name; /* In lower case. */
    void *data;
    bennu_observer observer;
    const bennu_function *functions;
    int function_count;
} bennu_coprocessor;

#if defined(__GNUC__)
__attribute__((visibility("default")))
#endif
extern const bennu_coprocessor bennu_exported_coprocessor;

#ifdef __cplusplus
}
#endif

#endif
