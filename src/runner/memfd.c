#include "runner/memfd.h"

#include <sys/mman.h>
#include <unistd.h>

#include "base/error.h"

int memfd_from_bytes(const void *data, size_t size, GError **error)
{
    int fd = memfd_create("firesteel-input", MFD_CLOEXEC);
    if (fd >= 0 && write(fd, data, size) == (ssize_t)size)
        return fd;
    fail_with_errno(error, "cannot give a child process its input");
    if (fd >= 0)
        close(fd);
    return -1;
}

int memfd_from_variant(GVariant *floating, GError **error)
{
    g_autoptr(GVariant) value = g_variant_ref_sink(floating);
    return memfd_from_bytes(g_variant_get_data(value), g_variant_get_size(value), error);
}

GBytes *memfd_read(int fd, GError **error)
{
    g_autoptr(GMappedFile) file = g_mapped_file_new_from_fd(fd, FALSE, error);
    return file ? g_mapped_file_get_bytes(file) : NULL;
}

GVariant *memfd_read_variant(int fd, const char *type, GError **error)
{
    g_autoptr(GBytes) bytes = memfd_read(fd, error);
    if (!bytes)
        return NULL;
    return g_variant_ref_sink(g_variant_new_from_bytes(G_VARIANT_TYPE(type), bytes, FALSE));
}
