/* home.h - the page at a master's "/".
 *
 * In a browser, scripts draw it. For start-up scripts and monitors that search the HTML, it also
 * holds the summary, the workers and the running apps, in the words and tags of Spark's own page.
 * The page needs no token, so without one it holds only the status, which /readyz gives too. A
 * browser also gets only that, so that what it loads does not grow with the cluster. */
#pragma once

#include "master/pages/site.h"

void home_serve(const struct master_site *site, struct evhttp_request *request);
