#include "capture/probes/blocked_call.h"

#include "base/tasks.h"
#include "remote/linux.h"

#include <stdlib.h>

/* Values of timeout_index that are none. */
enum {
    UNTIMED = -1,
    TIMED = -2
};

typedef struct {
    long number;
    const char *name;
    ucsd_blocked_kind_t kind;
    int timeout_index; /* of the argument that has its time-out, as a pointer or ... */
    bool counts_milliseconds;
    int path_index;
} row_t;

#define ON_DESCRIPTOR(call, name)                                                                  \
    {                                                                                              \
        SYS_##call, name, UCSD_BLOCKED_ON_DESCRIPTOR, UNTIMED, false, 0                            \
    }
#define ON_PATH(call, name, index)                                                                 \
    {                                                                                              \
        SYS_##call, name, UCSD_BLOCKED_ON_PATH, UNTIMED, false, index                              \
    }
#define ROW(call, name, kind, timeout)                                                             \
    {                                                                                              \
        SYS_##call, name, UCSD_BLOCKED_##kind, timeout, false, 0                                   \
    }
#define ROW_IN_MS(call, name, kind, timeout)                                                       \
    {                                                                                              \
        SYS_##call, name, UCSD_BLOCKED_##kind, timeout, true, 0                                    \
    }

static const row_t rows[] = {
    ON_DESCRIPTOR(read, "read"),
    ON_DESCRIPTOR(pread64, "pread"),
    ON_DESCRIPTOR(readv, "readv"),
    ON_DESCRIPTOR(preadv, "preadv"),
    ON_DESCRIPTOR(write, "write"),
    ON_DESCRIPTOR(pwrite64, "pwrite"),
    ON_DESCRIPTOR(writev, "writev"),
    ON_DESCRIPTOR(pwritev, "pwritev"),
    ON_DESCRIPTOR(fsync, "fsync"),
    ON_DESCRIPTOR(fdatasync, "fdatasync"),
    ON_DESCRIPTOR(ftruncate, "ftruncate"),
    ON_DESCRIPTOR(fallocate, "fallocate"),
    ON_DESCRIPTOR(fstat, "fstat"),
    ON_DESCRIPTOR(lseek, "lseek"),
    ON_DESCRIPTOR(getdents64, "readdir"),
    ON_DESCRIPTOR(close, "close"),
    ON_DESCRIPTOR(fcntl, "fcntl"),
    ON_DESCRIPTOR(ioctl, "ioctl"),
    ON_DESCRIPTOR(recvfrom, "recv"),
    ON_DESCRIPTOR(recvmsg, "recvmsg"),
    ON_DESCRIPTOR(sendto, "send"),
    ON_DESCRIPTOR(sendmsg, "sendmsg"),
    ON_DESCRIPTOR(accept, "accept"),
    ON_DESCRIPTOR(accept4, "accept"),
    ON_DESCRIPTOR(connect, "connect"),
    ON_PATH(openat, "open", 1),
    ON_PATH(newfstatat, "stat", 1),
    ON_PATH(faccessat, "access", 1),
    ON_PATH(mkdirat, "mkdir", 1),
    ON_PATH(unlinkat, "unlink", 1),
    ON_PATH(statfs, "statfs", 0),
    ON_PATH(chdir, "chdir", 0),
    ROW(flock, "flock", ON_FILE_LOCK, UNTIMED),
    ROW(futex, "futex", ON_FUTEX, 3),
    ROW(wait4, "wait", ON_CHILD, UNTIMED),
    ROW(waitid, "wait", ON_CHILD, UNTIMED),
    ROW(clone, "vfork", ON_CHILD, UNTIMED),
    ROW(nanosleep, "sleep", ASLEEP, TIMED),
    ROW(clock_nanosleep, "sleep", ASLEEP, TIMED),
    ROW(rt_sigsuspend, "sigsuspend", ON_SIGNAL, UNTIMED),
    ROW(rt_sigtimedwait, "sigwait", ON_SIGNAL, 2),
    ROW(ppoll, "poll", IN_POLL, 2),
    ROW(pselect6, "select", OTHERWISE, 4),
    ROW_IN_MS(epoll_pwait, "epoll_wait", OTHERWISE, 3),
    ROW(semtimedop, "semop", OTHERWISE, 3),
    ROW(semop, "semop", OTHERWISE, UNTIMED),
    ROW(msgrcv, "msgrcv", OTHERWISE, UNTIMED),
#ifdef SYS_open /* and the other calls that newer processors do without */
    ON_PATH(open, "open", 0),
    ON_PATH(stat, "stat", 0),
    ON_PATH(lstat, "stat", 0),
    ON_PATH(access, "access", 0),
    ON_PATH(mkdir, "mkdir", 0),
    ON_PATH(unlink, "unlink", 0),
    ON_PATH(rename, "rename", 0),
    ROW(vfork, "vfork", ON_CHILD, UNTIMED),
    ROW(pause, "pause", ON_SIGNAL, UNTIMED),
    ROW_IN_MS(poll, "poll", IN_POLL, 2),
    ROW(select, "select", OTHERWISE, 4),
    ROW_IN_MS(epoll_wait, "epoll_wait", OTHERWISE, 3),
#endif
};

