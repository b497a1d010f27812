/* The kernel's policies and this shell's limits. */
#include "base/yama.h"
#include "capture/proc.h"
#include "cli/doctor.h"
#include "remote/remote.h"
#include "util/files.h"

#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <sys/wait.h>

#define MEGABYTE ((uint64_t)1 << 20)

static const char *read_setting(ucsd_checkup_t *checkup, const char *path)
{
    const char *text = ucsd_file_text(&checkup->arena, path) ?: "";

    return ucsd_strf(&checkup->arena, "%.*s", (int)strcspn(text, "\n"), text);
}

/* Between two children, since Yama lets a parent trace its own. */
static bool may_trace_others(void)
{
    ucsd_remote_t *remote;
    int status = -1;
    pid_t target = fork();

    if (target == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        alarm(60);
        _exit(pause());
    }

    pid_t tracer = target > 0 ? fork() : -1;
    if (tracer == 0) {
        _exit(ucsd_remote_attach(target, UCSD_ALL_THREADS, &remote) == UCS_OK ? EXIT_SUCCESS
                                                                              : EXIT_FAILURE);
    }
    if (tracer > 0) {
        waitpid(tracer, &status, 0);
    }
    if (target > 0) {
        kill(target, SIGKILL);
        waitpid(target, NULL, 0);
    }
    return status == 0;
}

void ucsd_check_ptrace(ucsd_checkup_t *checkup)
{
    static const char use_run[] = "start jobs with `ucs-debug run`, whose ranks capture themselves";
    const char *obstacle = ucsd_debugger_obstacle(checkup->config->gdb_command, true);
    int scope = ucsd_yama_scope();

    if (may_trace_others()) {
        ucsd_find(checkup, UCSD_FINDING_OK, "ptrace", "any process of yours can be read", NULL);
    } else if (scope == UCSD_YAMA_RELATIVES) {
        ucsd_find(checkup, UCSD_FINDING_NOTE, "ptrace",
                  "restricted (Yama's ptrace_scope is 1), so a job that was started without "
                  "ucs-debug can be read only if its MPI allows that",
                  use_run);
    } else {
        ucsd_find(
            checkup, UCSD_FINDING_NOTE, "ptrace",
            ucsd_strf(&checkup->arena,
                      "refused (%s), so a job that was started without ucs-debug cannot be read",
                      scope > 0 ? ucsd_strf(&checkup->arena, "Yama's ptrace_scope is %d", scope)
                                : "by a sandbox"),
            use_run);
    }
    if (obstacle != NULL) {
        ucsd_find(checkup, UCSD_FINDING_NOTE, "debugger",
                  ucsd_strf(&checkup->arena, "`freeze` and `debug` cannot work: %s", obstacle),
                  UCSD_CORE_ADVICE);
    }
}

static uint64_t limit_of(int resource)
{
    struct rlimit limit = {0};

    getrlimit(resource, &limit);
    return limit.rlim_cur == RLIM_INFINITY ? UINT64_MAX : limit.rlim_cur;
}

void ucsd_check_cores(ucsd_checkup_t *checkup)
{
    const char *pattern = read_setting(checkup, "/proc/sys/kernel/core_pattern");
    uint64_t limit = limit_of(RLIMIT_CORE);

    if (pattern[0] == '|') {
        ucsd_find(
            checkup, UCSD_FINDING_NOTE, "core files",
            ucsd_strf(&checkup->arena, "they go to a program: %s", pattern + 1),
            "fetch one from there, as with `coredumpctl dump`, for `ucs-debug stacks --core`");
    } else if (limit != UINT64_MAX) {
        ucsd_find(checkup, UCSD_FINDING_NOTE, "core files",
                  limit == 0 ? "off; reports do not need them"
                             : ucsd_strf(&checkup->arena, "cut at %s",
                                         ucsd_size_text(limit, &checkup->arena)),
                  "`ulimit -c unlimited` in the job, if you want one for a debugger");
    } else {
        ucsd_find(checkup, UCSD_FINDING_OK, "core files",
                  ucsd_strf(&checkup->arena, "written as %s", pattern), NULL);
    }
}

static void check_amount(ucsd_checkup_t *checkup, const char *topic, uint64_t amount,
                         uint64_t enough, const char *risk, const char *remedy)
{
    const char *text = amount == UINT64_MAX ? "unlimited"
                       : enough >= MEGABYTE ? ucsd_size_text(amount, &checkup->arena)
                                            : ucsd_strf(&checkup->arena, "%lu", amount);

    if (amount >= enough) {
        ucsd_find(checkup, UCSD_FINDING_OK, topic, text, NULL);
    } else {
        ucsd_find(checkup, UCSD_FINDING_NOTE, topic,
                  ucsd_strf(&checkup->arena, "only %s, so %s", text, risk), remedy);
    }
}

void ucsd_check_limits(ucsd_checkup_t *checkup)
{
    struct statvfs shared = {0};

    statvfs("/dev/shm", &shared);
    check_amount(checkup, "stack", limit_of(RLIMIT_STACK), 8 * MEGABYTE,
                 "large local arrays overflow it", "`ulimit -s unlimited` in the job");
    check_amount(checkup, "locked memory", limit_of(RLIMIT_MEMLOCK), 1024 * MEGABYTE,
                 "UCX may fail to register buffers for RDMA",
                 "`ulimit -l unlimited` in the job; if that is refused, ask your administrator");
    check_amount(checkup, "open files", limit_of(RLIMIT_NOFILE), 1024,
                 "TCP connections may run out", "`ulimit -n hard` in the job");
    check_amount(checkup, "processes", limit_of(RLIMIT_NPROC), 1024,
                 "a failing rank may be unable to start its reporter",
                 "`ulimit -u hard` in the job");
    check_amount(checkup, "mappings",
                 strtoull(read_setting(checkup, "/proc/sys/vm/max_map_count"), NULL, 10), 65530,
                 "registering many buffers may fail",
                 "ask your administrator to raise vm.max_map_count");
    check_amount(checkup, "/dev/shm free", shared.f_bavail * shared.f_frsize, 256 * MEGABYTE,
                 "ranks may die with SIGBUS",
                 "remove what earlier jobs left there, or give a container --shm-size");
}
