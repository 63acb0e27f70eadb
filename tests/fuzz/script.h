/* script.h - reads a fuzzer's input as a series of steps, for the targets that keep state.
 *
 * A step is a byte for its kind, a byte for its subject (such as which link), a 16-bit size and a
 * payload of that size. Each target defines its own kinds. The saved corpora contain their numbers,
 * so add new kinds at the end. */
#pragma once

#include "base/collections.h"
#include "proto/codec.h"

struct step {
    uint8_t kind;
    uint8_t subject;
    GBytes *payload;
};

/* Takes over @payload. */
struct step *step_new(uint8_t kind, uint8_t subject, GBytes *payload);

/* Returns an array of struct step. Every input is a valid script. */
GPtrArray *script_read(const uint8_t *data, size_t size);
GString *script_write(const GPtrArray *script);

/* The payload as far as its first NUL. */
char *step_text(const struct step *step);

/* The payload as a frame of Spark's RPC, with its two size fields corrected. */
GBytes *step_spark_frame(const struct step *step);

/* One of a small set of ids, so that different steps often refer to the same object. */
const char *script_id(unsigned number);

/* Defined by the target, for the mutator: the protobuf type of @step's payload, or NULL. */
const ProtobufCMessageDescriptor *step_payload_type(const struct step *step);
