/* A store in a scratch folder, and a table of integer keys and one integer column, for tests. */
#pragma once

#include "kv/store.h"
#include "tests/scratch.h"
#include "tests/soak.h"
#include "tests/test.h"

/* What the helpers give for a row that is not there. */
#define NO_ROW INT64_MIN

struct store_fixture {
    char path[PATH_MAX];
    struct budget budget;
    struct store_options options;
    struct cancel cancel;
    struct store *store;
    struct store_session *session;
};

/* Opens a new store. `options` needs no file system, budget or pool. */
void fixture_start(struct store_fixture *fixture, struct store_options options);
/* Closes the store if it is open, checks that its memory is all returned, and removes its files. */
void fixture_finish(struct store_fixture *fixture);
void fixture_close(struct store_fixture *fixture);
MUST_USE enum status fixture_open(struct store_fixture *fixture, struct error *err);
void fixture_reopen(struct store_fixture *fixture);
struct store_session *fixture_session(struct store_fixture *fixture);
/* The total size of the files whose names end in `suffix`. */
uint64_t fixture_bytes(const struct store_fixture *fixture, const char *suffix);

struct space_schema numbers_schema(void);
uint32_t numbers_create(struct store_session *session, const struct space_schema *schema);

struct number_key {
    char bytes[8];
};

#define NUMBER_KEY(number) slice_make((struct number_key[]){number_key(number)}, 8)
struct number_key number_key(int64_t number);

/* In an open transaction. NO_ROW deletes. */
MUST_USE enum status numbers_write(struct store_session *session, uint32_t space, int64_t key,
                                   int64_t value, struct error *err);
/* Writes `value` to the keys from `first` on and before `end`, in a transaction of its own. */
void numbers_commit(struct store_session *session, uint32_t space, int64_t first, int64_t end,
                    int64_t value);
/* Through a new view, or with `latest` as a lock's holder reads. */
int64_t numbers_get(struct store *store, struct store_session *session, uint32_t space, int64_t key,
                    bool latest);

struct numbers_total {
    int64_t rows;
    int64_t sum;
};

struct numbers_total numbers_total(struct store *store, struct store_session *session,
                                   uint32_t space);

struct regions_total {
    size_t regions;
    uint64_t rows;
    uint64_t bytes;
    uint64_t runs;
    uint64_t reads;
    uint64_t writes;
};

struct regions_total regions_total(struct store_session *session, uint32_t space);
