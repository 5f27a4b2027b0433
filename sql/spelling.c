#include "sql/spelling.h"

#include <ctype.h>
#include <string.h>

#include "base/limit.h"

#define DISTANCE_MAX 3

/* A wrong case is the likeliest slip with quotes. */
static bool same_letter(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Levenshtein's distance, but with two swapped neighbours as one edit. */
static size_t edit_distance(const char *a, size_t a_size, const char *b, size_t b_size)
{
    size_t rows[3][LIMIT_NAME_SIZE + 1];
    for (size_t j = 0; j <= b_size; j++)
        rows[0][j] = j;
    for (size_t i = 1; i <= a_size; i++) {
        size_t *row = rows[i % 3];
        const size_t *above = rows[(i - 1) % 3];
        row[0] = i;
        for (size_t j = 1; j <= b_size; j++) {
            size_t replaced = above[j - 1] + !same_letter(a[i - 1], b[j - 1]);
            row[j] = MIN(replaced, MIN(row[j - 1], above[j]) + 1);
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
                same_letter(a[i - 2], b[j - 1]))
                row[j] = MIN(row[j], rows[(i - 2) % 3][j - 2] + 1);
        }
    }
    return rows[a_size % 3][b_size];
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
