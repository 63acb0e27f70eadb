/* encoder.h - builds Spark's and Scala's objects in the form that one family of Spark versions
 * reads. What is returned belongs to the arena. */
#pragma once

#include "spark/classes.h"
#include "spark/java.h"

struct encoder {
    struct arena *arena;
    enum spark_family family;
};

/* @fields is as for java_object(). */
const struct java_value *encode_object(const struct encoder *encoder, enum spark_class class,
                                       const struct java_member *fields);

const struct java_value *encode_singleton(const struct encoder *encoder, enum spark_class class);

/* Some(@content), or None if it is NULL. */
const struct java_value *encode_option(const struct encoder *encoder,
                                       const struct java_value *content);

/* Some(@text), or None if it is empty. */
const struct java_value *encode_optional_text(const struct encoder *encoder, const char *text);

const struct java_value *encode_enumeration(const struct encoder *encoder,
                                            enum spark_class enumeration, int32_t ordinal);

const struct java_value *encode_boxed_boolean(struct arena *arena, bool truth);
const struct java_value *encode_boxed_int(struct arena *arena, int32_t number);

/* A java.lang.Exception with no stack trace. */
const struct java_value *encode_exception(struct arena *arena, const char *message);

const struct java_value *encode_list(const struct encoder *encoder,
                                     const struct java_value *const *items, size_t count);
const struct java_value *encode_texts(const struct encoder *encoder, char *const *texts,
                                      size_t count);

/* @pairs holds @count keys, each followed by its value. */
const struct java_value *encode_map(const struct encoder *encoder,
                                    const struct java_value *const *pairs, size_t count);
