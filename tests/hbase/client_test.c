/* The RPC client, against the cluster that BENNU_HBASE names. */
#include <errno.h>
#include <netinet/in.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/pool.h"
#include "kv/hbase/client/admin.h"
#include "kv/hbase/client/batch.h"
#include "kv/hbase/client/scan.h"
#include "tests/soak.h"
#include "tests/test.h"

#define ROWS 3000

static struct error err;
static struct hbase_caller caller;
static struct hbase_batch *batch;
static struct hbase_scanner *scanner;
static struct arena arena;
static struct slice space, table, scratch_table;

/* What happens to the bytes that this program receives from the real servers. */
static enum { INTACT, LOSE_ONE, DAMAGED } reception;
static uint64_t random_state;

static uint64_t draw(uint64_t limit)
{
    return random_below(&random_state, limit);
}

ssize_t recv(int socket, void *bytes, size_t size, int flags) /* NOLINT(readability-*) */
{
    ssize_t count = recvfrom(socket, bytes, size, flags, NULL, NULL);
    if (count > 0 && reception == LOSE_ONE) {
        reception = INTACT;
        errno = ECONNRESET;
        return -1;
    }
    /* Sizes are spared, which would only make the client wait; and addresses, to stay on ours. */
    if (count > 4 && reception == DAMAGED && memmem(bytes, count, "127.0.0.1", 9) == NULL)
        ((char *)bytes)[4 + draw(count - 4)] ^= (char)(1 << draw(8));
    return count;
}

/* The allocations until one fails, or 0; and how many are not yet freed. Of this thread. */
static _Thread_local long allocations_left, allocations_held;

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names. */
void *__real_realloc(void *memory, size_t size), *__wrap_realloc(void *memory, size_t size);
void *__wrap_malloc(size_t size), *__wrap_calloc(size_t count, size_t size);
void __real_free(void *memory), __wrap_free(void *memory);

void *__wrap_realloc(void *memory, size_t size)
{
    if (allocations_left > 0 && --allocations_left == 0)
        return NULL;
    allocations_held += memory == NULL;
    return __real_realloc(memory, size);
}

void *__wrap_malloc(size_t size)
{
    return __wrap_realloc(NULL, size);
}

void *__wrap_calloc(size_t count, size_t size)
{
    void *memory = __wrap_realloc(NULL, count * size);
    return memory != NULL ? memset(memory, 0, count * size) : NULL;
}

void __wrap_free(void *memory)
{
    allocations_held -= memory != NULL;
    __real_free(memory);
}
/* NOLINTEND(bugprone-reserved-identifier) */

static struct slice key_of(unsigned row)
{
    return slice_of(arena_printf(&arena, "r%05u", row));
}

static struct hbase_cell put_cell(const char *family, const char *qualifier, struct slice value)
{
    return (struct hbase_cell){.family = slice_of(family),
                               slice_of(qualifier),
                               value,
                               HBASE_TIMESTAMP_LATEST,
                               HBASE_CELL_PUT};
}

static void create_table(struct slice name, const struct slice *splits, size_t count)
{
    struct hbase_attribute versions = {"VERSIONS", SLICE("3")};
    struct hbase_family_descriptor families[] = {{SLICE("a"), {&versions, 1}}, {SLICE("b")}};
    struct hbase_table_descriptor descriptor = {name, .families = {families, 2}};
    assert_ok(hbase_admin_create_table(&caller, &descriptor, splits, count, NULL, &err));
}

