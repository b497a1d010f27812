#include "capture/proc.h"

#include "base/tasks.h"
#include "base/text.h"
#include "base/yama.h"
#include "remote/os.h"
#include "util/files.h"
#include "util/list.h"

#include <stdio.h>
#include <stdlib.h>

const char *ucsd_proc_link(ucsd_arena_t *arena, pid_t pid, const char *name)
{
    char path[64];
    char target[PATH_MAX] = "";

    snprintf(path, sizeof(path), "/proc/%d/%s", pid, name);
    return readlink(path, target, sizeof(target) - 1) > 0 ? ucsd_arena_strdup(arena, target) : NULL;
}

const char *ucsd_proc_thread_name(ucsd_arena_t *arena, pid_t tid)
{
    char name[80];

    ucsd_linux_status(tid, "Name:", name, sizeof(name));
    return name[0] != '\0' ? ucsd_arena_strdup(arena, name) : NULL;
}

uint64_t ucsd_proc_limit(pid_t pid, const char *name)
{
    UCSD_AUTO(ucsd_arena_release) ucsd_arena_t arena = {0};
    const char *at =
        strstr(ucsd_file_text(&arena, ucsd_strf(&arena, "/proc/%d/limits", pid)) ?: "", name);
    uint64_t limit;

    if (at == NULL) {
        return UINT64_MAX;
    }
    at += strlen(name) + strspn(at + strlen(name), " ");
    return ucsd_parse_number(&at, 10, &limit) ? limit : UINT64_MAX;
}

static long status_number(pid_t pid, const char *field)
{
    char value[64];

    ucsd_linux_status(pid, field, value, sizeof(value));
    return strtol(value, NULL, 10);
}

static void find_tracer(pid_t tid, void *tracer_p)
{
    *(pid_t *)tracer_p = *(pid_t *)tracer_p ?: (pid_t)status_number(tid, "TracerPid:");
}

/* Returns the remedy. */
static const char *describe_denial(pid_t pid, ucsd_text_t *cause)
{
    long owner = status_number(pid, "Uid:");

    if (pid == getpid()) {
        ucsd_text_add(cause, "that is this command itself");
        return "check the pid";
    }
    if (owner != (long)getuid() && geteuid() != 0) {
        ucsd_text_add(cause, "permission denied: it belongs to another user (uid %ld)", owner);
        return "run this command as that user";
    }
    if (ucsd_yama_scope() > 0 && geteuid() != 0) {
        ucsd_text_add(cause,
                      "permission denied: Yama restricts ptrace (" UCSD_YAMA_SCOPE_FILE " is %d)",
                      ucsd_yama_scope());
    } else {
        ucsd_text_add(cause, "permission denied: it is not dumpable, or a sandbox forbids ptrace");
    }
    return "start it with `ucs-debug run --debug-signo USR2`, then send it that signal";
}

ucsd_refusal_t ucsd_proc_refusal(pid_t pid, ucs_status_t status, ucsd_arena_t *arena)
{
    char buffer[256];
    char value[80];
    ucsd_text_t cause = ucsd_text_init(buffer, sizeof(buffer));
    const char *remedy = "check the pid, and that this is the node on which it runs";
    pid_t tracer = 0;

    if (status == UCS_ERR_BUSY) {
        ucsd_for_each_task(pid, find_tracer, &tracer);
        ucsd_linux_status(tracer, "Name:", value, sizeof(value));
        ucsd_text_add(&cause, "the process is already traced by pid %d (%s)", tracer, value);
        remedy = "detach that debugger, then run this command again";
    } else if (status == UCS_ERR_REJECTED) {
        remedy = describe_denial(pid, &cause);
    } else if (status == UCS_ERR_NO_ELEM) {
        ucsd_linux_status(pid, "State:", value, sizeof(value));
        ucsd_text_add(&cause, "%s",
                      value[0] == 'Z' ? "it has ended, and is a zombie" : "no such process");
    } else {
        ucsd_text_add(&cause, "%s",
                      status == UCS_ERR_UNSUPPORTED ? "it is not a 64-bit process"
                                                    : "out of memory");
        remedy = "use gdb for this one";
    }
    return (ucsd_refusal_t){ucsd_keep(arena, buffer), remedy};
}

/* In /proc/PID/stat, among the fields that follow the name. */
#define START_TIME_FIELD 19

double ucsd_proc_start_time(pid_t pid)
{
    UCSD_AUTO(ucsd_arena_release) ucsd_arena_t arena = {0};
    const char *stat = ucsd_file_text(&arena, ucsd_strf(&arena, "/proc/%d/stat", pid)) ?: "";
    ucsd_list_t fields = ucsd_list_split(strrchr(stat, ')') ?: "", &arena, ") ");
    struct timespec now;

    if (fields.count <= START_TIME_FIELD) {
        return 0;
    }
    clock_gettime(CLOCK_BOOTTIME, &now);

    double start = strtod(fields.items[START_TIME_FIELD], NULL) / (double)sysconf(_SC_CLK_TCK);
    return ucsd_wall_time() - ((double)now.tv_sec + (double)now.tv_nsec / 1e9 - start);
}
