/* page_renderer.h - prints the pages that grow with the cluster, a few milliseconds at a time, so
 * that the loop serves others meanwhile. One page is printed at a time, from one snapshot of the
 * snapshot. */
#pragma once

#include "proto/codec.h"
#include "web/http.h"

struct master_site;
struct page_renderer;

/* A page that is being printed. */
struct page {
    const struct master_site *site;
    const char *argument;
    Fs__MasterStateResponse *state;
    int64_t now_wall_ms;
    GString *text;

    /* The printer's own; zero and empty at first. */
    size_t section;
    size_t item;
    json_t *scratch; /* an object */
};

/* A kind of page. */
struct page_type {
    const char *content_type;
    Fs__Lists lists; /* those that its state must hold */
    /* Appends a small part to the text. Returns whether more is to come. */
    bool (*render_part)(struct page *page);
};

struct page_renderer *page_renderer_new(struct loop *loop, const struct master_site *site);

/* Refuses the requests that wait, so the HTTP server must still be there. */
void page_renderer_free(struct page_renderer *renderer);

/* Replies to @request from the loop. @type must outlive the renderer. @argument may be NULL. */
void page_renderer_serve(struct page_renderer *renderer, struct evhttp_request *request,
                         const struct page_type *type, const char *argument);
