/* records.h - the books, as the records that store them. load.h reads them back. */
#pragma once

#include "cluster/state/cluster.h"

/* The record as it should be stored now, or NULL if there should be none. */
GBytes *record_pack(const struct cluster *cluster, enum folder folder, const char *id);
