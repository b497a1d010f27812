/*
 * Telling from /proc whether a thread can be stopped unnoticed. A stop wakes a sleeping thread as a
 * signal does: epoll_wait and others then fail (see signal(7)), a write returns a short count, and
 * some time-outs start again. So only the calls that are known to be immune are stopped.
 */
#include "base/line_reader.h"
#include "base/text.h"
#include "remote/linux.h"

#include <stdlib.h>

static bool is_pipe(pid_t tid, int fd)
{
    char path[64];
    char target[8] = "";

    /* Not stat(), which would wait for a file server that is down. */
    ucsd_format(path, sizeof(path), "/proc/%d/fd/%d", tid, fd);
    return readlink(path, target, sizeof(target) - 1) > 0 && ucsd_starts_with(target, "pipe:");
}

static bool is_immune_to_stops(pid_t tid, const ucsd_syscall_t *call)
{
    switch (call->number) {
    case SYS_futex:
    case SYS_nanosleep:
    case SYS_clock_nanosleep:
    case SYS_restart_syscall: /* one of the above or poll, after an earlier stop */
    case SYS_wait4:
    case SYS_waitid:
    case SYS_rt_sigsuspend:
#ifdef SYS_poll
    case SYS_poll:
#endif
#ifdef SYS_pause
    case SYS_pause:
#endif
        return true;
    case SYS_ppoll: /* here and in select, a time-out stands still during a stop */
        return call->args[2] == 0;
#ifdef SYS_select
    case SYS_select:
#endif
    case SYS_pselect6:
        return call->args[4] == 0;
    case SYS_read:
    case SYS_readv:
        return is_pipe(tid, (int)call->args[0]);
    default:
        return false;
    }
}

/* The file has "running", or a call's number, its arguments unless that is -1, the SP and the ip.
 */
static ucsd_activity_t read_call(pid_t tid, ucsd_syscall_t *call, ucsd_regs_t *regs)
{
    UCSD_AUTO(ucsd_fd_cleanup) int fd = ucsd_linux_open(tid, "syscall");
    char line[256] = "";
    char *at;

    ucsd_read_all(fd, line, sizeof(line) - 1);
    call->number = strtol(line, &at, 10);
    if (at == line) {
        return ucsd_starts_with(line, "running") ? UCSD_THREAD_RUNNING : UCSD_THREAD_OTHER;
    }

    if (call->number >= 0) {
        for (size_t i = 0; i < UCSD_COUNT(call->args); i++) {
            call->args[i] = strtoull(at, &at, 16);
        }
        ucsd_arch_regs_add_arguments(call, regs);
    }
    ucsd_regs_set(regs, UCSD_REG_SP, strtoull(at, &at, 16));
    ucsd_regs_set(regs, UCSD_REG_IP, strtoull(at, &at, 16));
    return UCSD_THREAD_BLOCKED;
}

typedef struct {
    char state; /* as in ps, or 0 */
    bool is_traced;
    uint64_t sleeps;
} status_t;

static status_t read_status(pid_t tid)
{
    UCSD_AUTO(ucsd_fd_cleanup) int fd = ucsd_linux_open(tid, "status");
    ucsd_line_reader_t reader;
    status_t status = {0};

    ucsd_line_reader_init(&reader, fd);
    for (const char *line; (line = ucsd_line_reader_next(&reader)) != NULL;) {
        const char *value = line + strcspn(line, "\t");

        value += strspn(value, "\t");
        if (ucsd_starts_with(line, "State:")) {
            status.state = value[0];
        } else if (ucsd_starts_with(line, "TracerPid:")) {
            status.is_traced = value[0] != '0';
        } else if (ucsd_starts_with(line, "voluntary_ctxt_switches:")) {
            ucsd_parse_number(&value, 10, &status.sleeps);
        }
    }
    return status;
}

ucsd_glance_t ucsd_linux_glance(pid_t tid)
{
    ucsd_glance_t glance = {.activity = UCSD_THREAD_OTHER};
    ucsd_syscall_t call;
    ucsd_activity_t activity = read_call(tid, &call, &glance.regs);
    status_t status = read_status(tid);
    bool is_asleep = status.state == 'S' || status.state == 'D';

    glance.sleeps = status.sleeps;
    if (activity == UCSD_THREAD_OTHER || status.is_traced || (!is_asleep && status.state != 'R')) {
        return glance;
    }
    if (activity == UCSD_THREAD_RUNNING || !is_asleep) {
        glance.activity = UCSD_THREAD_RUNNING;
    } else if (status.state == 'D' || !is_immune_to_stops(tid, &call)) {
        glance.activity = UCSD_THREAD_BLOCKED;
    } else {
        glance.activity = UCSD_THREAD_IDLE;
    }
    return glance;
}
