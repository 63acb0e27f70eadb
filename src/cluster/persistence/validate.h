/* validate.h - what the books accept. Whatever passes can be scheduled without overflow, and fits
 * in its record. Recovery puts stored records through the same checks. */
#pragma once

#include "proto/codec.h"

struct peer;

bool validate_app(const Fs__RegisterApplication *registration, GError **error);
bool validate_driver(const Fs__RequestSubmitDriver *submission, GError **error);
bool validate_worker(const Fs__RegisterWorker *registration, GError **error);

/* A stock worker does not say all that its processes hold. */
bool validate_processes(Fs__Process *const *processes, size_t count, GError **error);

/* @profiles is how many its app would have, with this one. */
bool validate_profile(const Fs__Profile *profile, size_t profiles, GError **error);

/* Whether one more of these may be queued. */
bool validate_queue(const char *kind, const GQueue *queue, int64_t most, GError **error);

/* A link serves one peer. @holder has it now and @claimant asks for it; either may be NULL. */
bool validate_link(const struct peer *holder, const struct peer *claimant, GError **error);

/* Copies that are short enough to be stored by the hundred. */
char *text_abridge(const char *text);
Fs__ProcessStatus *status_abridge(const Fs__ProcessStatus *status);