/* Each row has three cells, whose value is its key. */
static int set_up(void **state)
{
    (void)state;
    random_state = test_seed();
    assert_non_null(getenv("BENNU_HBASE"));
    assert_ok(hbase_client_open(getenv("BENNU_HBASE"), &caller.client, &err));
    assert_ok(hbase_batch_create(&caller, &batch, &err));
    assert_ok(hbase_scanner_create(&caller, &scanner, &err));
    space = slice_of(arena_printf(&arena, "client_%llx", (unsigned long long)clock_wall()));
    table = slice_of(arena_printf(&arena, "%s:rows", space.data));
    scratch_table = slice_of(arena_printf(&arena, "%s:scratch", space.data));
    assert_ok(hbase_admin_create_namespace(&caller, space, NULL, &err));
    create_table(table, (struct slice[]){key_of(1000), key_of(2000), SLICE("s")}, 3);
    create_table(scratch_table, NULL, 0);
    for (unsigned row = 0; row < ROWS; row++) {
        struct slice key = key_of(row * 7 % ROWS);
        struct hbase_cell cells[] = {put_cell("a", "x", key), put_cell("a", "y", key),
                                     put_cell("b", "", key)};
        assert_ok(hbase_batch_mutate(batch, table, &(struct hbase_mutation){key, cells, 3}, &err));
    }
    assert_ok(hbase_batch_run(batch, &err));
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    reception = INTACT;
    hbase_batch_free(batch);
    hbase_scanner_destroy(scanner);
    assert_ok(hbase_admin_drop_table(&caller, table, &err));
    assert_ok(hbase_admin_drop_table(&caller, scratch_table, &err));
    assert_ok(hbase_admin_delete_namespace(&caller, space, NULL, &err));
    hbase_client_close(caller.client);
    arena_free(&arena);
    return 0;
}

static uint64_t calls(void)
{
    return hbase_client_traffic(caller.client)->calls;
}

static void assert_row(struct slice *cells, unsigned row)
{
    char key[16];
    snprintf(key, sizeof key, "r%05u", row);
    for (int i = 0; i < 3; i++) {
        struct hbase_cell cell;
        if (!hbase_cell_next(cells, &cell) || !slice_equal(cell.row, slice_of(key)) ||
            !slice_equal(cell.value, cell.row))
            test_fail("cell %d of row %s is wrong", i, key);
    }
}

/* Checks the next page, and returns its number of rows. */
static size_t read_page(unsigned *next, bool reverse)
{
    struct hbase_page page;
    assert_ok(hbase_scanner_fetch(scanner, &page, &err));
    for (size_t i = 0; i < page.row_count; i++) {
        assert_int_equal(page.row_cells[i], 3);
        assert_row(&page.cells, reverse ? --*next : (*next)++);
    }
    assert_int_equal(page.cells.size, 0);
    return page.row_count;
}

static const struct hbase_outcome *get(struct slice from, struct slice row,
                                       const struct hbase_selection *selection)
{
    hbase_batch_clear(batch);
    assert_ok(hbase_batch_get(batch, from, row, selection, &err));
    assert_ok(hbase_batch_run(batch, &err));
    return hbase_batch_outcome(batch, 0);
}

static const struct hbase_outcome *mutate(struct hbase_mutation mutation)
{
    hbase_batch_clear(batch);
    assert_ok(hbase_batch_mutate(batch, scratch_table, &mutation, &err));
    assert_ok(hbase_batch_finish(batch, &err));
    return hbase_batch_outcome(batch, 0);
}

static void check_gets(unsigned count)
{
    hbase_batch_clear(batch);
    for (unsigned i = 0; i < count; i++)
        assert_ok(hbase_batch_get(batch, table, key_of(i * 13 % (ROWS + 50)), NULL, &err));
    assert_ok(hbase_batch_run(batch, &err));
    for (unsigned i = 0; i < count; i++) {
        struct slice cells = hbase_batch_outcome(batch, i)->cells;
        if (i * 13 % (ROWS + 50) < ROWS)
            assert_row(&cells, i * 13 % (ROWS + 50));
        assert_int_equal(cells.size, 0);
    }
}

TEST(gets_of_many_rounds_come_back_in_their_places)
{
    check_gets(4 * ROWS);
}

