/* Any bytes, imported as a file. The first byte chooses the flags. */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "cli/import/import.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bennu_conn *connect_once(void)
{
    static bennu_conn *conn;
    static bennu_db *db;
    if (conn == NULL &&
        (bennu_open_with(NULL, &(bennu_options){.temporary = 1, .threads = 1}, &db) != BENNU_OK ||
         bennu_connect(db, &conn) != BENNU_OK ||
         bennu_exec(conn,
                    "CREATE TABLE old (a int PRIMARY KEY, b date, c numeric, d text, e jsonb)") !=
             BENNU_OK))
        abort();
    return conn;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size == 0)
        return 0;
    int file = memfd_create("import", 0);
    if (file < 0 || write(file, data + 1, size - 1) != (ssize_t)size - 1)
        abort();
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    bool is_new = (data[0] & 1) != 0;
    struct import_options options = {.table = is_new ? "new" : "old",
                                     .paths = (char *[]){path},
                                     .path_count = 1,
                                     .rejects = (data[0] & 2) != 0 ? "/dev/null" : NULL,
                                     .no_header = (data[0] & 4) != 0,
                                     .ignore_extra = (data[0] & 8) != 0,
                                     .date_order = (data[0] & 16) != 0 ? ORDER_DMY : ORDER_UNKNOWN,
                                     .skip = -1,
                                     .quiet = true};
    bennu_conn *conn = connect_once();
    struct error err;
    bennu_exec(conn, "BEGIN");
    /* A table that was made to fit a CSV file's values must take them all. */
    if (import_run(conn, &options, NULL, &err) != STATUS_OK && is_new &&
        memchr(data, '{', size) == NULL && strstr(err.context, ", column ") != NULL) {
        fprintf(stderr, "%s: %s\n", err.context, err.message);
        abort();
    }
    bennu_exec(conn, "ROLLBACK");
    close(file);
    return 0;
}
