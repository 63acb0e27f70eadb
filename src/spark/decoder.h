/* decoder.h - takes typed values out of a Java object graph that a peer sent.
 *
 * The decoder keeps its first failure, and later calls return empty values, never NULL. So a caller
 * decodes a whole message and checks once, with decoder_finish(). What is returned belongs to the
 * arena.
 *
 * Back-references let a small stream stand for a huge message. The decoder therefore counts its
 * work, and fails at a limit. */
#pragma once

#include "spark/classes.h"
#include "spark/java.h"

struct decoder {
    struct arena *arena;
    unsigned families; /* those that match the class ids seen so far */
    size_t frame_size; /* if it is set, the limit on work is in proportion to it */
    size_t work;
    GError *error;
};

/* A value with the name of the field that held it, which error messages quote. */
struct named_value {
    const char *field;
    const struct java_value *value;
};

/* Returns false, and moves the failure to @error, if anything has failed. */
bool decoder_finish(struct decoder *decoder, GError **error);

void decoder_fail(struct decoder *decoder, struct named_value named, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* Fails with "expected @expected, found" and the type of @named. */
void decoder_fail_type(struct decoder *decoder, struct named_value named, const char *expected);

/* Counts @work, in bytes or steps. Returns false once anything has failed. */
bool decoder_spend(struct decoder *decoder, struct named_value named, size_t work);

/* Fails unless @object is of @class. Removes from the decoder's families those in which the class
 * has another id, and fails if none is left. An id that no family has is let through from a peer
 * of the newest family: it may be a later Spark, whose fields we can still read by name. */
void decode_class(struct decoder *decoder, struct named_value object, enum spark_class class);

/* Fails if @object has no field @name. Scala expands some private names to "some$Class$$name", and
 * those match too. */
struct named_value decode_field(struct decoder *decoder, struct named_value object,
                                const char *name);

/* The same, but a missing field gives a Java null and is no failure. */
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

/* The name of @object's class, or "" if it is no object. Scala 2.13 serializes a singleton as a
 * proxy, for which this gives the singleton's class. */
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
