#include "index/build.h"

#include "index/job.h"
#include "index/loader.h"
#include "index/table_scan.h"
#include "index/unique.h"

struct build {
    struct job_progress progress;
    struct loader *loader;
};

static enum status load_batch(void *context, unsigned worker, const struct batch *batch,
                              struct error *err)
{
    struct build *build = context;
    job_progress_add(&build->progress, batch->selection.count);
    return loader_append(build->loader, worker, batch, 0, err);
}

static enum status build_index(const struct index_job *job, const struct table_site *site,
                               void *context, struct error *err)
{
    struct build *build = context;
    struct column_set columns;
    TRY(column_set_init(&columns, job->table, site->arena, err));
    column_set_add_index(&columns, job->index);
    struct loader_request request = {job->index, LOAD_DISTINCT, pool_threads(job->pool),
                                     .timed = job->table->keyspace.schema.ttl != 0};
    TRY(loader_open(site, &request, &build->loader, err));

    struct table_scan scan = {job->view, job->pool,       job->context->cancel, job->table,
                              &columns,  request.workers, load_batch,           build};
    struct load_outcome outcome;
    TRY(table_scan_run(&scan, err));
    TRY(loader_finish(build->loader, &outcome, err));
    return job->index->unique ? unique_check_index(site, job->index, UNIQUE_ON_BUILD, err)
                              : STATUS_OK;
}

enum status index_build(const struct index_job *job, struct error *err)
{
    struct build build = {0};
    return index_job_run(job, &build.progress, build_index, &build, err);
}
