/* ui.h - a master's web page, and the /api/ routes that it polls. Standbys serve them too.
 *
 * The master does the filtering, sorting and paging, so no reply grows with the cluster. The routes
 * are private to the page, and may change with any release. */
#pragma once

#include "master/pages/site.h"

struct ui;

/* Adds its routes to @server. */
struct ui *ui_new(struct loop *loop, struct http_server *server, const struct master_site *site);
void ui_free(struct ui *ui);
