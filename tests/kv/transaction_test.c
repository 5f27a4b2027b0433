/* Isolation, locks and changes of spaces, with several sessions and threads. */
#include "tests/kv/store_fixture.h"

#define ACCOUNTS 200
#define TELLERS 16
#define BALANCE 100

struct bank {
    struct store_fixture fixture;
    struct store_session *first;
    struct store_session *second;
    uint32_t space;
};

static void bank_start(struct bank *bank, struct store_options options)
{
    fixture_start(&bank->fixture, options);
    bank->first = bank->fixture.session;
    bank->second = fixture_session(&bank->fixture);
    bank->space = numbers_create(bank->first, NULL);
    numbers_commit(bank->first, bank->space, 0, ACCOUNTS, BALANCE);
}

static void bank_finish(struct bank *bank)
{
    store_session_close(bank->second);
    fixture_finish(&bank->fixture);
}

static int64_t balance(struct bank *bank, struct store_session *session, int64_t account)
{
    return numbers_get(bank->fixture.store, session, bank->space, account, false);
}

static bool try_lock(struct bank *bank, struct store_session *session, int64_t account,
                     enum store_lock_mode mode)
{
    struct error err;
    bool granted;
    assert_ok(store_lock_row(session, bank->space, NUMBER_KEY(account), mode, &granted, &err));
    return granted;
}

TEST(writes_show_only_once_committed)
{
    struct error err;
    struct bank bank;
    bank_start(&bank, (struct store_options){0});
    struct store_view *view;
    store_begin(bank.first, STORE_READ_COMMITTED);
    assert_ok(numbers_write(bank.first, bank.space, 1, 7, &err));
    assert_int_equal(balance(&bank, bank.first, 1), 7);
    assert_int_equal(balance(&bank, bank.second, 1), BALANCE);
    assert_ok(store_view_open(bank.second, &view, &err));
    assert_true(store_view_is_current(view, bank.space));
    assert_ok(store_commit(bank.first, false, &err));
    assert_false(store_view_is_current(view, bank.space));
    store_view_close(view);
    assert_int_equal(balance(&bank, bank.second, 1), 7);
    bank_finish(&bank);
}

TEST(a_snapshot_conflicts_only_on_changed_rows)
{
    struct error err;
    struct bank bank;
    bank_start(&bank, (struct store_options){0});
    store_begin(bank.first, STORE_SNAPSHOT);
    assert_int_equal(balance(&bank, bank.first, 1), BALANCE);
    numbers_commit(bank.second, bank.space, 1, 2, 7);
    numbers_commit(bank.second, bank.space, 2, 3, NO_ROW);
    numbers_commit(bank.second, bank.space, ACCOUNTS, ACCOUNTS + 1, 7);
    assert_ok(store_compact(bank.second, bank.space, &err));
    assert_int_equal(balance(&bank, bank.first, 1), BALANCE);
    assert_int_equal(balance(&bank, bank.first, 2), BALANCE);
    assert_ok(numbers_write(bank.first, bank.space, 3, 0, &err));
    assert_fails(numbers_write(bank.first, bank.space, 1, 0, &err), "40001");
    assert_fails(numbers_write(bank.first, bank.space, 2, 0, &err), "40001");
    assert_fails(numbers_write(bank.first, bank.space, ACCOUNTS, 0, &err), "40001");
    store_rollback(bank.first);
    bank_finish(&bank);
}

TEST(erasing_spares_snapshots_and_yields_to_writers)
{
    struct error err;
    struct bank bank;
    bank_start(&bank, (struct store_options){0});
    const struct key_range range = {NUMBER_KEY(10), NUMBER_KEY(20)};
    bool done;
    store_begin(bank.first, STORE_READ_COMMITTED);
    assert_ok(numbers_write(bank.first, bank.space, 15, 7, &err));
    store_begin(bank.second, STORE_READ_COMMITTED);
    assert_ok(store_erase(bank.second, bank.space, &range, 1, &done, &err));
    assert_false(done);
    store_rollback(bank.first);

    store_begin(bank.first, STORE_SNAPSHOT);
    assert_int_equal(balance(&bank, bank.first, 15), BALANCE);
    assert_ok(store_erase(bank.second, bank.space, &range, 1, &done, &err));
    assert_true(done);
    assert_ok(store_commit(bank.second, false, &err));
    assert_ok(store_compact(bank.second, bank.space, &err));
    assert_int_equal(balance(&bank, bank.second, 15), NO_ROW);
    assert_int_equal(balance(&bank, bank.first, 15), BALANCE);
    assert_fails(numbers_write(bank.first, bank.space, 15, 0, &err), "40001");
    store_rollback(bank.first);
    bank_finish(&bank);
}

