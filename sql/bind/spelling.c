#include "sql/bind/spelling.h"

#include <ctype.h>
#include <string.h>

#include "base/limit.h"

#define DISTANCE_MAX 3

/* Levenshtein's distance, ignoring ASCII case: a wrong case is the likeliest slip with quotes. */
static size_t edit_distance(const char *a, size_t a_size, const char *b, size_t b_size)
{
    size_t row[LIMIT_NAME_SIZE + 1];
    for (size_t j = 0; j <= b_size; j++)
        row[j] = j;
    for (size_t i = 0; i < a_size; i++) {
        size_t diagonal = row[0];
        row[0] = i + 1;
        for (size_t j = 0; j < b_size; j++) {
            bool same = tolower((unsigned char)a[i]) == tolower((unsigned char)b[j]);
            size_t replaced = diagonal + !same;
            diagonal = row[j + 1];
            row[j + 1] = MIN(replaced, MIN(row[j], row[j + 1]) + 1);
        }
    }
    return row[b_size];
}

bool spelling_offer(struct spelling *spelling, const char *candidate)
{
    size_t size = strnlen(spelling->wanted, LIMIT_NAME_SIZE);
    size_t distance =
        edit_distance(spelling->wanted, size, candidate, strnlen(candidate, LIMIT_NAME_SIZE));
    if (distance > MIN(size / 2, DISTANCE_MAX) ||
        (spelling->best != NULL && distance >= spelling->distance))
        return false;
    spelling->best = candidate;
    spelling->distance = distance;
    return true;
}
