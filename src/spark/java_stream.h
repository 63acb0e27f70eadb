/* java_stream.h - the Java Object Serialization Stream Protocol, one object to a stream. */
#pragma once

#include "spark/java.h"
#include "spark/wire.h"

/* Reads all that is left of @input. Time and memory are at most in proportion to its size, even if
 * it is hostile. The result belongs to @arena. Returns NULL on failure. */
const struct java_value *java_read(struct arena *arena, struct cursor *input, GError **error);

/* Appends @root and all that it reaches to @out, as a stream of its own. */
void java_write(GString *out, const struct java_value *root);

#define JAVA_STREAM_HEADER 0xACED0005U

enum {
    JAVA_FIRST_HANDLE = 0x7E0000,
    JAVA_MAX_DEPTH = 512,
    JAVA_MAX_HIERARCHY = 16,
    JAVA_MAX_PARTS = 1 << 19, /* members and field declarations, in a whole stream */
};

enum java_tag {
    TC_NULL = 0x70,
    TC_REFERENCE = 0x71,
    TC_CLASSDESC = 0x72,
    TC_OBJECT = 0x73,
    TC_STRING = 0x74,
    TC_ARRAY = 0x75,
    TC_CLASS = 0x76,
    TC_BLOCKDATA = 0x77,
    TC_ENDBLOCKDATA = 0x78,
    TC_RESET = 0x79,
    TC_BLOCKDATALONG = 0x7A,
    TC_LONGSTRING = 0x7C,
    TC_ENUM = 0x7E,
};
