#include "kv/hbase/client/wire/setback.h"

#include <stdio.h>

#include "kv/hbase/client/wire/call.h"

#define PAUSE_FIRST (2 * MICROS_PER_MILLI)
#define PAUSE_MAX (500 * MICROS_PER_MILLI)
/* About ten seconds of pauses: a server whose log has failed throws for a while before it stops. */
#define DOUBTS_MAX 32
#define DETAIL_PREFIX "HBase threw "

static const struct {
    const char *exception;
    enum hbase_remedy remedy;
    bool harmless;
} remedies[] = {
    {"MultiActionResultTooLarge", HBASE_SEND_REST, true},
    {"NotServingRegionException", HBASE_RELOCATE, false},
    {"RegionMovedException", HBASE_RELOCATE, true},
    {"RegionOpeningException", HBASE_RELOCATE, true},
    {"RegionOfflineException", HBASE_RELOCATE, true},
    {"WrongRegionException", HBASE_RELOCATE, false},
    {"RegionServerStoppedException", HBASE_RELOCATE, false},
    {"RegionServerAbortedException", HBASE_RELOCATE, false},
    {"ServerNotRunningYetException", HBASE_RELOCATE, true},
    {"MasterNotRunningException", HBASE_RELOCATE, false},
    {"MasterStoppedException", HBASE_RELOCATE, false},
    {"PleaseHoldException", HBASE_RELOCATE, true},
    {"NotAllMetaRegionsOnlineException", HBASE_RELOCATE, true},
    {"RegionTooBusyException", HBASE_WAIT, false},
    {"CallQueueTooBigException", HBASE_WAIT, true},
    {"CallDroppedException", HBASE_WAIT, true},
    {"RpcThrottlingException", HBASE_WAIT, true},
    {"TimeoutIOException", HBASE_WAIT, false},
    {"WALSyncTimeoutIOException", HBASE_WAIT, false},
    {"DamagedWALException", HBASE_WAIT, false},
    {"WALClosedException", HBASE_WAIT, false},
    {"DroppedSnapshotException", HBASE_WAIT, false},
    {"InterruptedIOException", HBASE_WAIT, false},
    /* A scan goes on with a new scanner after these, though they say not to retry. */
    {"UnknownScannerException", HBASE_WAIT, true},
    {"OutOfOrderScannerNextException", HBASE_WAIT, true},
    {"LeaseException", HBASE_WAIT, true},
    {"ScannerResetException", HBASE_WAIT_BRIEFLY, true},
    {"IOException", HBASE_WAIT_BRIEFLY, false},
    {"HBaseIOException", HBASE_WAIT_BRIEFLY, false},
    {"ClosedChannelException", HBASE_WAIT_BRIEFLY, false},
    {"FileNotFoundException", HBASE_WAIT_BRIEFLY, false},
    {"EOFException", HBASE_WAIT_BRIEFLY, false},
    {"RemoteException", HBASE_WAIT_BRIEFLY, false},
};

static const struct {
    const char *exception;
    const char *sqlstate;
    const char *meaning;
} meanings[] = {
    {"TableNotFoundException", SQLSTATE_UNDEFINED_TABLE, "HBase has no such table"},
    {"TableExistsException", SQLSTATE_DUPLICATE_TABLE, "HBase has this table already"},
    {"NamespaceNotFoundException", SQLSTATE_UNDEFINED_SCHEMA, "HBase has no such namespace"},
    {"NamespaceExistException", SQLSTATE_DUPLICATE_SCHEMA, "HBase has this namespace already"},
    {"NoSuchColumnFamilyException", SQLSTATE_UNDEFINED_COLUMN, "HBase has no such family"},
    {"AccessDeniedException", SQLSTATE_INSUFFICIENT_PRIVILEGE, "HBase denied access"},
    {"TableNotEnabledException", SQLSTATE_WRONG_STATE, "the HBase table is not enabled"},
    {"TableNotDisabledException", SQLSTATE_WRONG_STATE, "the HBase table is not disabled"},
    {"RowTooBigException", SQLSTATE_LIMIT_EXCEEDED, "the row is too large for HBase"},
    {"RequestTooBigException", SQLSTATE_LIMIT_EXCEEDED, "the request is too large for HBase"},
};

