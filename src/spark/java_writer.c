#include "spark/java_stream.h"

/* The writer keeps its own stack, because recursion could overflow the C stack. The reader limits
 * nesting, but back-references let a shallow stream hold a chain of objects of any length. If we
 * write only a part of that stream, the output may nest as deep as the chain is long. */
struct writer {
    GString *out;
    unsigned next_handle;
    GHashTable *handles; /* of the shared values and classes that have been written, by address */
    GPtrArray *waiting;  /* values yet to be written, the next one last */
};

static void put_tag(struct writer *writer, enum java_tag tag)
{
    put_number(writer->out, tag, 1);
}

static void assign_handle(struct writer *writer, const void *target, bool shared)
{
    unsigned handle = writer->next_handle++;
    if (shared)
        g_hash_table_insert(writer->handles, (void *)target, GUINT_TO_POINTER(handle));
}

/* Writes a back-reference, if @target has been written before. */
static bool refer_back(struct writer *writer, const void *target)
{
    unsigned handle = GPOINTER_TO_UINT(g_hash_table_lookup(writer->handles, target));
    if (!handle)
        return false;
    put_tag(writer, TC_REFERENCE);
    put_number(writer->out, handle, 4);
    return true;
}

static void write_string(struct writer *writer, const struct java_value *string)
{
    if (string->shared && refer_back(writer, string))
        return;
    bool is_long = string->size > UINT16_MAX;
    put_tag(writer, is_long ? TC_LONGSTRING : TC_STRING);
    put_counted(writer->out, string->text, is_long ? 8 : 2);
    assign_handle(writer, string, string->shared);
}

static void write_block(struct writer *writer, const struct java_value *block)
{
    bool is_long = block->size > UINT8_MAX;
    put_tag(writer, is_long ? TC_BLOCKDATALONG : TC_BLOCKDATA);
    put_number(writer->out, block->size, is_long ? 4 : 1);
    put_bytes(writer->out, block->bytes, block->size);
}

static void write_class(struct writer *writer, const struct java_class *class)
{
    for (; class; class = class->parent) {
        if (class->shared && refer_back(writer, class))
            return;
        put_tag(writer, TC_CLASSDESC);
        assign_handle(writer, class, class->shared);
        put_counted(writer->out, class->name, 2);
        put_number(writer->out, (uint64_t) class->id, 8);
        put_number(writer->out, class->flags, 1);
        put_number(writer->out, class->n_fields, 2);
        for (size_t i = 0; i < class->n_fields; i++) {
            const struct java_field *field = &class->fields[i];
            put_number(writer->out, (uint8_t)field->type, 1);
            put_counted(writer->out, field->name, 2);
            if (field->signature)
                write_string(writer, field->signature);
        }
        put_tag(writer, TC_ENDBLOCKDATA);
    }
    put_tag(writer, TC_NULL);
}

static void write_instance(struct writer *writer, enum java_tag tag, const struct java_value *value)
{
    if (value->shared && refer_back(writer, value))
        return;
    put_tag(writer, tag);
    write_class(writer, value->class);
    assign_handle(writer, value, value->shared);
    if (tag == TC_ARRAY)
        put_number(writer->out, value->size, 4);
    if (value->kind == JAVA_PRIMITIVE_ARRAY) {
        size_t width = java_primitive_width(value->class->name[1]);
        put_bytes(writer->out, value->bytes, value->size * width);
        return;
    }
    for (size_t i = value->size; i > 0; i--)
        g_ptr_array_add(writer->waiting, (void *)value->members[i - 1].value);
}

static void write_value(struct writer *writer, const struct java_value *value)
{
    switch (value->kind) {
    case JAVA_NULL:
        put_tag(writer, TC_NULL);
        break;
    case JAVA_PRIMITIVE:
        put_number(writer->out, (uint64_t)value->number, java_primitive_width(value->type));
        break;
    case JAVA_STRING:
        write_string(writer, value);
        break;
    case JAVA_OBJECT:
        write_instance(writer, TC_OBJECT, value);
        break;
    case JAVA_ARRAY:
    case JAVA_PRIMITIVE_ARRAY:
        write_instance(writer, TC_ARRAY, value);
        break;
    case JAVA_ENUM:
        write_instance(writer, TC_ENUM, value);
        break;
    case JAVA_CLASS:
        write_instance(writer, TC_CLASS, value);
        break;
    case JAVA_BLOCK:
        write_block(writer, value);
        break;
    case JAVA_END:
        put_tag(writer, TC_ENDBLOCKDATA);
        break;
    }
}

void java_write(GString *out, const struct java_value *root)
{
    g_autoptr(GHashTable) handles = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) waiting = g_ptr_array_new();
    struct writer writer = {out, JAVA_FIRST_HANDLE, handles, waiting};

    put_number(out, JAVA_STREAM_HEADER, 4);
    write_value(&writer, root);
    while (waiting->len > 0)
        write_value(&writer, g_ptr_array_steal_index_fast(waiting, waiting->len - 1));
}
