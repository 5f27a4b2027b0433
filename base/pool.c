#include "base/pool.h"

#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>

/* One pool_run(), on its caller's stack. It is queued while it has tasks to hand out. */
struct job {
    struct job *next;
    pool_task *task;
    void *context;
    unsigned count;
    unsigned started;
    unsigned running;
    enum status status;
    struct error *err;
    pthread_cond_t finished;
};

struct pool {
    pthread_mutex_t mutex;
    pthread_cond_t work;
    struct job *jobs;
    bool stopping;
    atomic_uint threads;
    unsigned worker_count;
    pthread_t workers[POOL_THREADS_MAX];
};

unsigned pool_default_threads(void)
{
    cpu_set_t cores;
    if (sched_getaffinity(0, sizeof cores, &cores) != 0)
        return 1;
    return (unsigned)MIN(CPU_COUNT(&cores), POOL_THREADS_MAX);
}

enum status thread_start(pthread_t *thread, void *(*run)(void *), void *argument, struct error *err)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int failure = pthread_create(thread, NULL, run, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return failure == 0 ? STATUS_OK : error_system(err, failure, "could not start a thread");
}

enum status pool_create(unsigned threads, struct pool **pool, struct error *err)
{
    TRY_ALLOC(*pool = calloc(1, sizeof **pool), err);
    pthread_mutex_init(&(*pool)->mutex, NULL);
    pthread_cond_init(&(*pool)->work, NULL);
    pool_set_threads(*pool, threads);
    return STATUS_OK;
}

void pool_free(struct pool *pool)
{
    if (pool == NULL)
        return;
    pthread_mutex_lock(&pool->mutex);
    pool->stopping = true;
    pthread_cond_broadcast(&pool->work);
    pthread_mutex_unlock(&pool->mutex);
    for (unsigned i = 0; i < pool->worker_count; i++)
        pthread_join(pool->workers[i], NULL);
    pthread_cond_destroy(&pool->work);
    pthread_mutex_destroy(&pool->mutex);
    free(pool);
}

unsigned pool_threads(const struct pool *pool)
{
    return pool != NULL ? atomic_load(&pool->threads) : 1;
}

void pool_set_threads(struct pool *pool, unsigned threads)
{
    assert(threads >= 1 && threads <= POOL_THREADS_MAX);
    atomic_store(&pool->threads, threads);
}

static void dequeue(struct pool *pool, const struct job *job)
{
    struct job **link = &pool->jobs;
    while (*link != NULL && *link != job)
        link = &(*link)->next;
    if (*link != NULL)
        *link = job->next;
}

/* Runs the job's next task. The mutex is held on entry and on return. */
static void run_next(struct pool *pool, struct job *job)
{
    unsigned index = job->started++;
    job->running++;
    if (job->started == job->count)
        dequeue(pool, job);
    pthread_mutex_unlock(&pool->mutex);

    struct error err;
    enum status status = job->task(job->context, index, &err);

    pthread_mutex_lock(&pool->mutex);
    if (status != STATUS_OK && job->status == STATUS_OK) {
        job->status = status;
        *job->err = err;
        job->started = job->count;
        dequeue(pool, job);
    }
    if (--job->running == 0)
        pthread_cond_signal(&job->finished);
}

static void *work(void *argument)
{
    struct pool *pool = argument;
    pthread_mutex_lock(&pool->mutex);
    while (!pool->stopping) {
        if (pool->jobs != NULL)
            run_next(pool, pool->jobs);
        else
            pthread_cond_wait(&pool->work, &pool->mutex);
    }
    pthread_mutex_unlock(&pool->mutex);
    return NULL;
}

/* A thread that cannot start costs only speed, as callers run what no worker takes. */
static void start_workers(struct pool *pool)
{
    struct error ignored;
    while (pool->worker_count + 1 < pool_threads(pool) &&
           thread_start(&pool->workers[pool->worker_count], work, pool, &ignored) == STATUS_OK)
        pool->worker_count++;
}

enum status pool_run(struct pool *pool, unsigned count, pool_task *task, void *context,
                     struct error *err)
{
    if (count <= 1 || pool_threads(pool) == 1) {
        for (unsigned i = 0; i < count; i++)
            TRY(task(context, i, err));
        return STATUS_OK;
    }
    struct job job = {.task = task, .context = context, .count = count, .err = err};
    pthread_cond_init(&job.finished, NULL);
    pthread_mutex_lock(&pool->mutex);
    start_workers(pool);
    job.next = pool->jobs;
    pool->jobs = &job;
    pthread_cond_broadcast(&pool->work);
    while (job.started < job.count)
        run_next(pool, &job);
    while (job.running > 0)
        pthread_cond_wait(&job.finished, &pool->mutex);
    dequeue(pool, &job);
    pthread_mutex_unlock(&pool->mutex);
    pthread_cond_destroy(&job.finished);
    return job.status;
}
