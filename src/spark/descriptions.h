/* descriptions.h - Spark's descriptions of apps, drivers and resources, as ours.
 *
 * An amount that Spark's peer gave, but that is not from 1 to 2^31 - 1, becomes -1: it must not
 * pass for 0, which means unset, and refusing it with a reason is the master's business.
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

/* Reads a ResourceProfile, which does not hold its own @target. */
Fs__Profile *decode_profile(struct decoder *decoder, struct named_value profile, int32_t target);

/* Gives @allocation the addresses that are in the field "resources" of @owner. */
void decode_resources(struct decoder *decoder, struct named_value owner,
                      Fs__Allocation *allocation);
