#include "takeover/page_reader.h"

#include "web/web_client.h"

enum {
    /* A web client keeps its connections, so each batch of workers gets a new one. */
    BATCH_SIZE = 128,
    /* A busy JVM can take longer than the client's timeout to make its first page. */
    MAX_TRIES = 4,
};

struct request {
    struct page_reader *reader;
    const Fs__WorkerDescription *worker;
    unsigned tries;
};

struct page_reader {
    struct loop *loop;
    struct import *import;
    struct web_client *web;
    struct request *requests; /* one for each worker */
    GQueue unsent;
    unsigned unanswered;
};

struct page_reader *page_reader_new(struct loop *loop, struct import *import)
{
    /* The pages are read for the drivers alone. */
    unsigned count = import->drivers->len > 0 ? import->workers->len : 0;
    struct page_reader *reader = g_new(struct page_reader, 1);
    *reader = (struct page_reader){loop, import, .requests = g_new(struct request, count)};
    for (unsigned i = 0; i < count; i++) {
        const Fs__WorkerRecord *record = import->workers->pdata[i];
        reader->requests[i] = (struct request){reader, record->description, 0};
        g_queue_push_tail(&reader->unsent, &reader->requests[i]);
    }
    return reader;
}

void page_reader_free(struct page_reader *reader)
{
    g_clear_pointer(&reader->web, web_client_free);
    g_queue_clear(&reader->unsent);
    g_free(reader->requests);
    g_free(reader);
}

static void on_page(void *context, const char *body, size_t size, const char *problem)
{
    struct request *request = context;
    request->reader->unanswered--;
    if (problem && ++request->tries < MAX_TRIES)
        g_queue_push_tail(&request->reader->unsent, request);
    else
        import_add_page(request->reader->import, request->worker, body, size, problem);
}

static void request_batch(struct page_reader *reader)
{
    g_clear_pointer(&reader->web, web_client_free);
    reader->web = web_client_new(reader->loop, NULL);
    while (reader->unanswered < BATCH_SIZE && reader->unsent.length > 0) {
        struct request *request = g_queue_pop_head(&reader->unsent);
        reader->unanswered++;
        web_client_get(reader->web, request->worker->web_ui_url, "", on_page, request);
    }
}

bool page_reader_advance(struct page_reader *reader)
{
    if (reader->unanswered == 0 && reader->unsent.length > 0)
        request_batch(reader);
    if (reader->unanswered > 0)
        return false;
    import_finish(reader->import);
    return true;
}
