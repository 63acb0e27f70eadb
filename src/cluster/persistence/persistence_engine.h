/* persistence_engine.h - turns the dirty records into commits for the store, which ha/ implements.
 *
 * One commit is in flight at a time, and all changes made meanwhile share the next. It takes each
 * dirty record as it then stands. Its success releases the messages that were sent before it began.
 */
#pragma once

#include "cluster/state/app.h"
#include "cluster/state/driver.h"

/* The next commit stores the description of this new app or driver. */
void persist_application(const struct app *app);
void persist_driver(const struct driver *driver);

/* Sends the dirty records to the store as one commit. Does nothing if a commit is already in
 * flight, or if no record is dirty and no message is waiting for a commit. */
void commit_begin(struct cluster *cluster);
void commit_on_success(struct cluster *cluster);
