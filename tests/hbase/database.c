#include "tests/hbase/database.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "kv/sharing.h"

void test_database_name(char location[TEST_LOCATION_SIZE])
{
    const char *cluster = getenv("BENNU_HBASE");
    uint32_t number;
    if (cluster == NULL || getentropy(&number, sizeof number) != 0) {
        fprintf(stderr, "BENNU_HBASE must name a cluster; `./dev test hbase` starts one\n");
        exit(EXIT_FAILURE);
    }
    int servers = (int)strcspn(cluster, "?");
    snprintf(location, TEST_LOCATION_SIZE, "%.*s/test%08" PRIx32 "%s", servers, cluster, number,
             cluster + servers);
}

static enum status destroy(struct store *store, struct error *err)
{
    struct store_session *session;
    TRY(store_session_open(store, NULL, &session, err));
    enum status status = store_sharing(store)->destroy(session, err);
    store_session_close(session);
    return status;
}

void test_database_remove(const char *location)
{
    struct store *store;
    struct error err;
    if (store_open(&(struct store_options){.cluster = location, .must_exist = true}, &store,
                   &err) == STATUS_OK
            ? destroy(store, &err) == STATUS_OK && store_close(store, &err) == STATUS_OK
            : error_is(&err, SQLSTATE_UNDEFINED_DATABASE))
        return;
    fprintf(stderr, "could not remove %s: %s\n", location, err.message);
    exit(EXIT_FAILURE);
}
