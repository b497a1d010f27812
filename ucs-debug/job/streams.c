#include "job/streams.h"

#include "protocol/hearing.h"

#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

/* Whether a write is likely to fail, which only the process that makes it would learn. */
static bool may_be_full(int fd, const struct stat *status)
{
    struct statvfs disk;
    struct rlimit limit;

    if (!S_ISREG(status->st_mode)) {
        return S_ISCHR(status->st_mode) && !isatty(fd) && write(fd, "", 0) < 0;
    }
    return (fstatvfs(fd, &disk) == 0 && disk.f_blocks > 0 && disk.f_bavail == 0) ||
           (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur <= (rlim_t)status->st_size);
}

static int add_relay(ucsd_streams_t *streams, int destination, ucsd_watcher_t *watcher)
{
    ucsd_relay_t *relay = &streams->relays[streams->relay_count++];

    ucsd_relay_open(relay, destination, watcher);
    return relay->job_end;
}

void ucsd_fill_closed_streams(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        if (fcntl(fd, F_GETFD) < 0) {
            open("/dev/null", O_RDONLY | O_CLOEXEC);
        }
    }
}

/* What the caller has given us has survived an exec, and a filler would not. */
static bool is_given(int fd)
{
    return fcntl(fd, F_GETFD) == 0;
}

bool ucsd_is_relayed_by(pid_t run, int fd)
{
    struct stat status;

    return isatty(fd) || (fstat(fd, &status) == 0 && S_ISFIFO(status.st_mode) &&
                          ucsd_process_shares_file(run, fd));
}

void ucsd_streams_open(ucsd_streams_t *streams, ucsd_watcher_t *watcher)
{
    struct stat out = {0};
    struct stat err = {0};

    bool has_out = is_given(STDOUT_FILENO) && fstat(STDOUT_FILENO, &out) == 0;
    bool has_err = is_given(STDERR_FILENO) && fstat(STDERR_FILENO, &err) == 0;
    bool are_joined = has_err && out.st_dev == err.st_dev && out.st_ino == err.st_ino;

    streams->file = streams->job_ends[STDOUT_FILENO] = streams->job_ends[STDERR_FILENO] = -1;
    streams->file_scanner.journal = watcher->journal;
    streams->file_scanner.reader = &watcher->endings;
    if (has_err) {
        streams->job_ends[STDERR_FILENO] = add_relay(streams, STDERR_FILENO, watcher);
    }
    if (!has_out || may_be_full(STDOUT_FILENO, &out)) {
        return;
    }

    if (are_joined) {
        /* One pipe for both keeps the order of their lines. */
        streams->job_ends[STDOUT_FILENO] = streams->job_ends[STDERR_FILENO];
    } else if (S_ISREG(out.st_mode)) {
        streams->file = ucsd_open("/proc/self/fd/1");
        streams->file_offset = out.st_size;
    } else {
        streams->job_ends[STDOUT_FILENO] = add_relay(streams, STDOUT_FILENO, watcher);
        ucsd_relay_pass_floods(&streams->relays[streams->relay_count - 1]);
    }
}

void ucsd_streams_adopt(const ucsd_streams_t *streams)
{
    for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++) {
        if (streams->job_ends[fd] >= 0) {
            dup2(streams->job_ends[fd], fd);
        }
    }
}

void ucsd_streams_hand_over(ucsd_streams_t *streams)
{
    for (size_t i = 0; i < streams->relay_count; i++) {
        ucsd_close(streams->relays[i].job_end);
        streams->relays[i].job_end = -1;
    }
}

ucsd_time_t ucsd_streams_prepare_poll(const ucsd_streams_t *streams,
                                      struct pollfd events[UCSD_STREAMS_POLL_COUNT])
{
    ucsd_time_t deadline = UCSD_NEVER;

    for (size_t i = 0; i < UCSD_STREAMS_POLL_COUNT; i++) {
        events[i].fd = -1;
    }
    for (size_t i = 0; i < streams->relay_count; i++) {
        ucsd_time_t own = ucsd_relay_prepare_poll(&streams->relays[i], &events[2 * i]);

        deadline = UCSD_MIN(deadline, own);
    }
    return deadline;
}

void ucsd_streams_pump(ucsd_streams_t *streams)
{
    for (size_t i = 0; i < streams->relay_count; i++) {
        ucsd_relay_pump(&streams->relays[i]);
    }
}

void ucsd_streams_drain(ucsd_streams_t *streams)
{
    for (size_t i = 0; i < streams->relay_count; i++) {
        ucsd_relay_drain(&streams->relays[i]);
    }
}

void ucsd_streams_read_file(ucsd_streams_t *streams)
{
    if (streams->file >= 0) {
        ucsd_scanner_follow_file(&streams->file_scanner, streams->file, &streams->file_offset);
    }
}

bool ucsd_streams_flush(ucsd_streams_t *streams, int wakeup_fd)
{
    for (;;) {
        struct pollfd events[1 + UCSD_COUNT(streams->relays)] = {{wakeup_fd, POLLIN, 0}};
        nfds_t count = 1;

        for (size_t i = 0; i < streams->relay_count; i++) {
            ucsd_sink_t *sink = &streams->relays[i].sink;

            ucsd_sink_pump(sink);
            if (ucsd_sink_backlog(sink) > 0) {
                events[count++] = (struct pollfd){.fd = sink->fd, .events = POLLOUT};
            }
        }
        if (count == 1) {
            return true;
        }
        if (poll(events, count, -1) > 0 && events[0].revents != 0) {
            return false;
        }
    }
}

bool ucsd_streams_are_busy(const ucsd_streams_t *streams)
{
    for (size_t i = 0; i < streams->relay_count; i++) {
        if (streams->relays[i].source >= 0 || ucsd_sink_backlog(&streams->relays[i].sink) > 0) {
            return true;
        }
    }
    return false;
}
