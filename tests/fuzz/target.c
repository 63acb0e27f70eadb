#include "tests/fuzz/target.h"

#include "base/log.h"

int LLVMFuzzerInitialize(int *argc G_GNUC_UNUSED, char ***argv G_GNUC_UNUSED)
{
    log_nothing();
    g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL);
    /* GLib's warnings, such as for a GError that is set twice, are bugs. Ours have no log
     * domain. */
    g_log_set_fatal_mask("GLib", G_LOG_LEVEL_WARNING);
    return 0;
}
