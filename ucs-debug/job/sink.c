#include "job/sink.h"

#include "base/output.h"
#include "base/sys.h"
#include "util/memory.h"

#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

/* Linux's device numbers for /dev/pts/N. Opening anything else again may make a new device. */
#define PTS_MAJOR_FIRST 136
#define PTS_MAJOR_LAST  143

void ucsd_bytes_append(ucsd_bytes_t *bytes, const char *data, size_t size)
{
    if (size > 0) {
        bytes->data = ucsd_checked(realloc(bytes->data, bytes->size + size));
        memcpy(bytes->data + bytes->size, data, size);
        bytes->size += size;
    }
}

void ucsd_bytes_clear(ucsd_bytes_t *bytes)
{
    free(bytes->data);
    *bytes = (ucsd_bytes_t){0};
}

int ucsd_reopen_stream(int pid, int fd)
{
    struct stat status;
    char path[64];

    snprintf(path, sizeof(path), "/proc/%d/fd/%d", pid, fd);
    if (stat(path, &status) != 0) {
        return -1;
    }

    bool is_terminal = S_ISCHR(status.st_mode) && major(status.st_rdev) >= PTS_MAJOR_FIRST &&
                       major(status.st_rdev) <= PTS_MAJOR_LAST;
    if (!is_terminal && !S_ISFIFO(status.st_mode)) {
        return -1;
    }
    return open(path, O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
}

bool ucsd_is_output_full(int pid)
{
    for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++) {
        UCSD_AUTO(ucsd_fd_cleanup) int stream = ucsd_reopen_stream(pid, fd);

        if (stream >= 0 && poll(&(struct pollfd){.fd = stream, .events = POLLOUT}, 1, 0) == 0) {
            return true;
        }
    }
    return false;
}

/* O_NONBLOCK on the descriptor that we were given would be set for all who share it. */
void ucsd_sink_open(ucsd_sink_t *sink, int fd)
{
    int own = ucsd_reopen_stream(getpid(), fd);
    struct stat status;

    *sink = (ucsd_sink_t){.fd = own >= 0 ? own : fd};
    sink->may_block = own < 0 && fstat(fd, &status) == 0 &&
                      (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode) || isatty(fd));
}

/* Returns how many bytes are done with, whether they were written or lost. */
static size_t write_some(ucsd_sink_t *sink, const char *bytes, size_t size)
{
    size_t done = 0;

    while (done < size && !sink->is_broken) {
        if (sink->may_block &&
            poll(&(struct pollfd){.fd = sink->fd, .events = POLLOUT}, 1, 0) < 1) {
            return done;
        }

        size_t wanted = sink->may_block ? UCSD_MIN(size - done, (size_t)PIPE_BUF) : size - done;
        ssize_t count = write(sink->fd, bytes + done, wanted);
        if (count >= 0) {
            done += (size_t)count;
        } else if (errno == EAGAIN || errno == EINTR) {
            return done;
        } else if (errno == EPIPE) {
            sink->is_broken = true;
        } else {
            if (!sink->has_failed) {
                ucsd_warn("cannot write the job's output: %s", strerror(errno));
            }
            sink->has_failed = true;
            break;
        }
    }
    return size;
}

void ucsd_sink_write(ucsd_sink_t *sink, const char *bytes, size_t size)
{
    size_t done = ucsd_sink_backlog(sink) == 0 ? write_some(sink, bytes, size) : 0;

    if (done < size) {
        ucsd_bytes_append(&sink->queue, bytes + done, size - done);
    }
}

void ucsd_sink_pump(ucsd_sink_t *sink)
{
    ucsd_bytes_t *queue = &sink->queue;

    if (queue->size == 0) {
        return;
    }
    sink->written += write_some(sink, queue->data + sink->written, ucsd_sink_backlog(sink));

    /* Only when half is gone, so that no byte is moved many times. */
    if (sink->written >= queue->size / 2) {
        queue->size -= sink->written;
        memmove(queue->data, queue->data + sink->written, queue->size);
        sink->written = 0;
    }
}
