#include "util/files.h"

#include "base/sys.h"
#include "base/text.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#define TEXT_SIZE_MAX ((size_t)64 << 20)

char *ucsd_file_read(ucsd_arena_t *arena, const char *path, size_t size_max, size_t *size_p)
{
    UCSD_AUTO(ucsd_fd_cleanup) int fd = ucsd_open(path);
    char *buffer = NULL;
    size_t size = 0;

    if (fd < 0) {
        return NULL;
    }

    /* Files in /proc do not know their size. */
    for (size_t capacity = 0; size == capacity && size <= size_max;) {
        capacity = UCSD_MIN(2 * capacity + 16384, size_max + 1);
        buffer = ucsd_checked(realloc(buffer, capacity));
        size += ucsd_read_all(fd, buffer + size, capacity - size);
    }

    char *kept =
        size <= size_max ? memcpy(UCSD_NEW_ARRAY(arena, char, size + 1), buffer, size) : NULL;
    free(buffer);
    *size_p = size;
    errno = EFBIG;
    return kept;
}

char *ucsd_file_text(ucsd_arena_t *arena, const char *path)
{
    size_t size;
    char *text = ucsd_file_read(arena, path, TEXT_SIZE_MAX, &size);

    return text != NULL ? text + ucsd_byte_order_mark_length(text) : NULL;
}

int ucsd_make_directories(const char *directory)
{
    char path[PATH_MAX];

    for (int length = 1; directory[length - 1] != '\0'; length++) {
        if (directory[length] == '/' || directory[length] == '\0') {
            snprintf(path, sizeof(path), "%.*s", length, directory);

            /* An automounter or a read-only file system may refuse one that is there already. */
            int error = mkdir(path, S_IRWXU) == 0 ? 0 : errno;
            if (error != 0 && access(path, F_OK) != 0) {
                return error;
            }
        }
    }
    return 0;
}

void ucsd_draft_open(ucsd_draft_t *draft, const char *directory)
{
    snprintf(draft->path, sizeof(draft->path), "%s/.draft-XXXXXX", directory);
    errno = ucsd_make_directories(directory);
    draft->fd = errno == 0 ? mkostemp(draft->path, O_CLOEXEC) : -1;
}

/* A link cannot replace a file. Where the file system has none, a check has to do. */
int ucsd_draft_publish(const ucsd_draft_t *draft, const char *path)
{
    if (fsync(draft->fd) != 0 && errno != EINVAL) {
        return errno;
    }
    if (link(draft->path, path) == 0) {
        return 0;
    }
    if (access(path, F_OK) == 0) {
        return EEXIST;
    }
    return rename(draft->path, path) == 0 ? 0 : errno;
}

void ucsd_draft_close(ucsd_draft_t *draft)
{
    UCSD_KEEP_ERRNO();

    if (draft->fd >= 0) {
        unlink(draft->path);
        close(draft->fd);
    }
}
