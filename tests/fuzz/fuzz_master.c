/* A master that gets arbitrary native and Spark messages, while time passes and leaders change. */
#include "tests/fuzz/master_harness.h"
#include "tests/fuzz/target.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    master_harness_run(data, size, false);
    return 0;
}
