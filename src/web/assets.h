/* assets.h - serves the files of src/ui/page, which are compiled into the program. They contain no
 * data about the cluster, so they need no token. */
#pragma once

#include "web/http.h"

/* An HTTP handler that serves the file @name. */
void assets_serve(void *unused, struct evhttp_request *request, const char *name);

/* For a handler that fills in index.html: its text, and the headers that it must be sent with. */
const char *assets_index(void);
void assets_add_policy(struct evhttp_request *request);

/* Replies 401 to a request that lacks the token. A browser gets the sign-in page, which obtains the
 * token and repeats the request; the server must serve assets_serve() at /ui for it. @token_source
 * is the URL of a master's page from which the browser can get the token, or "". */
void assets_ask_for_token(struct evhttp_request *request, const char *token_source);
