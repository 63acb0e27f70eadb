/* proxy_path.h - translates between the reverse proxy's paths and the URLs of workers and apps.
 *
 * A path is /proxy/ID/REST, or the same behind /pass/PASS. The pass comes first, because Spark's
 * scripts find their server by cutting the page's URL after "proxy" and the id. */
#pragma once

#include <glib.h>
#include <stdbool.h>

struct proxy_path {
    char *pass; /* NULL if it has none */
    char *id;   /* decoded */
    char *rest; /* as it was sent: empty, or with a slash in front */
};

/* Returns NULL if @path has neither form, or if a server could take its rest to lead upwards. */
struct proxy_path *proxy_path_parse(const char *path);
void proxy_path_free(struct proxy_path *path);
typedef struct proxy_path ProxyPath;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ProxyPath, proxy_path_free)

/* Without a slash in front. @pass and @query may be NULL. */
char *proxy_path_format(const char *pass, const char *id, const char *rest, const char *query);

/* Whether it may kill a job or a stage. Spark's UI does that even for a GET. */
bool proxy_path_kills(const struct proxy_path *path);

/* The URL of @rest and @query on a server. NULL unless @web_url is an http or https URL. */
GUri *proxy_url_at(const char *web_url, const char *rest, const char *query);

/* Where to send a client that asked for @path, if the server answered @url with this Location. It
 * is formatted like proxy_path_format(). NULL if it leads away from that server. */
char *proxy_path_of_location(const struct proxy_path *path, GUri *url, const char *location);
