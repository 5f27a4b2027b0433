#include "index/job.h"

static enum status estimate_rows(const struct index_job *job, uint64_t *rows, struct error *err)
{
    struct store_view *view;
    struct store_estimate estimate = {0};
    TRY(store_view_open_latest(job->session, &view, err));
    enum status status =
        store_estimate(view, job->table->keyspace.space, (struct key_range){{0}}, &estimate, err);
    store_view_close(view);
    *rows = estimate.rows;
    return status;
}

enum status index_job_run(const struct index_job *job, struct job_progress *progress,
                          index_work *work, void *context, struct error *err)
{
    *progress = (struct job_progress){job, pthread_self()};
    if (job->progress != NULL)
        TRY(estimate_rows(job, &progress->total, err));
    struct arena arena = {0};
    struct eval_env env = {.context = job->context};
    struct table_site site = {job->store, job->session, job->table, &env, &arena};
    enum status status = work(job, &site, context, err);
    arena_free(&arena);
    return status;
}

void job_progress_add(struct job_progress *progress, uint64_t rows)
{
    const struct index_job *job = progress->job;
    uint64_t done = atomic_fetch_add_explicit(&progress->done, rows, memory_order_relaxed) + rows;
    if (job->progress != NULL && pthread_equal(pthread_self(), progress->session_thread))
        job->progress(job->progress_context, done, MAX(done, progress->total));
}
