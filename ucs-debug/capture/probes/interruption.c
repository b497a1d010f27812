#include "capture/probes/interruption.h"

#include "base/tasks.h"
#include "capture/proc.h"
#include "protocol/asks.h"
#include "protocol/launchers.h"
#include "remote/os.h"

#include <stdlib.h>

static void read_if_watchdog(pid_t tid, void *idle)
{
    UCSD_AUTO(ucsd_arena_release) ucsd_arena_t arena = {0};
    const char *name = ucsd_proc_thread_name(&arena, tid) ?: "";

    if (ucsd_starts_with(name, UCSD_WATCHDOG_NAME)) {
        *(ucsd_time_t *)idle = ucsd_watchdog_name_read(name + strlen(UCSD_WATCHDOG_NAME));
    }
}

ucsd_time_t ucsd_read_idle_time(pid_t pid)
{
    ucsd_time_t idle = UCSD_NEVER;

    ucsd_for_each_task(pid, read_if_watchdog, &idle);
    return idle;
}

static pid_t parent_of(pid_t pid)
{
    char parent[32];

    ucsd_linux_status(pid, "PPid:", parent, sizeof(parent));
    return (pid_t)strtol(parent, NULL, 10);
}

/* A launcher's signal may come through a wrapper, or through the program's own handler. */
static bool is_self_or_ancestor(pid_t sender, pid_t pid)
{
    while (pid > 1 && pid != sender) {
        pid = parent_of(pid);
    }
    return pid == sender;
}

void ucsd_probe_interruption(const ucsd_capture_t *capture)
{
    ucsd_record_t *record = capture->record;
    const siginfo_t *info = record->signal;

    if (record->kind != UCSD_VERDICT_INTERRUPTED || info == NULL) {
        return;
    }

    pid_t pid = capture->pid;
    pid_t sender = ucsd_signal_was_sent(info) ? info->si_pid : 0;
    const char *name =
        sender != 0 && sender != pid ? ucsd_proc_thread_name(&record->arena, sender) : NULL;

    record->interruption = UCSD_NEW(&record->arena, ucsd_interruption_t);
    record->interruption->idle = ucsd_read_idle_time(pid);
    record->interruption->signalled = (ucsd_signalled_t){
        .signal = info->si_signo,
        .sender = sender != pid ? sender : 0,
        .user = sender != 0 ? info->si_uid : 0,
        .sender_name = name,
        .may_be_clean_up =
            sender == 0 || is_self_or_ancestor(sender, pid) ||
            ucsd_is_one_of(name ?: "", (const char *const[]){UCSD_INFRASTRUCTURE_NAMES})};
}
