/* One made-up fragment's whole way: decoded, run on made-up rows, and its page read and merged. */
#pragma once

#include "base/slice.h"

enum trial_end {
    TRIAL_REFUSED, /* By the decoder. */
    TRIAL_FAILED,  /* With an error, while it ran. */
    TRIAL_READ,
    TRIAL_PAGE_REFUSED, /* The page was damaged on purpose. */
    TRIAL_END_COUNT,
};

/* Aborts if the client would refuse a page that nothing has damaged. */
enum trial_end trial_run(struct slice tape);
