/*
 * A space as HBase holds it: one table, with a column family for each of the space's.
 * Immutable and reference-counted, so safe from any thread. It needs no store or connection, and
 * travels to the region servers as bytes.
 */
#pragma once

#include "kv/state/definition.h"

/*
 * How long HBase keeps the traces of a row or an index entry that is gone: far longer than any
 * writer who has seen it can be paused.
 */
#define HBASE_GRACE_SECONDS 86400

struct hbase_space {
    uint32_t id;
    struct definition *definition; /* Its `schema`, and what follows from that, such as expiry. */
    struct slice table;            /* As HBase spells it: "namespace:name", or "name". */
    const struct slice *families;  /* HBase's names, by the family's id. */
    bool is_index;
    bool mapped;          /* The table is not ours: only read it, and as `mapping` says. */
    struct slice mapping; /* As in space_label. */

    /*
     * The fence against writers who hold an older definition. Each write proves its epoch. To the
     * coprocessor it states it, and is refused unless the descriptor has the same.
     * Otherwise it includes a cell of the `marker` family, which each new epoch renames; the cell
     * may be a tombstone, and nothing reads it. Indexes have no marker and are never fenced.
     */
    uint64_t epoch;
    struct slice marker;
    /*
     * The longest TTL that the space has had, if it has always had one; otherwise 0. HBase itself
     * then drops the cells that are older by the grace, so each write renews all of a row's.
     */
    int64_t longest_ttl;

    struct estimates *_Atomic estimates; /* Made on first use (kv/hbase/read/estimate.h). */
    atomic_int_least64_t push_support;   /* What kv/hbase/push/ has learnt of its servers. */
    struct arena arena;
    atomic_uint references;
};

static inline const struct space_schema *hbase_space_schema(const struct hbase_space *space)
{
    return &space->definition->schema;
}

void hbase_space_encode(struct buffer *out, const struct hbase_space *space);
/* Bad bytes give XX001. */
MUST_USE enum status hbase_space_decode(struct slice encoded, struct hbase_space **space,
                                        struct error *err);
struct hbase_space *hbase_space_ref(struct hbase_space *space);
void hbase_space_unref(struct hbase_space *space);
