/* page_renderer.h - renders the pages whose size grows with the cluster, such as /json/. It works a
 * few milliseconds at a time, so that the event loop keeps serving others. Pages are rendered one
 * after another, each from a single snapshot of the cluster's state. */
#pragma once

#include "proto/codec.h"
#include "web/http.h"

struct master_site;
struct page_renderer;

/* A page that is being rendered. */
struct page {
    const struct master_site *site;
    const char *argument;
    Fs__MasterStateResponse *state;
    int64_t now_wall_ms;
    GString *text;
    Fs__QueuesResponse *queues; /* NULL unless its type wants them, and there is a queue file */

    /* For render_part() to keep its place in. They start as zero and empty. */
    size_t section;
    size_t item;
    json_t *scratch; /* an object */
};

/* A kind of page. */
struct page_type {
    const char *content_type;
    Fs__Lists lists; /* the lists that its snapshot must include */
    /* Appends a small part to the text. Returns whether more is to come. */
    bool (*render_part)(struct page *page);
    bool wants_queues;
};

struct page_renderer *page_renderer_new(struct loop *loop, const struct master_site *site);

/* Answers the waiting requests with 503, so the HTTP server must still exist. */
void page_renderer_free(struct page_renderer *renderer);

/* Replies to @request later, from the loop. @type must outlive @renderer. @argument may be NULL. */
void page_renderer_serve(struct page_renderer *renderer, struct evhttp_request *request,
                         const struct page_type *type, const char *argument);
