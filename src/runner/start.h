/* start.h - the two steps from an assignment to a running process, in a shepherd. */
#pragma once

#include <sys/types.h>

#include "runner/assignment.h"
#include "runner/output.h"

struct start {
    struct plan *plan;
    GStrv argv;
    struct output *stdout_log;
    struct output *stderr_log;
    int work_claim;         /* on its app's or driver's folder, or -1 */
    GArray *scratch_claims; /* of int: on the worker's folder on each scratch disk, or -1 */
};

/* Makes the folders, builds the command line, opens the logs and fetches the jar. It may block for
 * long. @assignment must outlive the result. */
struct start *start_prepare(const struct assignment *assignment, GError **error);

/* Returns a child that leads its own process group and dies with the caller, or -1. */
pid_t start_process(const struct start *start, GError **error);

/* For after the process tree has ended. Saves the last output, and gives up the claims. */
void start_free(struct start *start);
typedef struct start Start;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Start, start_free)
