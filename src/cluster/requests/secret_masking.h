/* secret_masking.h - keeps the cluster's secret out of the books. Workers give their own copy to
 * the programs that they run. */
#pragma once

#include "proto/codec.h"
#include "settings/settings.h"

/* pb_copy(), with asterisks in place of @secret, which may be NULL. A secret so short that it could
 * be any word is hidden only where Spark's key or variable names it. */
void *copy_without_secret(const void *message, const char *secret);

/* A copy of @driver, with what it needs to reach daemons that have @settings. */
Fs__DriverDescription *equip_driver(const Fs__DriverDescription *driver,
                                    const struct settings *settings, bool for_stock_worker);