TEST(a_get_and_a_short_scan_are_one_call_each)
{
    struct slice qualifier = SLICE("y");
    struct hbase_column column = {SLICE("a"), &qualifier, 1};
    uint64_t before = calls();
    assert_int_equal(get(table, key_of(5), &(struct hbase_selection){&column, 1})->cell_count, 1);
    struct hbase_scan scans[] = {{table, key_of(10), .limit = 10}, {table, key_of(10), key_of(20)}};
    for (size_t i = 0; i < COUNT_OF(scans); i++) {
        unsigned next = 10;
        assert_ok(hbase_scanner_begin(scanner, &scans[i], &err));
        assert_int_equal(read_page(&next, false), 10);
        assert_int_equal(read_page(&next, false), 0);
    }
    assert_int_equal(calls() - before, 3);
}

TEST(scans_give_just_their_range_in_whole_rows)
{
    for (uint64_t round = 0; round < test_rounds(120); round++) {
        unsigned low = draw(3) == 0 ? 1000 * draw(3) : draw(ROWS);
        unsigned high = draw(3) == 0 ? 1000 * draw(4) : low + draw(300);
        struct hbase_scan scan = {table,
                                  low > 0 ? key_of(low) : SLICE(""),
                                  high != ROWS ? key_of(high) : SLICE(""),
                                  draw(2),
                                  .limit = draw(2) * draw(400),
                                  .page_rows = draw(2) * (20 + draw(100)),
                                  .page_bytes = draw(2) * (8000 + draw(9000)),
                                  .read_ahead = draw(2)};
        high = MAX(MIN(high, ROWS), low);
        unsigned next = scan.reverse ? high : low;
        size_t rows = 0, count;
        assert_ok(hbase_scanner_begin(scanner, &scan, &err));
        while ((count = read_page(&next, scan.reverse)) > 0)
            rows += count;
        assert_int_equal(rows, scan.limit != 0 ? MIN(scan.limit, high - low) : high - low);
    }
}

TEST(rows_that_come_a_cell_at_a_time_are_joined)
{
    for (int reverse = 0; reverse < 2; reverse++) {
        unsigned next = reverse ? 1003 : 997;
        struct hbase_scan scan = {table,   key_of(997), key_of(1003),
                                  reverse, .limit = 5,  .page_bytes = 1};
        assert_ok(hbase_scanner_begin(scanner, &scan, &err));
        while (read_page(&next, reverse) > 0)
            continue;
        assert_int_equal(next, reverse ? 998 : 1002);
    }
}

TEST(a_single_call_stays_in_its_region)
{
    struct hbase_page page;
    struct hbase_scan scan = {table, key_of(1990), .single_call = true};
    assert_ok(hbase_scanner_begin(scanner, &scan, &err));
    assert_ok(hbase_scanner_fetch(scanner, &page, &err));
    assert_int_equal(page.row_count, 10);
    assert_true(slice_equal(page.region_start, key_of(1000)));
    assert_true(slice_equal(page.region_end, key_of(2000)));
    assert_ok(hbase_scanner_fetch(scanner, &page, &err));
    assert_int_equal(page.row_count, 0);
}

TEST(conditions_decide_and_puts_mix_with_deletes)
{
    struct slice row = SLICE("mixed");
    struct hbase_cell cells[] = {put_cell("a", "x", SLICE("1")), put_cell("b", "z", SLICE("1"))};
    struct hbase_condition absent = {SLICE("a"), SLICE("x")};
    struct hbase_condition one = {SLICE("a"), SLICE("x"), SLICE("1")};
    cells[0].timestamp = cells[1].timestamp = 10;
    assert_int_equal(mutate((struct hbase_mutation){row, cells, 2, 0, &one})->verdict, HBASE_UNMET);
    assert_int_equal(mutate((struct hbase_mutation){row, cells, 2, 0, &absent})->verdict,
                     HBASE_DONE);
    assert_int_equal(mutate((struct hbase_mutation){row, cells, 2, 0, &absent})->verdict,
                     HBASE_UNMET);
    cells[0].timestamp = cells[1].timestamp = 20;
    cells[1].type = HBASE_CELL_DELETE_COLUMN;
    assert_int_equal(mutate((struct hbase_mutation){row, cells, 2, 0, &one})->verdict, HBASE_DONE);
    assert_int_equal(get(scratch_table, row, NULL)->cell_count, 1);
    assert_int_equal(get(scratch_table, row, &(struct hbase_selection){.versions = 9})->cell_count,
                     2);
    struct hbase_selection early = {.versions = 9, .time_until = 20};
    assert_int_equal(get(scratch_table, row, &early)->cell_count, 1);
    assert_int_equal(mutate((struct hbase_mutation){row, .delete_until = 20})->verdict, HBASE_DONE);
    assert_int_equal(get(scratch_table, row, NULL)->cell_count, 0);
}