TEST(locks_conflict_by_mode_and_end_with_their_savepoint)
{
    struct error err;
    struct bank bank;
    bank_start(&bank, (struct store_options){0});
    store_begin(bank.first, STORE_READ_COMMITTED);
    store_begin(bank.second, STORE_READ_COMMITTED);
    assert_true(try_lock(&bank, bank.first, 1, STORE_LOCK_SHARED));
    uint64_t savepoint = store_savepoint(bank.first);
    assert_true(try_lock(&bank, bank.first, 1, STORE_LOCK_EXCLUSIVE));
    assert_false(try_lock(&bank, bank.second, 1, STORE_LOCK_SHARED));
    store_rollback_to(bank.first, savepoint);
    assert_true(try_lock(&bank, bank.second, 1, STORE_LOCK_SHARED));
    assert_false(try_lock(&bank, bank.second, 1, STORE_LOCK_EXCLUSIVE));

    store_set_lock_timeout(bank.second, 1);
    assert_fails(numbers_write(bank.second, bank.space, 1, 0, &err), "55P03");
    store_set_lock_timeout(bank.second, 0);
    bank.fixture.cancel.requested = true;
    assert_fails(numbers_write(bank.second, bank.space, 1, 0, &err), "57014");
    bank.fixture.cancel.requested = false;
    store_rollback(bank.first);
    assert_ok(numbers_write(bank.second, bank.space, 1, 0, &err));
    bank_finish(&bank);
}

TEST(a_spilled_transaction_lets_others_write_other_rows)
{
    struct error err;
    struct bank bank;
    bank_start(&bank, (struct store_options){.tuning.spill_size = 512});
    store_begin(bank.first, STORE_READ_COMMITTED);
    for (int64_t account = 0; account < ACCOUNTS; account += 2)
        assert_ok(numbers_write(bank.first, bank.space, account, 1, &err));
    numbers_commit(bank.second, bank.space, 1, 2, 7);
    store_begin(bank.second, STORE_READ_COMMITTED);
    assert_false(try_lock(&bank, bank.second, 0, STORE_LOCK_EXCLUSIVE));
    store_rollback(bank.second);
    assert_ok(store_commit(bank.first, true, &err));
    assert_int_equal(balance(&bank, bank.second, 0), 1);
    assert_int_equal(balance(&bank, bank.second, 1), 7);
    bank_finish(&bank);
}

TEST(very_many_row_locks_become_one_on_the_space)
{
    struct error err;
    struct bank bank;
    bank_start(&bank, (struct store_options){0});
    budget_set_limit(&bank.fixture.budget, 16 << 20);
    store_begin(bank.first, STORE_READ_COMMITTED);
    uint64_t savepoint = store_savepoint(bank.first);
    for (int64_t account = 0; account < 30000; account++)
        assert_true(try_lock(&bank, bank.first, account, STORE_LOCK_EXCLUSIVE));
    store_begin(bank.second, STORE_READ_COMMITTED);
    store_set_lock_timeout(bank.second, 1);
    assert_fails(numbers_write(bank.second, bank.space, 29999, 0, &err), "55P03");
    assert_false(try_lock(&bank, bank.second, 29999, STORE_LOCK_EXCLUSIVE));
    store_rollback_to(bank.first, savepoint);
    assert_ok(numbers_write(bank.second, bank.space, 29999, 0, &err));
    store_rollback(bank.first);
    bank_finish(&bank);
}

TEST(changes_of_spaces_follow_the_transaction)
{
    struct error err;
    struct bank bank;
    bank_start(&bank, (struct store_options){0});
    struct space_schema schema = numbers_schema();
    struct store_estimate estimate;
    struct store_view *before;
    struct store_view *after;
    uint32_t created;
    store_begin(bank.first, STORE_READ_COMMITTED);
    uint64_t savepoint = store_savepoint(bank.first);
    assert_ok(store_drop_space(bank.first, bank.space, &err));
    assert_ok(store_create_space(bank.first, &schema, NULL, 0, &created, &err));
    assert_fails(numbers_write(bank.first, bank.space, 1, 0, &err), "42P01");
    store_rollback_to(bank.first, savepoint);
    assert_fails(numbers_write(bank.first, created, 1, 0, &err), "42P01");
    assert_int_equal(balance(&bank, bank.first, 1), BALANCE);

    assert_ok(store_drop_space(bank.first, bank.space, &err));
    assert_ok(store_view_open(bank.second, &before, &err));
    assert_ok(store_commit(bank.first, true, &err));
    assert_ok(store_view_open(bank.second, &after, &err));
    assert_ok(store_estimate(before, bank.space, (struct key_range){0}, &estimate, &err));
    assert_int_equal(estimate.rows, ACCOUNTS);
    assert_fails(store_estimate(after, bank.space, (struct key_range){0}, &estimate, &err),
                 "42P01");
    store_view_close(before);
    store_view_close(after);
    bank_finish(&bank);
}

