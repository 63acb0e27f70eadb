/* validate.h - which apps, drivers and workers a leader accepts. Whatever passes can be scheduled
 * without overflow, and fits in its record. Stored records go through the same checks. */
#pragma once

#include "proto/codec.h"

struct cluster;
struct peer;

bool validate_app(const Fs__RegisterApplication *registration, GError **error);
bool validate_driver(const Fs__RequestSubmitDriver *submission, GError **error);
bool validate_health(const Fs__WorkerDescription *found, GError **error);
bool validate_worker(const Fs__RegisterWorker *registration, GError **error);

bool validate_token(const char *token, GError **error);

/* Allows 0 cores and 0 memory, because a stock worker lists its drivers without them. */
bool validate_processes(Fs__Process *const *processes, size_t count, GError **error);

/* @profiles is how many profiles the app would have, this one included. */
bool validate_profile(const Fs__Profile *profile, size_t profiles, GError **error);

/* Fails if @active, the cluster's apps or its drivers, has @most already. */
bool validate_active(const char *kind, const GQueue *active, int64_t most, GError **error);

/* Fails if workers and apps need 7/8 of the daemon's links already. The rest are kept for
 * operators, other masters and dials. */
bool validate_room_for_peer(const struct cluster *cluster, GError **error);

/* A link may serve only one peer, so this fails if the link already belongs to a peer other than
 * @sender. @holder is the peer that has the link, or NULL if it is free. @sender is the peer that
 * is registering on it, or NULL if that peer is new. */
bool validate_link(const struct peer *holder, const struct peer *sender, GError **error);
