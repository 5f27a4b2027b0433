/* How long randomised tests run, and from which seed: BENNU_SOAK and BENNU_SEED set them. */
#pragma once

#include <stdint.h>
#include <stdlib.h>

static inline uint64_t test_setting(const char *name)
{
    const char *text = getenv(name);
    return text != NULL ? strtoull(text, NULL, 10) : 1;
}

static inline uint64_t test_seed(void)
{
    return test_setting("BENNU_SEED");
}

static inline uint64_t test_rounds(uint64_t usual)
{
    return usual * test_setting("BENNU_SOAK");
}
