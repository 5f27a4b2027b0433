#include "tests/bench/worker.h"

#include <ftw.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "base/bytes.h"
#include "base/clock.h"
#include "base/hash.h"

#define FILLER_SIZE (1 << 18)
#define FILLER_TEXT_MAX 1024

static char filler[FILLER_SIZE + FILLER_TEXT_MAX];
static double folder_bytes; /* nftw() passes no context. */

void die(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    _Exit(EXIT_FAILURE);
}

void *allocate(size_t count, size_t size)
{
    void *memory = calloc(count, size);
    if (memory == NULL)
        die("out of memory");
    return memory;
}

double seconds_now(void)
{
    return (double)clock_monotonic() / MICROS_PER_SECOND;
}

double peak_megabytes(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return (double)usage.ru_maxrss * 1024 / 1e6;
}

static void print_measure(const char *name, const char *unit, double value,
                          const struct answer *answer)
{
    printf("%s\t%s\t%.9g", name, unit, value);
    if (answer != NULL)
        printf("\t%" PRIx64 " %.17g %g", answer->digest, answer->numbers, answer->tolerance);
    putchar('\n');
}

void measure_rate(const char *name, size_t count, double start, const struct answer *answer)
{
    print_measure(name, "/s", (double)count / (seconds_now() - start), answer);
}

void measure_time(const char *name, double seconds, const struct answer *answer)
{
    print_measure(name, "ms", seconds * 1000, answer);
}

void measure_value(const char *name, const char *unit, double value)
{
    print_measure(name, unit, value, NULL);
}

static int add_file_size(const char *path, const struct stat *status, int kind)
{
    (void)path;
    folder_bytes += kind == FTW_F ? (double)status->st_size : 0;
    return 0;
}

void measure_size(const char *name, const char *folder)
{
    folder_bytes = 0;
    ftw(folder, add_file_size, 16);
    print_measure(name, "MB", folder_bytes / 1e6, NULL);
}

size_t scaled(const struct job *job, size_t count)
{
    return MAX((size_t)((double)count * job->scale / 1000), 1) * 1000;
}

uint32_t *shuffled(size_t count)
{
    uint32_t *numbers = allocate(count, sizeof *numbers);
    uint64_t random = 1;
    for (size_t i = 0; i < count; i++) {
        size_t other = random_below(&random, i + 1);
        numbers[i] = numbers[other];
        numbers[other] = (uint32_t)i;
    }
    return numbers;
}

size_t shuffled_at(size_t position, size_t count)
{
    int bits = 64 - __builtin_clzll(count);
    uint64_t mask = (UINT64_C(1) << bits) - 1;
    uint64_t number = position % count;
    do {
        for (int round = 0; round < 3; round++) {
            number = (number * UINT64_C(0x9E3779B97F4A7C15) + 1) & mask;
            number ^= number >> (bits / 2);
        }
    } while (number >= count);
    return number;
}

static void make_filler(void)
{
    uint64_t random = 2;
    for (size_t at = 0; at < sizeof filler; at++) {
        uint64_t word = hash_integer(random_below(&random, 1 + random_below(&random, 5000)));
        for (size_t length = 2 + word % 8; length > 0 && at + 1 < sizeof filler; length--)
            filler[at++] = (char)('a' + (word /= 26) % 26);
        filler[at] = ' ';
    }
}

struct slice filler_text(uint64_t hash, size_t size)
{
    assert(size <= FILLER_TEXT_MAX);
    return slice_make(filler + hash % FILLER_SIZE, size);
}

uint64_t digest_text(struct slice text)
{
    if (text.size < sizeof(uint64_t))
        return text.size + (text.size > 0 ? (uint8_t)text.data[0] : 0);
    return text.size + load_u64(text.data) + 3 * load_u64(text.data + text.size - sizeof(uint64_t));
}

int main(int argc, char **argv)
{
    const struct {
        const char *name;
        workload_fn *run;
    } workloads[] = {{"orders", workload_orders},       {"indexed", workload_indexed},
                     {"commits", workload_commits},     {"ycsb", workload_ycsb},
                     {"scans", workload_scans},         {"plans", workload_plans},
                     {"tpch", workload_tpch},           {"pgbench", workload_pgbench},
                     {"sustained", workload_sustained}, {"large", workload_large},
                     {"disk", workload_disk},           {"wide", workload_wide},
                     {"shell", workload_shell},         {"served", workload_served},
                     {"cluster", workload_cluster}};
    setvbuf(stdout, NULL, _IOLBF, 0);
    make_filler();
    for (size_t i = 0; argc == 6 && i < COUNT_OF(workloads); i++) {
        if (strcmp(argv[1], workloads[i].name) == 0 && workloads[i].run != NULL) {
            workloads[i].run(&(struct job){argv[2], strtod(argv[3], NULL), argv[4], argv[5]});
            return EXIT_SUCCESS;
        }
    }
    die("%s is a worker, which bench starts", argv[0]);
}
