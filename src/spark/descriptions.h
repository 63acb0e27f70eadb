/* descriptions.h - converts Spark's descriptions of apps, drivers and resources to ours.
 *
 * An amount outside 1 to 2^31 - 1 becomes -1, which the master then refuses with a reason. It
 * cannot become 0, because 0 means that no amount was given.
 * What is returned belongs to the decoder's arena. */
#pragma once

#include "proto/codec.h"
#include "spark/decoder.h"

/* Like PB(), but it lasts as long as @arena. */
#define ARENA_PB(arena, Type, ...) \
    ((Fs__##Type *)arena_copy(arena, PB(Type, __VA_ARGS__), sizeof(Fs__##Type)))

/* A field that holds cores, memory or the amount of a resource. */
int32_t amount_field(struct decoder *decoder, struct named_value object, const char *name);

Fs__DriverDescription *decode_driver(struct decoder *decoder, struct named_value description);
Fs__ApplicationDescription *decode_application(struct decoder *decoder,
                                               struct named_value description);

/* Reads a ResourceProfile. Spark sends the number of executors wanted apart from it, as @target. */
Fs__Profile *decode_profile(struct decoder *decoder, struct named_value profile, int32_t target);

/* Gives @allocation the addresses that are in the field "resources" of @owner. */
void decode_resources(struct decoder *decoder, struct named_value owner,
                      Fs__Allocation *allocation);
