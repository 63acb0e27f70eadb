/* explain.h - why an app or a driver waits, in words, from the tests that the scheduler makes. */
#pragma once

#include "cluster/state/app.h"
#include "cluster/state/driver.h"

/* NULL if it has all that it asks for. The caller owns the result. */
char *explain_app(const struct app *app);
char *explain_driver(const struct driver *driver);
