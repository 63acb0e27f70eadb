/* One link's translator: frames from a Spark peer, and any messages for that peer. */
#include "tests/fuzz/script.h"
#include "tests/fuzz/target.h"
#include "tests/fuzz/translation.h"

enum {
    READ,
    READ_AS_IT_IS,
    WRITE,
    ACCEPT, /* a new link, accepted by a worker if the subject is odd */
    DIAL,   /* the same, to the peer whose reference is the payload */
    KINDS
};

const ProtobufCMessageDescriptor *step_payload_type(const struct step *step)
{
    return step->kind % KINDS == WRITE ? PB_DESCRIPTOR_Message : NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GPtrArray) script = script_read(data, size);
    struct translator *translator = translation_begin(false, NULL);
    FOR_EACH_VALUE (struct step, step, script) {
        unsigned kind = step->kind % KINDS;
        if (kind == WRITE) {
            translation_write(translator, step->payload);
        } else if (kind == ACCEPT || kind == DIAL) {
            translator->free(translator);
            translator = translation_begin(step->subject % 2, kind == DIAL ? step->payload : NULL);
            if (!translator)
                return 0;
        } else {
            g_autoptr(GBytes) frame =
                kind == READ ? step_spark_frame(step) : g_bytes_ref(step->payload);
            g_autoptr(GBytes) message = NULL;
            if (!translation_read(translator, frame, &message))
                break;
        }
    }
    translator->free(translator);
    return 0;
}