TEST(large_values_travel_whole)
{
    size_t size = 9 << 20;
    char *value = arena_alloc(&arena, size);
    for (size_t i = 0; i < size; i++)
        value[i] = (char)(i % 251);
    struct hbase_cell cell = put_cell("b", "", slice_make(value, size));
    assert_int_equal(mutate((struct hbase_mutation){SLICE("large"), &cell, 1})->verdict,
                     HBASE_DONE);
    struct slice cells = get(scratch_table, SLICE("large"), NULL)->cells;
    assert_true(hbase_cell_next(&cells, &cell) && slice_equal(cell.value, slice_make(value, size)));
}

TEST(refusals_name_their_cause)
{
    struct hbase_cell cell = put_cell("missing", "x", SLICE("1"));
    assert_int_equal(mutate((struct hbase_mutation){SLICE("k"), &cell, 1})->verdict, HBASE_FAILED);
    assert_fails(hbase_batch_error(batch, 0, &err), "42703");
    assert_true(hbase_error_is(&err, "NoSuchColumnFamilyException"));
    struct slice missing = slice_of(arena_printf(&arena, "%s:row", space.data));
    assert_fails(hbase_scanner_begin(scanner, &(struct hbase_scan){missing}, &err), "42P01");
    assert_fails(hbase_admin_drop_table(&caller, missing, &err), "42P01");
    assert_fails(hbase_admin_create_namespace(&caller, space, NULL, &err), "42P06");
    struct hbase_table_descriptor descriptor;
    assert_fails(hbase_admin_describe_table(&caller, missing, &arena, &descriptor, &err), "42P01");
    assert_ok(hbase_admin_describe_table(&caller, table, &arena, &descriptor, &err));
    assert_fails(hbase_admin_create_table(&caller, &descriptor, NULL, 0, NULL, &err), "42P07");
}

TEST(tables_are_changed_disabled_and_emptied)
{
    struct hbase_table_descriptor descriptor;
    assert_ok(hbase_admin_describe_table(&caller, scratch_table, &arena, &descriptor, &err));
    assert_int_equal(descriptor.families.count, 2);
    descriptor.families.items[1].name = SLICE("c");
    assert_ok(hbase_admin_modify_table(&caller, &descriptor, NULL, &err));
    struct hbase_cell cell = put_cell("c", "x", SLICE("1"));
    assert_int_equal(mutate((struct hbase_mutation){SLICE("k"), &cell, 1})->verdict, HBASE_DONE);
    assert_ok(hbase_admin_act(&caller, scratch_table, HBASE_TABLE_FLUSH, NULL, &err));
    assert_ok(hbase_admin_compact(&caller, scratch_table, &err));
    assert_ok(hbase_admin_act(&caller, scratch_table, HBASE_TABLE_DISABLE, NULL, &err));
    assert_fails(hbase_scanner_begin(scanner, &(struct hbase_scan){scratch_table}, &err), "55000");
    assert_ok(hbase_admin_act(&caller, scratch_table, HBASE_TABLE_TRUNCATE, NULL, &err));
    assert_int_equal(get(scratch_table, SLICE("k"), NULL)->cell_count, 0);
    hbase_name_list names;
    assert_ok(hbase_admin_list_tables(&caller, space, &arena, &names, &err));
    assert_true(names.count == 2 && slice_equal(names.items[0], table));
    hbase_server_list servers;
    assert_ok(hbase_admin_servers(&caller, &arena, &servers, &err));
    assert_int_equal(servers.count, 2);
}