/* ---- Threads ---- */

struct teller {
    struct bank *bank;
    struct store_session *session;
    pthread_t thread;
    uint64_t random;
    unsigned transfers;
    pthread_barrier_t *barrier;
    struct error failure;
    atomic_bool done;
};

static void *lock_crosswise(void *argument)
{
    struct teller *teller = argument;
    store_begin(teller->session, STORE_READ_COMMITTED);
    enum status status =
        store_lock_object(teller->session, teller->random, STORE_LOCK_EXCLUSIVE, &teller->failure);
    pthread_barrier_wait(teller->barrier);
    if (status == STATUS_OK)
        status = store_lock_object(teller->session, (teller->random + 1) % 3, STORE_LOCK_SHARED,
                                   &teller->failure);
    teller->done = status == STATUS_OK;
    store_rollback(teller->session);
    return NULL;
}

TEST(a_deadlock_fails_exactly_one_waiter)
{
    struct bank bank;
    bank_start(&bank, (struct store_options){0});
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, 3);
    struct teller tellers[3];
    for (size_t i = 0; i < 3; i++) {
        tellers[i] = (struct teller){&bank, fixture_session(&bank.fixture), .random = i,
                                     .barrier = &barrier};
        assert_int_equal(pthread_create(&tellers[i].thread, NULL, lock_crosswise, &tellers[i]), 0);
    }
    unsigned failures = 0;
    for (size_t i = 0; i < 3; i++) {
        pthread_join(tellers[i].thread, NULL);
        failures += !tellers[i].done;
        assert_true(tellers[i].done || error_is(&tellers[i].failure, "40P01"));
        store_session_close(tellers[i].session);
    }
    assert_int_equal(failures, 1);
    pthread_barrier_destroy(&barrier);
    bank_finish(&bank);
}

static void *lock_and_leave(void *argument)
{
    struct teller *teller = argument;
    enum store_lock_mode mode = teller->random == 1 ? STORE_LOCK_EXCLUSIVE : STORE_LOCK_SHARED;
    teller->done =
        store_lock_row(teller->session, teller->bank->space, NUMBER_KEY((int64_t)teller->random),
                       mode, NULL, &teller->failure) == STATUS_OK;
    store_session_close(teller->session);
    return NULL;
}

TEST(a_cycle_through_a_queue_is_no_deadlock)
{
    struct error err;
    struct bank bank;
    bank_start(&bank, (struct store_options){0});
    struct teller writer = {&bank, fixture_session(&bank.fixture), .random = 1};
    struct teller reader = {&bank, fixture_session(&bank.fixture), .random = 2};
    store_begin(bank.first, STORE_READ_COMMITTED);
    store_begin(writer.session, STORE_READ_COMMITTED);
    store_begin(reader.session, STORE_READ_COMMITTED);
    assert_true(try_lock(&bank, bank.first, 2, STORE_LOCK_EXCLUSIVE));
    assert_true(try_lock(&bank, reader.session, 1, STORE_LOCK_SHARED));
    assert_int_equal(pthread_create(&writer.thread, NULL, lock_and_leave, &writer), 0);
    assert_int_equal(pthread_create(&reader.thread, NULL, lock_and_leave, &reader), 0);
    /* A shared lock is refused once the writer has joined the queue. */
    for (bool granted = true; granted; store_rollback(bank.second)) {
        store_begin(bank.second, STORE_READ_COMMITTED);
        granted = try_lock(&bank, bank.second, 1, STORE_LOCK_SHARED);
    }
    assert_ok(store_lock_row(bank.first, bank.space, NUMBER_KEY(1), STORE_LOCK_SHARED, NULL, &err));
    store_rollback(bank.first);
    pthread_join(writer.thread, NULL);
    pthread_join(reader.thread, NULL);
    assert_true(writer.done && reader.done);
    bank_finish(&bank);
}

static enum status add_to(struct teller *teller, int64_t amount, struct error *err)
{
    struct bank *bank = teller->bank;
    int64_t account =
        (int64_t)random_below(&teller->random, 1 + random_below(&teller->random, ACCOUNTS));
    TRY(store_lock_row(teller->session, bank->space, NUMBER_KEY(account), STORE_LOCK_EXCLUSIVE,
                       NULL, err));
    int64_t old = numbers_get(bank->fixture.store, teller->session, bank->space, account, true);
    return numbers_write(teller->session, bank->space, account, old + amount, err);
}

