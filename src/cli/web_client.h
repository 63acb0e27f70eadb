/* web_client.h - gets pages from workers, over one connection to each. Every HTTP request of the
 * command line is made here, with the token if the client has a secret. */
#pragma once

#include "client/client.h"

struct web_client;

struct web_client *web_client_new(const struct firesteel *client);

/* Drops what has not been answered, and calls nobody. */
void web_client_free(struct web_client *web);

/* Either @body is a page that came with the status 200 or 404, or @problem says why none did. */
typedef void page_fn(void *context, const char *body, size_t size, const char *problem);

/* Gets @path under @web_url. Calls @done once, perhaps before it returns. */
void web_client_get(struct web_client *web, const char *web_url, const char *path, page_fn *done,
                    void *context);
