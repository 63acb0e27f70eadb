/* reference.h - a Spark peer's endpoint reference: all that is needed to speak to it first.
 *
 * The classes of a reference change with each minor version of Spark. So we keep the peer's own,
 * and make ours by changing its name and address.
 *
 * An Endpoint's spark_reference is stored, and every later release must be able to read it:
 *
 *     byte 0    the layout's version, which is 1
 *     byte 1    the peer's enum spark_family
 *     the rest  a Java object stream that holds its NettyRpcEndpointRef
 */
#pragma once

#include "spark/decoder.h"
#include "spark/rpc.h"

/* Owns all that it points to. Each link has one, so the object stays packed, which takes a tenth of
 * the memory. */
struct reference {
    GBytes *packed;
    enum spark_family family;
    int64_t class_id;
    struct rpc_endpoint endpoint;
    struct rpc_endpoint dialled; /* our address as a worker's registration gave it; not stored */
};

/* Reads an RpcAddress, which has no name. */
struct rpc_endpoint decode_address(struct decoder *decoder, struct named_value address);

/* To the stored layout, and back. */
GBytes *reference_pack(enum spark_family family, const struct java_value *object);
struct reference *reference_unpack(GBytes *packed, GError **error);

/* Takes NULL. */
void reference_free(struct reference *reference);
typedef struct reference Reference;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Reference, reference_free)

/* The Scala version and the id of the reference's class, such as "2.13-abdf2be78a22e2ee". Each
 * minor version of Spark has its own, except that 3.5 kept that of 3.4. */
char *reference_dialect(struct arena *arena, const struct reference *reference);

/* The RpcAddress of @endpoint, as the owner of @model can read it. */
const struct java_value *address_of(struct arena *arena, const struct rpc_endpoint *endpoint,
                                    const struct reference *model);

/* A reference to @endpoint that the owner of @model can read. */
const struct java_value *reference_to(struct arena *arena, const struct rpc_endpoint *endpoint,
                                      const struct reference *model);
