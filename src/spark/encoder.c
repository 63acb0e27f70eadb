#include "spark/encoder.h"

#include <string.h>

/* Names and ids of the classes that are the same in every family. */
#define BOOLEAN "java.lang.Boolean", -3665804199014368530
#define INTEGER "java.lang.Integer", 1360826667806852920
#define EXCEPTION "java.lang.Exception", -3387516993124229948
#define THROWABLE "java.lang.Throwable", -3042686055658047285
#define ENUMERATION_VAL "scala.Enumeration$Val", -3501153230598116017
#define ENUMERATION_VALUE "scala.Enumeration$Value", 7091335633555234129
#define MODULE_PROXY "scala.runtime.ModuleSerializationProxy", 1
#define NONE "scala.None$", 5066590221178148012
#define SOME "scala.Some", 1234815782226070388

/* Scala 2.12 */
#define HASH_MAP_PROXY "scala.collection.immutable.HashMap$SerializationProxy", 2
#define LIST_PROXY "scala.collection.immutable.List$SerializationProxy", 1
#define LIST_END "scala.collection.immutable.ListSerializeEnd$", -8476791151975527571

/* Scala 2.13 */
#define COLLECTION_PROXY "scala.collection.generic.DefaultSerializationProxy", 3
#define ITERABLE_FACTORY "scala.collection.IterableFactory$ToFactory", 3
#define MAP_FACTORY "scala.collection.MapFactory$ToFactory", 3
#define HASH_MAP "scala.collection.immutable.HashMap$", 3
#define LIST "scala.collection.immutable.List$", 3
#define TUPLE "scala.Tuple2", 142951686315914362

const struct java_value *encode_object(const struct encoder *encoder, enum spark_class class,
                                       const struct java_member *fields)
{
    return java_object(encoder->arena, spark_class_name(class),
                       spark_class_id(class, encoder->family), NULL, fields);
}

static const struct java_value *singleton(const struct encoder *encoder, const char *class_name,
                                          int64_t class_id)
{
    if (encoder->family < SPARK_4_0)
        return java_object(encoder->arena, class_name, class_id, NULL, NO_FIELDS);
    const struct java_value *class = java_class_literal(encoder->arena, class_name, class_id);
    return java_object(encoder->arena, MODULE_PROXY, NULL, FIELDS({"moduleClass", class}));
}

const struct java_value *encode_singleton(const struct encoder *encoder, enum spark_class class)
{
    return singleton(encoder, spark_class_name(class), spark_class_id(class, encoder->family));
}

const struct java_value *encode_option(const struct encoder *encoder,
                                       const struct java_value *content)
{
    if (!content)
        return singleton(encoder, NONE);
    return java_object(encoder->arena, SOME, NULL, FIELDS({"value", content}));
}

const struct java_value *encode_optional_text(const struct encoder *encoder, const char *text)
{
    return encode_option(encoder, *text ? java_string(encoder->arena, text) : NULL);
}

const struct java_value *encode_enumeration(const struct encoder *encoder,
                                            enum spark_class enumeration, int32_t ordinal)
{
    struct arena *arena = encoder->arena;
    const struct java_value *outer = encode_singleton(encoder, enumeration);
    const struct java_value *base =
        java_object(arena, ENUMERATION_VALUE, NULL,
                    FIELDS({"$outer", outer}, {"scala$Enumeration$$outerEnum", outer}));
    return java_object(arena, ENUMERATION_VAL, base, FIELDS({"i", java_int(arena, ordinal)}));
}

const struct java_value *encode_boxed_boolean(struct arena *arena, bool truth)
{
    return java_object(arena, BOOLEAN, NULL, FIELDS({"value", java_boolean(arena, truth)}));
}

const struct java_value *encode_boxed_int(struct arena *arena, int32_t number)
{
    return java_object(arena, INTEGER, NULL, FIELDS({"value", java_int(arena, number)}));
}

const struct java_value *encode_exception(struct arena *arena, const char *message)
{
    const struct java_value *throwable =
        java_object(arena, THROWABLE, NULL, FIELDS({"detailMessage", java_string(arena, message)}));
    return java_object(arena, EXCEPTION, java_object_with_data(arena, throwable, NULL, 0),
                       NO_FIELDS);
}

/* ---- Collections ---- */

/* A copy of @proxy whose custom data is the number @size, and then @count @items. */
static const struct java_value *with_counted_items(struct arena *arena,
                                                   const struct java_value *proxy, size_t size,
                                                   const struct java_value *const *items,
                                                   size_t count)
{
    const struct java_value **data = JAVA_VALUES(arena, 1 + count);
    data[0] = java_raw_int(arena, (int32_t)size);
    memcpy(data + 1, items, count * sizeof *data);
    return java_object_with_data(arena, proxy, data, 1 + count);
}

/* Scala 2.13 serializes every collection as a DefaultSerializationProxy. That holds the items, and
 * the companion object that rebuilds the collection from them. */
static const struct java_value *default_proxy(struct arena *arena, const char *factory_name,
                                              int64_t factory_id,
                                              const struct java_value *companion,
                                              const struct java_value *const *items, size_t count)
{
    const struct java_value *factory =
        java_object(arena, factory_name, factory_id, NULL, FIELDS({"factory", companion}));
    const struct java_value *proxy =
        java_object(arena, COLLECTION_PROXY, NULL, FIELDS({"factory", factory}));
    return with_counted_items(arena, proxy, count, items, count);
}

const struct java_value *encode_list(const struct encoder *encoder,
                                     const struct java_value *const *items, size_t count)
{
    struct arena *arena = encoder->arena;
    if (encoder->family >= SPARK_4_0)
        return default_proxy(arena, ITERABLE_FACTORY, singleton(encoder, LIST), items, count);
    const struct java_value **data = JAVA_VALUES(arena, count + 1);
    memcpy(data, items, count * sizeof *data);
    data[count] = singleton(encoder, LIST_END);
    return java_object_with_data(arena, java_object(arena, LIST_PROXY, NULL, NO_FIELDS), data,
                                 count + 1);
}

const struct java_value *encode_texts(const struct encoder *encoder, char *const *texts,
                                      size_t count)
{
    const struct java_value **strings = JAVA_VALUES(encoder->arena, count);
    for (size_t i = 0; i < count; i++)
        strings[i] = java_string(encoder->arena, texts[i]);
    return encode_list(encoder, strings, count);
}

const struct java_value *encode_map(const struct encoder *encoder,
                                    const struct java_value *const *pairs, size_t count)
{
    struct arena *arena = encoder->arena;
    if (encoder->family < SPARK_4_0)
        return with_counted_items(arena, java_object(arena, HASH_MAP_PROXY, NULL, NO_FIELDS), count,
                                  pairs, 2 * count);
    const struct java_value **tuples = JAVA_VALUES(arena, count);
    for (size_t i = 0; i < count; i++)
        tuples[i] =
            java_object(arena, TUPLE, NULL, FIELDS({"_1", pairs[2 * i]}, {"_2", pairs[2 * i + 1]}));
    return default_proxy(arena, MAP_FACTORY, singleton(encoder, HASH_MAP), tuples, count);
}
