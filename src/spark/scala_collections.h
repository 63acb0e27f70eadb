/* scala_collections.h - reads sequences and maps, whose form depends on the version of Scala, on
 * their size and on how they were made. An unknown form is a failure that names its class. */
#pragma once

#include "spark/decoder.h"

struct sequence {
    size_t count;
    const struct named_value *items;
};

struct map {
    size_t count;
    const struct map_entry {
        struct named_value key, value;
    } * entries;
};

struct sequence decode_sequence(struct decoder *decoder, struct named_value collection);
struct map decode_map(struct decoder *decoder, struct named_value collection);
