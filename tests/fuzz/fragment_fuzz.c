/*
 * Makes a fragment and rows from the input, sound or not, and runs what the decoder accepts as a
 * region server would. Then reads the page and merges its states, sound or not, as a client would.
 */
#include "tests/regionserver/trial.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    trial_run(slice_make(data, size));
    return 0;
}
