#include "tests/bench/results.h"

#include <math.h>
#include <stdlib.h>

static struct measure *find(struct results *results, const char *workload, const char *name)
{
    for (size_t i = 0; i < results->count; i++) {
        struct measure *measure = &results->measures[i];
        if (measure->workload == workload && strcmp(measure->name, name) == 0)
            return measure;
    }
    assert(results->count < MEASURES_MAX);
    struct measure *measure = &results->measures[results->count++];
    measure->workload = workload;
    snprintf(measure->name, sizeof measure->name, "%s", name);
    return measure;
}

static bool agrees(struct measure *measure, const char *text)
{
    char *end;
    struct answer answer = {.digest = strtoull(text, &end, 16)};
    answer.numbers = strtod(end, &end);
    answer.tolerance = strtod(end, NULL);
    if (!measure->has_answer)
        measure->answer = answer;
    measure->has_answer = true;
    return answer.digest == measure->answer.digest &&
           fabs(answer.numbers - measure->answer.numbers) <= answer.tolerance;
}

bool results_add(struct results *results, const char *workload, size_t contender, const char *label,
                 const char *line)
{
    char name[64];
    char unit[4];
    int used = 0;
    if (sscanf(line, "%63[^\t]\t%3[^\t]\t%n", name, unit, &used) != 2)
        return false;
    struct measure *measure = find(results, workload, name);
    memcpy(measure->unit, unit, sizeof unit);
    char *end;
    double value = strtod(line + used, &end);
    measure->contenders[contender].label = label;
    if (!isnan(value))
        measure->contenders[contender].values[measure->contenders[contender].count++] = value;
    bool agreed = *end != '\t' || agrees(measure, end);
    measure->answers_differ |= !agreed;
    return agreed && (contender > 0 || !isnan(value));
}

static int compare_values(const void *a, const void *b)
{
    return COMPARE(*(const double *)a, *(const double *)b);
}

static double median(struct measure *measure, size_t contender)
{
    double *values = measure->contenders[contender].values;
    size_t count = measure->contenders[contender].count;
    qsort(values, count, sizeof *values, compare_values);
    return count == 0 ? NAN : (values[(count - 1) / 2] + values[count / 2]) / 2;
}

static double ratio(struct measure *measure)
{
    double worst = NAN;
    for (size_t i = 1; i < CONTENDERS_MAX; i++) {
        double quotient = median(measure, 0) / median(measure, i);
        worst = fmin(worst, strcmp(measure->unit, "/s") == 0 ? quotient : 1 / quotient);
    }
    return worst;
}

static int format_value(char *text, size_t size, double value, const char *unit)
{
    if (isnan(value))
        return snprintf(text, size, "no result");
    const char *prefix = " ";
    if (strcmp(unit, "/s") == 0) {
        prefix = value >= 1e6 ? "M" : value >= 1e3 ? "K" : "";
        value /= value >= 1e6 ? 1e6 : value >= 1e3 ? 1e3 : 1;
    }
    return snprintf(text, size, "%.*f%s%s",
                    value >= 100  ? 0
                    : value >= 10 ? 1
                    : value >= 1  ? 2
                                  : 3,
                    value, prefix, unit);
}

void results_print(struct results *results, FILE *file)
{
    fprintf(file, "| %-10s | %-40s | %10s | %-40s | %6s |\n", "Workload", "Measure", "Bennu",
            "Others", "Ratio");
    fprintf(file, "|---|---|--:|---|--:|\n");
    for (size_t i = 0; i < results->count; i++) {
        struct measure *measure = &results->measures[i];
        char own[32] = "";
        char others[128] = "";
        char verdict[32] = "";
        int size = 0;
        if (measure->contenders[0].label != NULL)
            format_value(own, sizeof own, median(measure, 0), measure->unit);
        for (size_t c = 1; c < CONTENDERS_MAX; c++) {
            if (measure->contenders[c].label == NULL)
                continue;
            size += snprintf(others + size, sizeof others - (size_t)size, "%s%s ",
                             size > 0 ? ", " : "", measure->contenders[c].label);
            size += format_value(others + size, sizeof others - (size_t)size, median(measure, c),
                                 measure->unit);
        }
        if (!isnan(ratio(measure)))
            snprintf(verdict, sizeof verdict, "%.2fx", ratio(measure));
        fprintf(file, "| %-10s | %-40s | %10s | %-40s | %6s |\n", measure->workload, measure->name,
                own, others, measure->answers_differ ? "ANSWERS DIFFER" : verdict);
    }
}

void results_draw(struct results *results, FILE *file)
{
    enum { ROW = 16, TOP = 44, AXIS = 560, DOUBLING = 45, REACH = 4, WIDTH = 800 };
    int rows = 0;
    for (size_t i = 0; i < results->count; i++)
        rows += !isnan(ratio(&results->measures[i]));
    int bottom = TOP + rows * ROW;
    fprintf(
        file,
        "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%d' font-family='sans-serif' "
        "font-size='11'>\n<rect width='100%%' height='100%%' fill='white'/>\n"
        "<text x='8' y='18' font-size='13'>Bennu against the best of the others; to the right is "
        "better</text>\n",
        WIDTH, bottom + 8);
    for (int power = -REACH; power <= REACH; power++) {
        int x = AXIS + power * DOUBLING;
        fprintf(file,
                "<path d='M%d %dV%d' stroke='%s'/><text x='%d' y='%d' "
                "text-anchor='middle'>%s%dx</text>\n",
                x, TOP - 4, bottom, power == 0 ? "#333" : "#ddd", x, TOP - 8, power < 0 ? "1/" : "",
                1 << abs(power));
    }
    int y = TOP;
    for (size_t i = 0; i < results->count; i++) {
        struct measure *measure = &results->measures[i];
        double value = ratio(measure);
        if (isnan(value))
            continue;
        double length = fmax(-REACH, fmin(REACH, log2(value))) * DOUBLING;
        fprintf(file,
                "<text x='8' y='%d'>%s: %s</text><rect x='%.0f' y='%d' width='%.0f' height='%d' "
                "fill='%s'/>"
                "<text x='%.0f' y='%d'>%.2fx</text>\n",
                y + 11, measure->workload, measure->name, AXIS + fmin(length, 0), y + 2,
                fabs(length), ROW - 4, length >= 0 ? "#1f77b4" : "#e07b39",
                AXIS + fmax(length, 0) + 4, y + 11, value);
        y += ROW;
    }
    fputs("</svg>\n", file);
}
