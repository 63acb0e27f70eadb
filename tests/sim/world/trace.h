/* trace.h - prints what happens in a run, and ends it if a promise is broken. A run takes the same
 * steps whether it is traced or not. */
#pragma once

#include "world/world.h"

/* From now on, what the daemons log goes into @world's trace. */
void trace_logs(struct world *world);

#define TRACE(world, ...) ((world)->traced ? trace_line(world, __VA_ARGS__) : (void)0)
void trace_line(const struct world *world, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Traces a packed Message, with every field that is set. */
void trace_message(const struct world *world, const char *sender, GBytes *packed);

/* Unless @condition holds, says which promise is broken and how, and ends the program. */
#define REQUIRE(world, condition, promise, ...) \
    ((condition) ? (void)0 : report_broken(world, promise, __VA_ARGS__))
G_NORETURN void report_broken(const struct world *world, const char *promise, const char *format,
                              ...) G_GNUC_PRINTF(3, 4);
