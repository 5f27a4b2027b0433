/* What the implementations of index/build.h share. */
#pragma once

#include "index/build.h"
#include "index/site.h"

struct job_progress {
    const struct index_job *job;
    pthread_t session_thread;
    atomic_uint_least64_t done;
    uint64_t total;
};

typedef enum status index_work(const struct index_job *job, const struct table_site *site,
                               void *context, struct error *err);

/* Sets `progress` up, and runs `work` with a site of the job's table, which is freed afterwards. */
MUST_USE enum status index_job_run(const struct index_job *job, struct job_progress *progress,
                                   index_work *work, void *context, struct error *err);
/* Safe from any thread. */
void job_progress_add(struct job_progress *progress, uint64_t rows);