TEST(a_lost_reply_is_asked_for_again_and_reported)
{
    struct hbase_cell cell = put_cell("a", "x", SLICE("1"));
    struct hbase_condition absent = {SLICE("a"), SLICE("x")};
    assert_false(mutate((struct hbase_mutation){SLICE("warm"), &cell, 1})->repeated);
    reception = LOSE_ONE;
    const struct hbase_outcome *outcome =
        mutate((struct hbase_mutation){SLICE("lost"), &cell, 1, 0, &absent});
    assert_true(outcome->verdict == HBASE_UNMET && outcome->repeated);

    unsigned next = 0;
    assert_ok(hbase_scanner_begin(scanner, &(struct hbase_scan){table, .page_bytes = 50000}, &err));
    while (read_page(&next, false) > 0)
        reception = LOSE_ONE;
    reception = INTACT;
    assert_int_equal(next, ROWS);
}

static void read_through(struct slice cells)
{
    struct hbase_cell cell;
    while (hbase_cell_next(&cells, &cell))
        continue;
    assert_int_equal(cells.size, 0);
}

TEST(damaged_replies_give_errors_or_sound_blocks)
{
    unsigned refused = 0;
    for (uint64_t round = 0; round < test_rounds(400); round++) {
        struct hbase_page page;
        hbase_batch_clear(batch);
        for (uint64_t i = 0; i <= round % 3; i++)
            assert_ok(hbase_batch_get(batch, table, key_of(i), NULL, &err));
        assert_ok(hbase_batch_start(batch, &err));
        assert_ok(hbase_scanner_begin(scanner, &(struct hbase_scan){table, .limit = 2}, &err));
        reception = DAMAGED;
        enum status got = hbase_batch_finish(batch, &err);
        enum status scanned = hbase_scanner_fetch(scanner, &page, &err);
        reception = INTACT;
        for (uint64_t i = 0; got == STATUS_OK && i <= round % 3; i++)
            read_through(hbase_batch_outcome(batch, i)->cells);
        if (scanned == STATUS_OK)
            read_through(page.cells);
        else
            refused += error_is(&err, "08P01");
    }
    assert_true(refused > 10);
}

TEST(a_cancelled_call_leaves_the_client_usable)
{
    struct cancel cancel = {0};
    struct hbase_batch *other;
    assert_ok(hbase_batch_create(&(struct hbase_caller){caller.client, &cancel}, &other, &err));
    for (unsigned row = 0; row < 50; row++) {
        cancel.requested = false;
        hbase_batch_clear(other);
        assert_ok(hbase_batch_get(other, table, key_of(999), NULL, &err));
        assert_ok(hbase_batch_start(other, &err));
        cancel.requested = true;
        assert_fails(hbase_batch_finish(other, &err), "57014");
        assert_ok(hbase_scanner_begin(scanner, &(struct hbase_scan){table, .page_rows = 1}, &err));
        struct slice cells = get(table, key_of(row), NULL)->cells;
        assert_row(&cells, row);
    }
    hbase_batch_free(other);
}

struct errand {
    struct hbase_caller caller;
    struct hbase_batch *batch;
    struct hbase_scanner *scanner;
    struct arena arena;
};