/* After a stop, a sleep, a poll or a timed futex goes on under one number, with its arguments. */
static long guess_restarted(const ucsd_syscall_t *call)
{
    const uint64_t lowest_address = 4096;
    const uint64_t fewest_futex_flags = 9; /* FUTEX_WAIT_BITSET */

    if (call->args[0] < lowest_address || call->args[1] >= lowest_address || call->args[1] == 0) {
        return SYS_clock_nanosleep;
    }
#ifdef SYS_poll
    return call->args[1] < fewest_futex_flags ? SYS_poll : SYS_futex;
#else
    return call->args[1] < fewest_futex_flags ? SYS_ppoll : SYS_futex;
#endif
}

static bool is_timed(const row_t *row, const ucsd_syscall_t *call)
{
    if (row->timeout_index < 0) {
        return row->timeout_index == TIMED;
    }
    return row->counts_milliseconds ? (int)call->args[row->timeout_index] >= 0
                                    : call->args[row->timeout_index] != 0;
}

static ucsd_blocked_call_t classify(ucsd_syscall_t call)
{
    ucsd_blocked_call_t blocked = {.kind = UCSD_BLOCKED_OTHERWISE, .call = call};
    long number = call.number == SYS_restart_syscall ? guess_restarted(&call) : call.number;

    for (const row_t *row = rows; row < rows + UCSD_COUNT(rows); row++) {
        if (row->number == number) {
            blocked = (ucsd_blocked_call_t){row->kind, row->name, call, row->path_index,
                                            is_timed(row, &call)};
        }
    }
    if (number == SYS_fcntl && (call.args[1] == F_SETLKW || call.args[1] == F_OFD_SETLKW)) {
        blocked.kind = UCSD_BLOCKED_ON_FILE_LOCK;
    }

    /* A wait for no descriptors is a way to sleep. */
    if ((blocked.kind == UCSD_BLOCKED_IN_POLL && call.args[1] == 0) ||
        (strcmp(blocked.name ?: "", "select") == 0 && call.args[0] == 0)) {
        blocked.kind = blocked.is_timed ? UCSD_BLOCKED_ASLEEP : UCSD_BLOCKED_ON_SIGNAL;
    }
    return blocked;
}

ucsd_blocked_call_t ucsd_blocked_call_read(pid_t tid)
{
    UCSD_AUTO(ucsd_fd_cleanup) int fd = ucsd_linux_open(tid, "syscall");
    char line[256] = "";
    ucsd_syscall_t call;
    char *at;

    ucsd_read_all(fd, line, sizeof(line) - 1);
    call.number = strtol(line, &at, 10);
    if (at == line) {
        return (ucsd_blocked_call_t){.kind = line[0] == 'r' ? UCSD_BLOCKED_NOT /* "running" */
                                                            : UCSD_BLOCKED_UNKNOWN};
    }
    if (call.number < 0) {
        return (ucsd_blocked_call_t){.kind = UCSD_BLOCKED_IN_FAULT};
    }
    for (size_t i = 0; i < UCSD_COUNT(call.args); i++) {
        call.args[i] = strtoull(at, &at, 16);
    }
    return classify(call);
}

static void find_sleeper(pid_t tid, void *arg)
{
    *(bool *)arg |= ucsd_blocked_call_read(tid).kind == UCSD_BLOCKED_ASLEEP;
}

bool ucsd_process_is_blocked(pid_t pid)
{
    ucsd_blocked_call_t blocked = ucsd_blocked_call_read(pid);
    bool has_sleeper = false;

    if (blocked.kind == UCSD_BLOCKED_ON_FUTEX) {
        ucsd_for_each_task(pid, find_sleeper, &has_sleeper);
    }
    return blocked.kind > UCSD_BLOCKED_NOT && !blocked.is_timed && !has_sleeper;
}

uint64_t ucsd_thread_cpu_time(pid_t tid)
{
    UCSD_AUTO(ucsd_fd_cleanup) int fd = ucsd_linux_open(tid, "schedstat");
    char line[32] = "";

    ucsd_read_all(fd, line, sizeof(line) - 1);
    return strtoull(line, NULL, 10);
}

bool ucsd_read_memory_of(pid_t tid, uint64_t address, void *buffer, size_t size)
{
    UCSD_AUTO(ucsd_fd_cleanup) int fd = ucsd_linux_open(tid, "mem");

    return ucsd_read_at(fd, address, buffer, size);
}
