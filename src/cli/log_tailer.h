/* log_tailer.h - copies the logs of processes from their workers to an outlet, whenever the
 * client's loop runs. stdout goes to stdout and stderr to stderr, unless both go to stdout as JSON.
 */
#pragma once

#include "cli/log_formatter.h"
#include "cli/output_queue.h"
#include "client/client.h"

struct log_tailer;

/* The client and the outlet must outlive the result. */
struct log_tailer *log_tailer_new(const struct firesteel *client, struct output_queue *output,
                                  struct log_style style);
void log_tailer_free(struct log_tailer *tailer);
typedef struct log_tailer LogTailer;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LogTailer, log_tailer_free)

/* Follows a process's logs from where it last left off. @site is its worker's web URL. */
void log_tailer_follow(struct log_tailer *tailer, const Fs__ProcessId *id, const char *web_url);

/* Reads them as far as they go now, unless that has been done since they were last followed. Then
 * writes @farewell, which may be NULL, as a note. */
void log_tailer_finish(struct log_tailer *tailer, const Fs__ProcessId *id, const char *web_url,
                       const char *end_note);

/* Finishes all that have not been followed since the last call of this. */
void log_tailer_finish_unfollowed(struct log_tailer *tailer);

void log_tailer_finish_all(struct log_tailer *tailer);

/* Whether all that was read has been written and no more is to come, or the outlet has failed. */
bool log_tailer_is_done(struct firesteel *client, void *tailer);

/* Whether some log could not be read to its end. A note has said so. */
bool log_tailer_has_failed(const struct log_tailer *tailer);
