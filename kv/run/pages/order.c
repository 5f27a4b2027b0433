#include "kv/run/pages/order.h"

#include "kv/run/internal.h"

/* Rewriting this many rows costs about as much as one step does. */
#define ROWS_PER_STEP 8
#define STEPS_MIN 4096

/* It leans no further, so that the distant past does not outweigh the present. */
static int64_t limit_of(const struct run *run)
{
    return run->summary.rows / ROWS_PER_STEP + STEPS_MIN;
}

static int64_t leaning_of(const struct run *run)
{
    return atomic_load_explicit(&run->leaning, memory_order_relaxed);
}

/* A step that another thread overwrites does not matter. */
void run_lean(struct run *run, int64_t steps)
{
    const int64_t before = leaning_of(run), limit = limit_of(run);
    const int64_t after = MIN(MAX(before + steps, -limit), limit);
    if (after != before)
        atomic_store_explicit(&run->leaning, after, memory_order_relaxed);
}

bool run_wants_other_order(const struct run *run)
{
    return leaning_of(run) == (run->summary.interleaved ? -limit_of(run) : limit_of(run));
}

static int64_t total_leaning(const struct run_ref *runs, size_t count)
{
    int64_t total = 0;
    for (size_t i = 0; i < count; i++)
        total += leaning_of(runs[i].run);
    return total;
}

bool runs_want_interleaving(const struct run_ref *runs, size_t count)
{
    const int64_t total = total_leaning(runs, count);
    return total != 0 ? total > 0 : count > 0 && runs[count - 1].run->summary.interleaved;
}

void run_lean_like(struct run *run, const struct run_ref *runs, size_t count)
{
    run_lean(run, total_leaning(runs, count) / 2);
}
