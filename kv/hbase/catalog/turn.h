/*
 * The turn to change a database's catalog, which one session in the cluster has at a time.
 *
 * Its holder renews it, and whoever sees it go unrenewed for some seconds takes it over. Nothing
 * rests on that timing: each step is conditional on still holding the turn. The holder notes each
 * HBase table as a loose end before it touches it. Tying them up makes those tables agree with the
 * committed catalog, which is all there is to a rollback, to the clearing up after a commit, and to
 * the recovery from a holder's death.
 */
#pragma once

#include "kv/hbase/catalog/tables.h"

struct hbase_change {
    struct hbase_catalog *catalog;
    uint64_t holder;
    struct hbase_edition *base; /* What was committed when the turn began. */
    struct ledger ledger;       /* Heeds no cancellation: a step that has begun is seen through. */
    loose_end_list loose_ends;  /* Those that this session has noted. */
    struct arena arena;
    struct table_job job;
};

/* Waits for the turn, unless the session has it. The newest edition is then the committed one. */
MUST_USE enum status hbase_turn_take(struct hbase_session *session, struct error *err);
/* Ties up the loose ends and gives up the turn. What fails is left to the next holder. */
void hbase_turn_end(struct hbase_session *session);

/* Notes a loose end, and gives a new epoch. Fails with 40001 if the turn was lost. */
MUST_USE enum status hbase_turn_note(struct hbase_change *change, struct loose_end end,
                                     uint64_t *epoch, struct error *err);
MUST_USE enum status hbase_turn_draw_space(struct hbase_change *change, uint32_t *space,
                                           struct error *err);
void hbase_turn_explain_failure(struct store_session *session, struct error *err);
/* Commits the session's edition, and ends the turn either way. */
MUST_USE enum status hbase_turn_commit(struct hbase_session *session, struct error *err);

/* Waits while another process's DDL has the object's writers stand back. */
MUST_USE enum status hbase_turn_await_object(struct hbase_session *session, uint32_t object,
                                             struct error *err);
/* Waits for a lease, unless no other process is a member. */
MUST_USE enum status hbase_turn_outwait_others(struct hbase_catalog *catalog, struct ledger *ledger,
                                               struct error *err);
