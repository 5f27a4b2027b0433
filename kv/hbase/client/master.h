/* Calls to the active master, for the functions of admin.h. */
#pragma once

#include "kv/hbase/client/admin.h"
#include "kv/hbase/client/cluster.h"

/* `response` is as for hbase_message_unpack(). */
MUST_USE enum status hbase_master_call(const struct hbase_caller *caller, const char *method,
                                       const ProtobufCMessage *request,
                                       const ProtobufCMessageDescriptor *descriptor,
                                       struct arena *arena, void *response, struct error *err);
/* Calls a method that starts a procedure, with `procedure` as admin.h describes. */
MUST_USE enum status hbase_master_start(const struct hbase_caller *caller, const char *method,
                                        const ProtobufCMessage *request, uint64_t *procedure,
                                        struct error *err);
/* The same with a DetailedRequest. */
MUST_USE enum status hbase_master_start_detailed(const struct hbase_caller *caller,
                                                 const char *method, struct slice subject,
                                                 const struct slice *details, size_t count,
                                                 uint64_t *procedure, struct error *err);

/* The master remembers a nonce, and answers a repeated request with the procedure of the first. */
uint64_t hbase_master_nonce(void);
#define HBASE_SET_NONCE(message)                            \
    (HBASE_SET(message, nonce_group, hbase_master_nonce()), \
     HBASE_SET(message, nonce, hbase_master_nonce()))

/* Pauses between looks at work that began at `start`, for longer as that lasts. */
MUST_USE enum status hbase_master_pause(const struct hbase_caller *caller, int64_t start,
                                        struct error *err);

/* The loads point into the messages. */
MUST_USE enum status hbase_master_add_loads(Pb__RegionLoad *const *regions, size_t count,
                                            struct arena *arena, hbase_load_list *loads,
                                            struct error *err);
