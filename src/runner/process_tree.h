/* process_tree.h - finds and signals everything that a shepherd's process has started.
 *
 * While the shepherd lives, all of those are its descendants. If it is killed, the ones that called
 * setsid() have neither a parent nor a session in common with it. So each tree also carries a tag:
 * a random number in the soft RLIMIT_LOCKS. Linux has not enforced that limit since 2.4, and it is
 * inherited across fork(), setsid() and exec(), even with an emptied environment. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

/* How long to wait after SIGKILL before looking for processes that were forked meanwhile. */
enum {
    KILL_AGAIN_MS = 20
};

uint64_t process_tree_new_tag(void);

/* Tags the calling process, and so all that it starts. It works only if the hard limit is
 * unlimited, which is the default. */
void process_tree_set_tag(uint64_t tag);

/* Sends @signal_number to the processes that are in @shepherd's session or carry @tag, and to their
 * descendants, but not to @shepherd, which may be a zombie. Returns how many of them were alive.
 * @shepherd is -1 if its process id may have been reused. */
unsigned process_tree_signal(pid_t shepherd, uint64_t tag, int signal_number);
