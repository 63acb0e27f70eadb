/* peer.h - feeds frames recorded from Spark to a translator, and parses the frames that it
 * writes. */
#pragma once

#include "proto/codec.h"
#include "spark/translator.h"

enum {
    REST_OFFSET = 21 /* where the body starts, in a frame that has a request id */
};

typedef struct translator Translator;

static inline void translator_release(struct translator *translator)
{
    translator->free(translator);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Translator, translator_release)

/* What came of reading one frame. */
typedef struct outcome {
    Fs__Message *message;
    GBytes *reply;
    GError *error;
} Outcome;

void outcome_clear(struct outcome *outcome);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Outcome, outcome_clear)

/* The stock master of the samples: "Master" at 127.0.0.1:17077. */
extern const struct rpc_endpoint sample_master;

struct translator *accepted_link(void);

/* The frames of tests/samples/spark/@version/@name.bin, and the first of them. */
GPtrArray *sample_frames(const char *version, const char *name);
GBytes *sample_frame(const char *version, const char *name);

struct outcome receive(struct translator *link, GBytes *frame);

/* The same for a frame that must give a message and nothing else. */
Fs__Message *receive_message(struct translator *link, GBytes *frame);

GBytes *send_body(struct translator *link, const void *body, uint64_t request_id);

struct rpc_frame parse_frame(struct arena *arena, GBytes *bytes);

/* The value at a @path of field names, such as "driver.endpointAddress". */
const struct java_value *value_at(const struct java_value *object, const char *path);

/* A copy of @object with another @value there. */
const struct java_value *replace_at(struct arena *arena, const struct java_value *object,
                                    const char *path, const struct java_value *value);

/* The message that a sample gives on a new link. */
Fs__Message *receive_sample(const char *version, const char *name);

const struct java_value *response_body(struct arena *arena, GBytes *response);

/* Checks that every field of @ours has the same value as in @stock, which Spark sent. It skips
 * collections, whose form may differ. An object of a Spark class must also have as many fields as
 * in @stock, unless it is a singleton. */
void assert_matches_stock(const struct java_value *ours, const struct java_value *stock);

/* The same for the one-way message that @link writes for @body, against a recorded @sample. */
void assert_sent_as(struct translator *link, const void *body, const char *version,
                    const char *sample);

/* The value of an environment variable, or "(unset)". */
const char *variable(const Fs__Command *command, const char *name);

void assert_numbered(const char *text, const char *prefix, size_t number);
