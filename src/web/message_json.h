/* message_json.h - any owned message as JSON, with the names that its .proto gives.
 *
 * A state is its name, as Spark spells it. Very long text is cut. Bytes, and the random ids that
 * are too long for JavaScript's numbers, are left out. */
#pragma once

#include <jansson.h>
#include <protobuf-c/protobuf-c.h>

/* Returns a new reference. */
json_t *message_json(const void *message);

struct field_value {
    const ProtobufCMessage *message;
    const ProtobufCFieldDescriptor *field;
    const void *all; /* the field's values, as an array even if it has just one */
    size_t index;
};

/* Sees each value first, and returns what to show in its place, or NULL for the usual. */
struct json_override {
    json_t *(*show)(void *context, const struct field_value *value);
    void *context;
};

json_t *message_json_with(const void *message, const struct json_override *override);