static enum status run_errand(struct errand *errand)
{
    TRY(hbase_client_open(getenv("BENNU_HBASE"), &errand->caller.client, &err));
    TRY(hbase_batch_create(&errand->caller, &errand->batch, &err));
    TRY(hbase_scanner_create(&errand->caller, &errand->scanner, &err));
    struct hbase_cell cell = put_cell("a", "x", SLICE("1"));
    struct hbase_condition absent = {SLICE("a"), SLICE("x")};
    TRY(hbase_batch_get(errand->batch, table, SLICE("r00007"), NULL, &err));
    TRY(hbase_batch_mutate(errand->batch, scratch_table,
                           &(struct hbase_mutation){SLICE("errand"), &cell, 1, 0, &absent}, &err));
    TRY(hbase_batch_run(errand->batch, &err));
    struct slice cells = hbase_batch_outcome(errand->batch, 0)->cells;
    assert_row(&cells, 7);
    struct hbase_scan scan = {table, SLICE("r00999"), .limit = 2, .page_bytes = 1};
    TRY(hbase_scanner_begin(errand->scanner, &scan, &err));
    for (unsigned row = 999; row <= 1000; row++) {
        struct hbase_page page;
        TRY(hbase_scanner_fetch(errand->scanner, &page, &err));
        assert_row(&page.cells, row);
    }
    struct hbase_table_descriptor descriptor;
    return hbase_admin_describe_table(&errand->caller, table, &errand->arena, &descriptor, &err);
}

TEST(any_allocation_may_fail)
{
    for (long failing = 1, spared = 0; spared == 0; failing++) {
        struct errand errand = {0};
        long held = allocations_held;
        allocations_left = failing;
        enum status status = run_errand(&errand);
        hbase_batch_free(errand.batch);
        hbase_scanner_destroy(errand.scanner);
        hbase_client_close(errand.caller.client);
        arena_free(&errand.arena);
        spared = allocations_left;
        allocations_left = 0;
        assert_true(status == STATUS_OK || (spared == 0 && error_is(&err, "53200")));
        assert_int_equal(allocations_held, held);
    }
}

static enum status read_rows(void *context, unsigned thread, struct error *failure)
{
    (void)context;
    struct hbase_batch *own;
    TRY(hbase_batch_create(&caller, &own, failure));
    for (unsigned row = thread; row < ROWS; row += 23) {
        char key[16];
        snprintf(key, sizeof key, "r%05u", row);
        hbase_batch_clear(own);
        TRY(hbase_batch_get(own, table, slice_of(key), NULL, failure));
        TRY(hbase_batch_run(own, failure));
        struct slice cells = hbase_batch_outcome(own, 0)->cells;
        assert_row(&cells, row);
        if (row % 10 == 0)
            hbase_client_forget(caller.client, table);
    }
    hbase_batch_free(own);
    return STATUS_OK;
}

TEST(threads_share_a_client)
{
    struct pool *pool;
    assert_ok(pool_create(6, &pool, &err));
    assert_ok(pool_run(pool, 6, read_rows, NULL, &err));
    pool_free(pool);
}

/* Another client does the surgery, so that this one's cache goes stale. */
TEST(scans_and_gets_follow_splits_moves_and_merges)
{
    struct hbase_caller other = {0};
    assert_ok(hbase_client_open(getenv("BENNU_HBASE"), &other.client, &err));
    unsigned next = 0;
    struct hbase_scan scan = {table, .page_rows = 400, .read_ahead = true};
    assert_ok(hbase_scanner_begin(scanner, &scan, &err));
    read_page(&next, false);
    assert_ok(hbase_admin_split(&other, table, key_of(900), &err));
    read_page(&next, false);
    assert_ok(hbase_admin_move(&other, table, key_of(1500), &err));
    while (next < 2100)
        read_page(&next, false);
    assert_ok(hbase_admin_merge(&other, table, key_of(1500), &err));
    while (read_page(&next, false) > 0)
        continue;
    assert_int_equal(next, ROWS);
    assert_ok(hbase_admin_split(&other, table, key_of(500), &err));
    check_gets(300);
    hbase_region_list regions;
    assert_ok(hbase_client_regions(&other, table, SLICE(""), SLICE(""), &arena, &regions, &err));
    assert_int_equal(regions.count, 5);
    assert_true(slice_equal(regions.items[3].start, key_of(1000)));
    assert_true(slice_equal(regions.items[3].end, SLICE("s")));
    assert_ok(hbase_admin_merge(&other, table, key_of(1500), &err));
    check_gets(300);
    hbase_client_close(other.client);
}

