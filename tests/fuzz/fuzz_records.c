/* A master that recovers from arbitrary stored records, and then gets arbitrary messages. */
#include "tests/fuzz/master_harness.h"
#include "tests/fuzz/target.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    master_harness_run(data, size, true);
    return 0;
}
