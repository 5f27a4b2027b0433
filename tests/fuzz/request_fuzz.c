/* Makes a table's description, writes and a request for a page from the input, and serves them. */
#include "tests/regionserver/requests.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    requests_run(slice_make(data, size));
    return 0;
}
