/*
 * System calls for code that may run in a signal handler. They bypass libc's wrappers, which are
 * cancellation points, and which UCX (mmap), sanitizers and I/O profilers hook with locking code.
 */
#ifndef UCSD_BASE_SYS_H
#define UCSD_BASE_SYS_H

#include "base/compiler.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <sys/types.h>
#include <time.h>
#include <unistd.h>

/** Milliseconds: a duration, or a moment on the monotonic clock. */
typedef int64_t ucsd_time_t;

#define UCSD_SECOND ((ucsd_time_t)1000)
#define UCSD_NEVER  INT64_MAX

ucsd_time_t ucsd_now(void);

/** Seconds since 1970. */
double ucsd_wall_time(void);

/** The moment @a duration from now; UCSD_NEVER stays UCSD_NEVER. */
ucsd_time_t ucsd_deadline(ucsd_time_t duration);

/** The time until @a deadline, 0 once it has passed and at most a day. */
struct timespec ucsd_time_left(ucsd_time_t deadline);

/** Sleep while @a word holds @a value, at most until @a deadline. It may return early. */
void ucsd_futex_wait(int *word, int value, ucsd_time_t deadline);
void ucsd_futex_wake(int *word);

/** Read until the buffer is full or the input ends, and return the count. */
size_t ucsd_read_all(int fd, void *buffer, size_t size);
bool ucsd_write_all(int fd, const void *buffer, size_t size);

/** The size of a page, which differs between kernels of one architecture. */
size_t ucsd_page_size(void);

static inline uint64_t ucsd_page_of(uint64_t address)
{
    return address & ~(uint64_t)(ucsd_page_size() - 1);
}

/** Copy from this process's memory, or return false where a plain read would fault. */
bool ucsd_read_own_memory(uint64_t address, void *buffer, size_t size);

/** The same for a string, which is cut to @a size. */
bool ucsd_read_own_string(uint64_t address, char *text, size_t size);

static inline bool ucsd_is_readable(uint64_t address)
{
    char byte;

    return address != UINT64_MAX && ucsd_read_own_memory(address, &byte, 1);
}

/** Zeroed memory, or NULL. The second kind is shared with children. */
void *ucsd_pages_alloc(size_t size);
void *ucsd_shared_pages_alloc(size_t size);
void ucsd_pages_free(void *pages, size_t size);

static inline pid_t ucsd_getpid(void)
{
    return (pid_t)syscall(SYS_getpid);
}

static inline pid_t ucsd_gettid(void)
{
    return (pid_t)syscall(SYS_gettid);
}

/** Open for reading. It does not wait if the path turns out to be a FIFO. */
static inline int ucsd_open(const char *path)
{
    return (int)syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

static inline bool ucsd_read_at(int fd, uint64_t offset, void *buffer, size_t size)
{
    return syscall(SYS_pread64, fd, buffer, size, offset) == (long)size;
}

static inline void ucsd_close(int fd)
{
    if (fd >= 0) {
        syscall(SYS_close, fd);
    }
}

static inline void ucsd_fd_cleanup(const int *fd)
{
    ucsd_close(*fd);
}

static inline void ucsd_errno_cleanup(const int *saved)
{
    errno = *saved;
}

/** Give errno its present value back when the scope ends. */
#define UCSD_KEEP_ERRNO() UCSD_AUTO(ucsd_errno_cleanup) __attribute__((unused)) int errno_ = errno

#endif
