/* What the implementations of index/build.h share. */
#pragma once

#include "index/build.h"
#include "index/site.h"

typedef enum status index_work(const struct index_job *job, const struct table_site *site,
                               void *context, struct error *err);

/* Runs `work` with a site of the job's table, which is freed afterwards. */
MUST_USE enum status index_job_run(const struct index_job *job, index_work *work, void *context,
                                   struct error *err);
void index_job_count_rows(const struct index_job *job, uint64_t rows);
