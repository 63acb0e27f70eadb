/* Runs a target on each file that is named, in a build that has no libFuzzer. */
#include <stdio.h>
#include <stdlib.h>

#include "tests/fuzz/target.h"

int main(int argc, char **argv)
{
    LLVMFuzzerInitialize(&argc, &argv);
    for (int i = 1; i < argc; i++) {
        fprintf(stderr, "%s\n", argv[i]);
        g_autoptr(GError) error = NULL;
        g_autoptr(GMappedFile) file = g_mapped_file_new(argv[i], FALSE, &error);
        g_assert_no_error(error);
        size_t size = g_mapped_file_get_length(file);
        /* Copied to the heap, where ASan catches a read past the end. */
        g_autofree uint8_t *input = g_memdup2(g_mapped_file_get_contents(file), size);
        LLVMFuzzerTestOneInput(input, size);
    }
    return argc > 1 ? EXIT_SUCCESS : EXIT_FAILURE;
}
