/*
 * Seeing what a rank writes to stdout and stderr. It is copied where it goes to the kernel, so the
 * cost is one memcpy() for each system call, and formatting is not touched.
 */
#include "debug/clues.h"
#include "preload/imports.h"
#include "preload/next.h"
#include "preload/rank.h"

#include <dlfcn.h>
#include <stdio.h>
#include <sys/uio.h>

/* Of the functions in one of glibc's tables for a kind of FILE. */
#define STDIO_TABLE_LENGTH 21

static ssize_t (*stdio_write)(FILE *stream, const void *text, ssize_t size);

static bool is_watched(int fd)
{
    return fd == STDOUT_FILENO || fd == STDERR_FILENO;
}

/* Only what was written is copied: a bad pointer must give EFAULT, and a retry no second copy. */
UCSD_EXPORT ssize_t write(int fd, const void *text, size_t size)
{
    __typeof__(write) *next = ucsd_next(UCSD_NEXT_WRITE);

    if (!is_watched(fd)) {
        return next(fd, text, size);
    }

    ssize_t written = next(fd, text, size);
    ucsd_clues_note_output(fd, text, (size_t)UCSD_MAX(written, 0));
    return written;
}

UCSD_EXPORT ssize_t writev(int fd, const struct iovec *parts, int count)
{
    __typeof__(writev) *next = ucsd_next(UCSD_NEXT_WRITEV);

    if (!is_watched(fd)) {
        return next(fd, parts, count);
    }

    ssize_t written = next(fd, parts, count);
    for (size_t left = (size_t)UCSD_MAX(written, 0); left > 0; parts++) {
        size_t size = UCSD_MIN(parts->iov_len, left);

        ucsd_clues_note_output(fd, parts->iov_base, size);
        left -= size;
    }
    return written;
}

/* Before the write, so that a message is kept even when the disk that it goes to is full. */
static ssize_t write_for_stdio(FILE *stream, const void *text, ssize_t size)
{
    ucsd_clues_note_output(stream->_fileno, text, (size_t)UCSD_MAX(size, 0));
    return stdio_write(stream, text, size);
}

/* The function is looked for in the table, so nothing changes in a libc that has it elsewhere. */
void ucsd_watch_stdio(void)
{
    const void **table = dlsym(RTLD_DEFAULT, "_IO_file_jumps");

    stdio_write = dlsym(RTLD_DEFAULT, "_IO_file_write");
    for (size_t i = 0; table != NULL && stdio_write != NULL && i < STDIO_TABLE_LENGTH; i++) {
        if (table[i] == stdio_write) {
            ucsd_set_loaded_pointer(&table[i], write_for_stdio);
        }
    }
}
