#include "job/relay.h"

#include "base/output.h"

#include <poll.h>
#include <pty.h>
#include <string.h>

/* Long enough for the rest of a torn line to come, and too short to notice at a prompt. */
#define HOLD_TIME 20

static int above_standard_streams(int fd)
{
    int moved = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);

    close(fd);
    return moved;
}

static bool open_terminal(int destination, int ends[2])
{
    struct termios settings;

    if (tcgetattr(destination, &settings) != 0) {
        return false;
    }
    settings.c_oflag &= ~(tcflag_t)OPOST; /* the real terminal does that */
    return openpty(&ends[0], &ends[1], NULL, &settings, NULL) == 0;
}

void ucsd_relay_open(ucsd_relay_t *relay, int destination)
{
    int ends[2];

    relay->source = relay->job_end = -1;
    relay->destination = destination;
    relay->held = 0;
    if (fcntl(destination, F_GETFD) < 0 || (!open_terminal(destination, ends) && pipe(ends) != 0)) {
        return;
    }
    relay->source = above_standard_streams(ends[0]);
    relay->job_end = above_standard_streams(ends[1]);
    fcntl(relay->source, F_SETFL, O_NONBLOCK);
    ucsd_relay_copy_window_size(relay);
}

void ucsd_relay_copy_window_size(const ucsd_relay_t *relay)
{
    struct winsize size;

    if (ioctl(relay->destination, TIOCGWINSZ, &size) == 0) {
        ioctl(relay->source, TIOCSWINSZ, &size);
    }
}

static void stop(ucsd_relay_t *relay)
{
    ucsd_close(relay->source);
    relay->source = -1;
}

static void deliver(ucsd_relay_t *relay, const char *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = write(relay->destination, bytes + done, size - done);

        if (count >= 0) {
            done += (size_t)count;
        } else if (errno == EAGAIN) {
            poll(&(struct pollfd){.fd = relay->destination, .events = POLLOUT}, 1, -1);
        } else if (errno == EPIPE) {
            stop(relay); /* so that the job gets the SIGPIPE that it would have got */
            return;
        } else if (errno != EINTR) {
            /* A full disk does not kill a job without us either. */
            if (!relay->has_lost_output) {
                ucsd_warn("cannot write the job's output: %s", strerror(errno));
            }
            relay->has_lost_output = true;
            return;
        }
    }
}

void ucsd_relay_show_released(ucsd_relay_t *relay, ucsd_watcher_t *watcher)
{
    deliver(relay, watcher->released.data, watcher->released.size);
    watcher->released.size = 0;
}

/* Filter and deliver the first @a size bytes that are held. */
static void release(ucsd_relay_t *relay, ucsd_watcher_t *watcher, size_t size)
{
    size_t kept = 0;

    for (size_t start = 0; start < size;) {
        char *line = relay->buffer + start;
        const char *newline = memchr(line, '\n', size - start);
        size_t length = newline != NULL ? (size_t)(newline + 1 - line) : size - start;
        size_t filtered = ucsd_watcher_filter(watcher, line, length);

        memmove(relay->buffer + kept, line, filtered);
        kept += filtered;
        start += length;
        if (watcher->released.size > 0) {
            deliver(relay, relay->buffer, kept);
            ucsd_relay_show_released(relay, watcher);
            kept = 0;
        }
    }
    deliver(relay, relay->buffer, kept);
    relay->held -= size;
    memmove(relay->buffer, relay->buffer + size, relay->held);
}

void ucsd_relay_flush(ucsd_relay_t *relay, ucsd_watcher_t *watcher)
{
    release(relay, watcher, relay->held);
}

size_t ucsd_relay_pump(ucsd_relay_t *relay, ucsd_watcher_t *watcher)
{
    if (relay->source < 0) {
        return 0;
    }

    ssize_t count =
        read(relay->source, relay->buffer + relay->held, sizeof(relay->buffer) - relay->held);
    if (count > 0) {
        bool starts_line = relay->held == 0;
        const char *newline = memrchr(relay->buffer + relay->held, '\n', (size_t)count);

        relay->held += (size_t)count;
        if (newline != NULL) {
            release(relay, watcher, (size_t)(newline + 1 - relay->buffer));
        }
        if (newline != NULL || starts_line) {
            relay->held_until = ucsd_deadline(HOLD_TIME);
        }
    } else if (count == 0 || (errno != EAGAIN && errno != EINTR)) {
        stop(relay); /* a terminal ends with EIO */
    }

    if (relay->source < 0 || relay->held > UCSD_LINE_MAX * 2 || ucsd_now() >= relay->held_until) {
        ucsd_relay_flush(relay, watcher);
    }
    return count > 0 ? (size_t)count : 0;
}
