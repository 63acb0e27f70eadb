/* ui.h - a master's web page, and the /api/ paths that feed it, in any state.
 *
 * The page polls, and the master filters, sorts and pages for it, so no reply grows with the
 * cluster. The paths are private to the page, and may change with any release. */
#pragma once

#include "master/pages/site.h"

struct ui;

/* Adds its routes to @server. */
struct ui *ui_new(struct loop *loop, struct http_server *server, const struct master_site *site);
void ui_free(struct ui *ui);
