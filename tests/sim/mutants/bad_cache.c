/* Spoils each description of an app that a standby has read ahead. The linker sends the loader's
 * calls here. Only a run in which a warm standby takes over can notice. */
#include "ha/zookeeper/cache.h"

GBytes *real_find(struct engine *engine, enum folder folder,
                  const char *id) __asm__("__real_cache_find");
GBytes *find_spoilt(struct engine *engine, enum folder folder,
                    const char *id) __asm__("__wrap_cache_find");

GBytes *find_spoilt(struct engine *engine, enum folder folder, const char *id)
{
    g_autoptr(GBytes) value = real_find(engine, folder, id);
    return value && folder == FOLDER_APPS ? g_bytes_new(NULL, 0) : g_steal_pointer(&value);
}
