/* records.h - packs the cluster's apps, drivers and workers as records. load.h reads them back. */
#pragma once

#include "cluster/state/cluster.h"

/* The record as it should be stored now, or NULL if there should be none. */
GBytes *record_pack(const struct cluster *cluster, enum folder folder, const char *id);
