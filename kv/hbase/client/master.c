#include "kv/hbase/client/master.h"

#include <sys/random.h>

#define PROCEDURE_UNKNOWN 0
#define PROCEDURE_FINISHED 2

static enum status call_with_retries(struct hbase_call *call, const struct hbase_caller *caller,
                                     const struct hbase_request *request, struct error *err)
{
    for (struct hbase_retry retry = {0};;) {
        struct hbase_peer *master;
        TRY(hbase_cluster_find_master(caller, &master, err));
        TRY(hbase_call_run(call, caller, master, request, err));
        if (call->state == HBASE_CALL_ANSWERED)
            return STATUS_OK;
        if (call->setback.remedy == HBASE_RELOCATE)
            atomic_compare_exchange_strong(&caller->client->master, &master, NULL);
        TRY(hbase_retry_after(&retry, caller, &call->setback, err));
    }
}

enum status hbase_master_call(const struct hbase_caller *caller, const char *method,
                              const ProtobufCMessage *request,
                              const ProtobufCMessageDescriptor *descriptor, struct arena *arena,
                              void *response, struct error *err)
{
    struct hbase_call call = {0};
    enum status status = call_with_retries(
        &call, caller, &(struct hbase_request){HBASE_SERVICE_MASTER, method, request}, err);
    if (status == STATUS_OK)
        status = hbase_message_unpack(descriptor, call.message, arena, response, err);
    hbase_call_free(&call);
    return status;
}

uint64_t hbase_master_nonce(void)
{
    uint64_t nonce = 0;
    if (getrandom(&nonce, sizeof nonce, GRND_NONBLOCK) != sizeof nonce)
        nonce = (uint64_t)clock_wall() << 1;
    return nonce | 1; /* 0 would mean none. */
}

enum status hbase_master_pause(const struct hbase_caller *caller, int64_t start, struct error *err)
{
    int64_t pause = (clock_monotonic() - start) / 10;
    return hbase_pause(caller, MIN(MAX(pause, 5 * MICROS_PER_MILLI), MICROS_PER_SECOND), err);
}

static enum status poll_procedure(const struct hbase_caller *caller, uint64_t procedure,
                                  struct arena *arena, struct error *err)
{
    Pb__Procedure request = PB__PROCEDURE__INIT;
    HBASE_SET(request, id, procedure);
    Pb__ProcedureResult *result;
    for (int64_t start = clock_monotonic();; arena_reset(arena)) {
        TRY(hbase_master_call(caller, "getProcedureResult", &request.base,
                              &pb__procedure_result__descriptor, arena, &result, err));
        if (result->state == PROCEDURE_FINISHED)
            break;
        if (result->state == PROCEDURE_UNKNOWN)
            return error_set(err, SQLSTATE_SYSTEM_ERROR,
                             "HBase's master has forgotten procedure %llu",
                             (unsigned long long)procedure);
        TRY(hbase_master_pause(caller, start, err));
    }
    if (result->failure == NULL)
        return STATUS_OK;
    const Pb__Exception none = PB__EXCEPTION__INIT;
    const Pb__Exception *exception =
        result->failure->exception ? result->failure->exception : &none;
    struct hbase_setback setback;
    hbase_setback_from_exception(&setback, hbase_slice(exception->class_name),
                                 hbase_slice(exception->stack_trace), true);
    return hbase_exception_report(slice_of(setback.exception), slice_of(setback.message), err);
}

enum status hbase_admin_await(const struct hbase_caller *caller, uint64_t procedure,
                              struct error *err)
{
    struct arena arena = {0};
    /* 0 stands for work that the master did at once. */
    enum status status =
        procedure != 0 ? poll_procedure(caller, procedure, &arena, err) : STATUS_OK;
    arena_free(&arena);
    return status;
}

enum status hbase_master_start(const struct hbase_caller *caller, const char *method,
                               const ProtobufCMessage *request, uint64_t *procedure,
                               struct error *err)
{
    struct arena arena = {0};
    Pb__Procedure *response;
    enum status status = hbase_master_call(caller, method, request, &pb__procedure__descriptor,
                                           &arena, &response, err);
    uint64_t id = status == STATUS_OK ? response->id : 0;
    arena_free(&arena);
    TRY(status);
    if (procedure == NULL)
        return hbase_admin_await(caller, id, err);
    *procedure = id;
    return STATUS_OK;
}

enum status hbase_master_start_detailed(const struct hbase_caller *caller, const char *method,
                                        struct slice subject, const struct slice *details,
                                        size_t count, uint64_t *procedure, struct error *err)
{
    struct arena arena = {0};
    Pb__DetailedRequest request = PB__DETAILED_REQUEST__INIT;
    request.subject = hbase_bytes(subject);
    request.n_details = count;
    TRY_NEW(request.details, &arena, count, err);
    for (size_t i = 0; i < count; i++)
        request.details[i] = hbase_bytes(details[i]);
    HBASE_SET_NONCE(request);
    enum status status = hbase_master_start(caller, method, &request.base, procedure, err);
    arena_free(&arena);
    return status;
}
