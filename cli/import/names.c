#include <unicode/utf8.h>

#include "base/icu.h"
#include "base/limit.h"
#include "cli/import/job.h"

/* With `joiner`, one of it stands for each run of other characters between two words. */
static const char *keep_words(struct arena *arena, struct slice name, uint8_t joiner)
{
    uint8_t kept[LIMIT_NAME_SIZE + 2 * U8_MAX_LENGTH];
    int32_t size = 0;
    bool after_gap = false;
    int32_t length = (int32_t)MIN(name.size, INT32_MAX);
    for (int32_t at = 0; at < length;) {
        UChar32 code;
        U8_NEXT_OR_FFFD((const uint8_t *)name.data, at, length, code);
        if ((U_MASK(icu.u_charType(code)) & (U_GC_L_MASK | U_GC_N_MASK | U_GC_M_MASK)) == 0 &&
            (code != joiner || code == 0)) {
            after_gap = true;
            continue;
        }
        int32_t before = size;
        if (after_gap && joiner != '\0' && size > 0 && kept[size - 1] != joiner && code != joiner)
            kept[size++] = joiner;
        after_gap = false;
        UChar32 lower = icu.u_tolower(code);
        U8_APPEND_UNSAFE(kept, size, lower);
        if (size > LIMIT_NAME_SIZE) {
            size = before;
            break;
        }
    }
    return arena_text(arena, slice_make(kept, (size_t)size));
}

const char *name_tidy(struct arena *arena, struct slice name)
{
    return keep_words(arena, name, '_');
}

/* Through the tidy name, so that a long header is cut where its column's name was. */
const char *name_key(struct arena *arena, struct slice name)
{
    const char *tidy = name_tidy(arena, name);
    return tidy != NULL ? keep_words(arena, slice_of(tidy), '\0') : NULL;
}

size_t target_find(const struct import *import, const char *key)
{
    for (size_t i = 0; *key != '\0' && i < import->targets.count; i++) {
        if (strcmp(import->targets.items[i].key, key) == 0)
            return i;
    }
    return NO_TARGET;
}
