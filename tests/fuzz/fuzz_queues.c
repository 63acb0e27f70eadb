/* A queue file. It is refused with a message in valid UTF-8, or gives a tree, and is read back
 * from the store as it was. */
#include "cluster/state/queue.h"
#include "cluster/state/queue_file.h"
#include "tests/fuzz/target.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GError) error = NULL;
    Fs__QueueFile *file =
        queue_file_parse("queues.conf", &(ProtobufCBinaryData){size, (uint8_t *)data}, &error);
    if (!file) {
        g_assert(*error->message && g_utf8_validate(error->message, -1, NULL));
        return 0;
    }
    g_autoptr(GBytes) packed = pb_pack(file);
    g_autoptr(Fs__QueueFile) stored = PB_UNPACK(QueueFile, packed, NULL);
    g_assert(stored && pb_equal(file, stored) && queue_file_check(stored, NULL));

    g_autoptr(Queues) queues = queues_new(file);
    for (size_t i = 0; i < file->n_queues; i++)
        g_assert(queue_is_leaf(queue_for(queues, file->queues[i]->name, "")));
    return 0;
}
