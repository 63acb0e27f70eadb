#include "runner/kernel_file.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <unistd.h>

char *kernel_file_read(const char *folder, const char *name)
{
    g_autofree char *path = g_strconcat(folder, "/", name, NULL);
    char *text;
    return g_file_get_contents(path, &text, NULL, NULL) ? text : g_strdup("");
}

bool kernel_file_write(const char *folder, const char *name, const char *text)
{
    g_autofree char *path = g_strconcat(folder, "/", name, NULL);
    int fd = open(path, O_WRONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    bool written = write(fd, text, strlen(text)) >= 0;
    int cause = errno;
    close(fd);
    errno = cause;
    return written;
}

int64_t labelled_number(const char *text, const char *label, int64_t otherwise)
{
    for (const char *at = text; (at = strstr(at, label)); at++) {
        if (at == text || at[-1] == '\n')
            return g_ascii_strtoll(at + strlen(label), NULL, 10);
    }
    return otherwise;
}