/* A stack trace starts with "package.Class: message", and perhaps with the class twice. */
static struct slice first_line(struct slice class_name, struct slice trace)
{
    const char *end = trace.size > 0 ? memchr(trace.data, '\n', trace.size) : NULL;
    if (end != NULL)
        trace.size = (size_t)(end - trace.data);
    while (class_name.size > 0 && slice_starts_with(trace, class_name)) {
        trace = slice_skip(trace, class_name.size);
        if (slice_starts_with(trace, SLICE(": ")))
            trace = slice_skip(trace, 2);
    }
    return trace;
}

void hbase_setback_from_exception(struct hbase_setback *setback, struct slice class_name,
                                  struct slice stack_trace, bool final)
{
    const char *dot = class_name.size > 0 ? memrchr(class_name.data, '.', class_name.size) : NULL;
    struct slice name =
        slice_skip(class_name, dot != NULL ? (size_t)(dot + 1 - class_name.data) : 0);
    struct slice message = first_line(class_name, stack_trace);
    if (name.size == 0)
        name = SLICE("Exception");
    error_print(setback->exception, sizeof setback->exception, "%.*s", SLICE_ARGS(name));
    error_print(setback->message, sizeof setback->message, "%.*s", SLICE_ARGS(message));
    setback->remedy = final ? HBASE_GIVE_UP : HBASE_WAIT_BRIEFLY;
    setback->harmless = false;
    for (size_t i = 0; i < COUNT_OF(remedies); i++) {
        if (strcmp(setback->exception, remedies[i].exception) == 0) {
            setback->remedy = remedies[i].remedy;
            setback->harmless = remedies[i].harmless;
            return;
        }
    }
}

enum status hbase_exception_report(struct slice exception, struct slice message, struct error *err)
{
    const char *sqlstate = SQLSTATE_SYSTEM_ERROR, *meaning = "HBase refused the call";
    for (size_t i = 0; i < COUNT_OF(meanings); i++) {
        if (slice_equal(exception, slice_of(meanings[i].exception))) {
            sqlstate = meanings[i].sqlstate;
            meaning = meanings[i].meaning;
        }
    }
    error_format(err, 0, sqlstate, "%s: %.*s", meaning, SLICE_ARGS(message));
    return error_detail(err, DETAIL_PREFIX "%.*s.", SLICE_ARGS(exception));
}

bool hbase_error_is(const struct error *err, const char *exception)
{
    char detail[sizeof DETAIL_PREFIX + sizeof(struct hbase_setback){0}.exception + 1];
    snprintf(detail, sizeof detail, DETAIL_PREFIX "%s.", exception);
    return strcmp(err->detail, detail) == 0;
}

enum status hbase_pause(const struct hbase_caller *caller, int64_t micros, struct error *err)
{
    for (; micros > 0; micros -= HBASE_CANCEL_INTERVAL) {
        TRY(cancel_check(caller->cancel, err));
        clock_sleep(MIN(micros, HBASE_CANCEL_INTERVAL));
    }
    return cancel_check(caller->cancel, err);
}

enum status hbase_retry_after(struct hbase_retry *retry, const struct hbase_caller *caller,
                              const struct hbase_setback *setback, struct error *err)
{
    if (setback->remedy == HBASE_GIVE_UP ||
        (setback->remedy == HBASE_WAIT_BRIEFLY && ++retry->doubts > DOUBTS_MAX))
        return hbase_exception_report(slice_of(setback->exception), slice_of(setback->message),
                                      err);
    int64_t now = clock_monotonic(), limit = hbase_client_retry_time(caller->client);
    if (retry->attempts++ == 0)
        retry->deadline = now + limit;
    if (now >= retry->deadline) {
        error_format(err, 0, SQLSTATE_CONNECTION_FAILURE,
                     "HBase was unavailable for %d seconds: %s%s%s",
                     (int)(limit / MICROS_PER_SECOND), setback->exception,
                     setback->exception[0] != 0 ? ": " : "", setback->message);
        return error_hint(err, "The location's option retry_timeout sets how long to keep trying.");
    }
    HBASE_COUNT(caller, retries, 1);
    /* A stale cache needs no pause. The clock's low digits keep clients out of step. */
    if (retry->attempts == 1 && setback->remedy == HBASE_RELOCATE)
        return cancel_check(caller->cancel, err);
    int64_t pause = MIN(PAUSE_FIRST << MIN(retry->attempts - 1, 16), PAUSE_MAX);
    return hbase_pause(caller, pause / 2 + now % (pause / 2), err);
}
