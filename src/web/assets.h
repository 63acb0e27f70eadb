/* assets.h - the files of ui/page/, which are compiled in. They hold nothing of a cluster's. */
#pragma once

#include "web/http.h"

/* A handler, which needs no context. */
void assets_serve(void *unused, struct evhttp_request *request, const char *name);

/* Refuses a request for want of the token. A browser gets a page that finds the token and asks
 * again with it, for which assets_serve() must be open at /ui. @token_source is the URL of a
 * master's page that may have the token, or "". */
void assets_ask_for_token(struct evhttp_request *request, const char *token_source);