TEST(bad_locations_are_refused)
{
    const char *locations[] = {"",
                               "127.0.0.1",
                               "127.0.0.1:",
                               "127.0.0.1:0",
                               "127.0.0.1:65536",
                               ":1",
                               "a b:1",
                               "127.0.0.1:1,,127.0.0.1:1",
                               "127.0.0.1:1?colour=red",
                               "127.0.0.1:1?user",
                               "127.0.0.1:1?user=%0",
                               "127.0.0.1:1?user=%00",
                               "127.0.0.1:1?sslmode=require",
                               "127.0.0.1:1?sslkey=k",
                               "127.0.0.1:1?sslrootcert=/missing",
                               "127.0.0.1:1?retry_timeout=0"};
    for (size_t i = 0; i < COUNT_OF(locations); i++) {
        struct hbase_client *client;
        assert_fails(
            hbase_client_open(arena_printf(&arena, "hbase://%s", locations[i]), &client, &err),
            "22023");
    }
}

static int bind_loopback(unsigned *port)
{
    struct sockaddr_in address = {AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    assert_int_equal(bind(listener, (struct sockaddr *)&address, size), 0);
    assert_int_equal(getsockname(listener, (struct sockaddr *)&address, &size), 0);
    *port = ntohs(address.sin_port);
    return listener;
}

static void *answer_as_a_web_server(void *listener)
{
    char request[4096];
    int connection = accept(*(int *)listener, NULL, NULL);
    send(connection, "HTTP/1.1 400 Bad Request\r\n\r\n", 28, MSG_NOSIGNAL);
    while (read(connection, request, sizeof request) > 0)
        continue;
    close(connection);
    return NULL;
}

TEST(what_is_not_hbase_is_refused_quickly)
{
    unsigned port;
    int listener = bind_loopback(&port);
    struct hbase_client *client;
    const char *location = arena_printf(&arena, "hbase://127.0.0.1:%u?connect_timeout=1", port);
    assert_fails(hbase_client_open(location, &client, &err), "08001");
    assert_non_null(strstr(err.message, "refused"));
    const char *both = arena_printf(&arena, "hbase://127.0.0.1:%u,%s", port,
                                    getenv("BENNU_HBASE") + strlen(HBASE_SCHEME));
    assert_ok(hbase_client_open(both, &client, &err));
    hbase_client_close(client);

    pthread_t thread;
    assert_int_equal(listen(listener, 4), 0);
    assert_ok(thread_start(&thread, answer_as_a_web_server, &listener, &err));
    assert_fails(hbase_client_open(location, &client, &err), "08001");
    assert_non_null(strstr(err.message, "another protocol"));
    pthread_join(thread, NULL);
    assert_fails(hbase_client_open(location, &client, &err), "08001");
    assert_non_null(strstr(err.message, "no answer"));
    close(listener);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gets_of_many_rounds_come_back_in_their_places),
        cmocka_unit_test(a_get_and_a_short_scan_are_one_call_each),
        cmocka_unit_test(scans_give_just_their_range_in_whole_rows),
        cmocka_unit_test(rows_that_come_a_cell_at_a_time_are_joined),
        cmocka_unit_test(a_single_call_stays_in_its_region),
        cmocka_unit_test(conditions_decide_and_puts_mix_with_deletes),
        cmocka_unit_test(large_values_travel_whole),
        cmocka_unit_test(refusals_name_their_cause),
        cmocka_unit_test(tables_are_changed_disabled_and_emptied),
        cmocka_unit_test(a_lost_reply_is_asked_for_again_and_reported),
        cmocka_unit_test(damaged_replies_give_errors_or_sound_blocks),
        cmocka_unit_test(a_cancelled_call_leaves_the_client_usable),
        cmocka_unit_test(any_allocation_may_fail),
        cmocka_unit_test(threads_share_a_client),
        cmocka_unit_test(scans_and_gets_follow_splits_moves_and_merges),
        cmocka_unit_test(bad_locations_are_refused),
        cmocka_unit_test(what_is_not_hbase_is_refused_quickly),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
