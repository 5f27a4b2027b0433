/* What the workers measured, gathered into one table of medians and ratios. */
#pragma once

#include <stdio.h>

#include "tests/bench/worker.h"

/* Bennu comes first. */
#define CONTENDERS_MAX 4
#define RUNS_MAX 15
#define MEASURES_MAX 512

struct measure {
    const char *workload;
    char name[64];
    char unit[4];
    struct {
        const char *label;
        double values[RUNS_MAX];
        size_t count;
    } contenders[CONTENDERS_MAX];
    struct answer answer;
    bool has_answer;
    bool answers_differ;
};

struct results {
    struct measure measures[MEASURES_MAX];
    size_t count;
};

/* Adds one line of a worker's output. Returns false if its answer differs from an earlier one. */
bool results_add(struct results *results, const char *workload, size_t contender, const char *label,
                 const char *line);
/* As Markdown. A ratio above 1 means that Bennu beats the best of the others. */
void results_print(struct results *results, FILE *file);
/* The ratios, as an SVG bar chart. */
void results_draw(struct results *results, FILE *file);
