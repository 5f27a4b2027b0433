/* The HBase tables that hold spaces: their names, their descriptors, and their removal. */
#pragma once

#include "kv/hbase/catalog/catalog.h"

/* What these calls work with. Their results and scratch lie in `arena`. */
struct table_job {
    const struct hbase_catalog *catalog;
    const struct hbase_caller *caller;
    struct arena *arena;
};

/* Names `space`'s table as close to the label as HBase allows, and as no table is named now. */
MUST_USE enum status hbase_table_choose_name(const struct table_job *job,
                                             const struct space_label *label,
                                             struct hbase_space *space, struct error *err);
/* Names the families that `previous`, which may be NULL, lacks. */
MUST_USE enum status hbase_table_name_families(const struct table_job *job,
                                               const struct space_label *label,
                                               const struct hbase_space *previous,
                                               struct hbase_space *space, struct error *err);
/* Sets the epoch, and the marker that goes with it. */
MUST_USE enum status hbase_table_set_epoch(const struct table_job *job, struct hbase_space *space,
                                           uint64_t epoch, struct error *err);
/* Fails with 0A000 if the cluster lacks a codec that the space names. */
MUST_USE enum status hbase_table_check_codecs(const struct table_job *job,
                                              const struct hbase_space *space, struct error *err);

MUST_USE enum status hbase_table_create(const struct table_job *job,
                                        const struct hbase_space *space, const struct slice *splits,
                                        size_t split_count, struct error *err);
/* Brings the descriptor up to `space`, and keeps what others have added to it. */
MUST_USE enum status hbase_table_modify(const struct table_job *job,
                                        const struct hbase_space *space, struct error *err);
/* Whether the descriptor has the space's epoch. Fails if the table is missing or another's. */
MUST_USE enum status hbase_table_is_current(const struct table_job *job,
                                            const struct hbase_space *space, bool *current,
                                            struct error *err);
/* Removes the tables side by side. Passes over one that is missing, or is not that space's. */
MUST_USE enum status hbase_tables_drop(const struct table_job *job, const struct loose_end *ends,
                                       size_t count, struct error *err);
/* Removes the namespaces of a named database that hold no table. */
MUST_USE enum status hbase_tables_drop_namespaces(const struct table_job *job, struct error *err);
