/* decoder.h - takes typed values out of a Java graph that a peer sent.
 *
 * The first failure is kept. Calls after it return empty values, never NULL, so a message is
 * decoded with no checks in between, and checked once. What is returned belongs to the arena. Work
 * is counted, because back-references let a small stream stand for a huge message. */
#pragma once

#include "spark/classes.h"
#include "spark/java.h"

struct decoder {
    struct arena *arena;
    unsigned families; /* the set of families that the peer may be of */
    size_t frame_size; /* if it is set, a small frame is allowed less work */
    size_t work;
    GError *error;
};

/* A value, and the field that it came from, for errors to name. */
struct named_value {
    const char *field;
    const struct java_value *value;
};

/* Hands the failure, if there was one, to @error. */
bool decoder_finish(struct decoder *decoder, GError **error);

void decoder_fail(struct decoder *decoder, struct named_value named, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* Fails, and names what @named holds in place of @expected. */
void decoder_fail_type(struct decoder *decoder, struct named_value named, const char *expected);

/* Counts @work, in bytes or steps. Returns false once anything has failed. */
bool decoder_spend(struct decoder *decoder, struct named_value named, size_t work);

/* Requires an object of @class, and narrows the peer's families down to those that its id fits. */
void decode_class(struct decoder *decoder, struct named_value object, enum spark_class class);

/* Also finds a field whose name Scala has expanded to "some$Class$$name". */
struct named_value decode_field(struct decoder *decoder, struct named_value object,
                                const char *name);

/* The same for a field that the class need not have. */
struct named_value decode_field_or_null(struct decoder *decoder, struct named_value object,
                                        const char *name);

char *decode_text(struct decoder *decoder, struct named_value string);

/* The same for a string that may be null. */
char *decode_text_or_empty(struct decoder *decoder, struct named_value string);

bool decode_boolean(struct decoder *decoder, struct named_value truth);

/* A primitive int or long, or a java.lang.Integer. */
int64_t decode_number(struct decoder *decoder, struct named_value number);

/* The same for one that must be from 0 to @last. */
int32_t decode_index(struct decoder *decoder, struct named_value number, int32_t last);

/* Whether @option is a Some. If so, sets @content. */
bool decode_option(struct decoder *decoder, struct named_value option, struct named_value *content);

/* The class of @object or, if it stands in for a Scala singleton, of that. "" for no object. */
const char *decode_class_name(const struct java_value *object);

static inline char *text_field(struct decoder *decoder, struct named_value object, const char *name)
{
    return decode_text(decoder, decode_field(decoder, object, name));
}

static inline int64_t number_field(struct decoder *decoder, struct named_value object,
                                   const char *name)
{
    return decode_number(decoder, decode_field(decoder, object, name));
}

static inline int32_t id_field(struct decoder *decoder, struct named_value object, const char *name)
{
    return decode_index(decoder, decode_field(decoder, object, name), INT32_MAX);
}