static enum status transfer(struct teller *teller, struct error *err)
{
    uint64_t choice = random_next(&teller->random);
    store_begin(teller->session, choice % 4 == 0 ? STORE_SNAPSHOT : STORE_READ_COMMITTED);
    TRY(store_lock_object(teller->session, 1,
                          choice % 97 == 0 ? STORE_LOCK_EXCLUSIVE : STORE_LOCK_SHARED, err));
    for (int pairs = choice % 13 == 0 ? 6 : 1; pairs > 0; pairs--) {
        TRY(add_to(teller, 5, err));
        TRY(add_to(teller, -5, err));
    }
    return store_commit(teller->session, choice % 3 != 0, err);
}

static void *run_teller(void *argument)
{
    struct teller *teller = argument;
    struct error *err = &teller->failure;
    while (teller->transfers > 0) {
        if (transfer(teller, err) == STATUS_OK)
            teller->transfers--;
        else if (error_is(err, "40P01") || error_is(err, "40001"))
            store_rollback(teller->session);
        else
            break;
    }
    store_session_close(teller->session);
    teller->done = true;
    return NULL;
}

static void check_total(struct store_fixture *fixture, uint32_t space)
{
    struct numbers_total total = numbers_total(fixture->store, fixture->session, space);
    assert_int_equal(total.rows, ACCOUNTS);
    assert_int_equal(total.sum, ACCOUNTS * BALANCE);
}

static void check_backup(struct bank *bank)
{
    struct error err;
    struct store_fixture copy = {.budget.limit = 1 << 26, .options = {.budget = &copy.budget}};
    struct fs *target;
    scratch_create(copy.path);
    assert_ok(fs_open_directory(copy.path, false, &target, &err));
    assert_ok(store_backup(bank->first, target, &err));
    fs_free(target);
    assert_ok(fixture_open(&copy, &err));
    check_total(&copy, bank->space);
    fixture_finish(&copy);
}

TEST(money_is_conserved_through_splits_and_backups)
{
    struct error err;
    struct bank bank;
    struct store_tuning tiny = {8192, 4096, 200, 2, 16};
    bank_start(&bank, (struct store_options){.tuning = tiny});
    struct teller *tellers = test_calloc(TELLERS, sizeof *tellers);
    for (size_t i = 0; i < TELLERS; i++) {
        tellers[i] =
            (struct teller){&bank, fixture_session(&bank.fixture),
                            .random = hash_combine(test_seed(), i), .transfers = test_rounds(120)};
        assert_int_equal(pthread_create(&tellers[i].thread, NULL, run_teller, &tellers[i]), 0);
    }
    for (size_t finished = 0, round = 0; finished < TELLERS; round++) {
        check_total(&bank.fixture, bank.space);
        if (round % 5 == 4)
            assert_ok(store_merge_regions(bank.first, bank.space, &err));
        else
            assert_ok(store_split_regions(bank.first, bank.space,
                                          NUMBER_KEY((int64_t)(hash_integer(round) % ACCOUNTS)),
                                          &err));
        check_total(&bank.fixture, bank.space);
        check_backup(&bank);
        while (finished < TELLERS && tellers[finished].done)
            pthread_join(tellers[finished++].thread, NULL);
    }
    for (size_t i = 0; i < TELLERS; i++) {
        if (tellers[i].transfers != 0)
            test_fail("%s", tellers[i].failure.message);
    }
    test_free(tellers);
    store_session_close(bank.second);
    fixture_reopen(&bank.fixture);
    check_total(&bank.fixture, bank.space);
    fixture_finish(&bank.fixture);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(writes_show_only_once_committed),
        cmocka_unit_test(a_snapshot_conflicts_only_on_changed_rows),
        cmocka_unit_test(erasing_spares_snapshots_and_yields_to_writers),
        cmocka_unit_test(locks_conflict_by_mode_and_end_with_their_savepoint),
        cmocka_unit_test(a_spilled_transaction_lets_others_write_other_rows),
        cmocka_unit_test(very_many_row_locks_become_one_on_the_space),
        cmocka_unit_test(changes_of_spaces_follow_the_transaction),
        cmocka_unit_test(a_deadlock_fails_exactly_one_waiter),
        cmocka_unit_test(a_cycle_through_a_queue_is_no_deadlock),
        cmocka_unit_test(money_is_conserved_through_splits_and_backups),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
