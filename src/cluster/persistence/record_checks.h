/* record_checks.h - a stored record is trusted no more than a message from a peer. */
#pragma once

#include "proto/store.h"

/* The message in @record, for the caller to own, or NULL if a leader would set it aside. */
void *record_read(const struct record *record, GError **error);
