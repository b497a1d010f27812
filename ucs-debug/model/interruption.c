#include "model/interruption.h"

#include "base/tasks.h"
#include "model/merge.h"
#include "protocol/asks.h"
#include "protocol/launchers.h"
#include "remote/os.h"
#include "util/files.h"

#include <stdlib.h>

/* Of a process or a thread; NULL if it is gone. */
static const char *name_of(pid_t pid, ucsd_arena_t *arena)
{
    char *name = ucsd_file_text(arena, ucsd_strf(arena, "/proc/%d/comm", pid));

    if (name != NULL) {
        name[strcspn(name, "\n")] = '\0';
    }
    return name;
}

typedef struct {
    ucsd_job_t *job;
    int rank;
} search_t;

static void read_if_watchdog(pid_t tid, void *arg)
{
    const search_t *search = arg;
    const char *name = name_of(tid, &search->job->scratch) ?: "";

    if (ucsd_starts_with(name, UCSD_WATCHDOG_NAME)) {
        ucsd_rank_t *rank = ucsd_job_rank(search->job, search->rank);

        rank->idle = ucsd_watchdog_name_read(name + strlen(UCSD_WATCHDOG_NAME));
        rank->has_idle = true;
    }
    ucsd_arena_reset(&search->job->scratch);
}

void ucsd_job_add_idle_time(ucsd_job_t *job, const ucsd_identity_t *identity)
{
    ucsd_for_each_task(identity->pid, read_if_watchdog, &(search_t){job, identity->rank});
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

void ucsd_job_add_interruption(ucsd_job_t *job, const ucsd_record_t *record)
{
    const siginfo_t *info = record->signal;
    pid_t pid = record->identity.pid;
    pid_t sender = ucsd_signal_was_sent(info) ? info->si_pid : 0;
    const char *name = sender != 0 && sender != pid ? name_of(sender, &job->arena) : NULL;

    ucsd_job_add_idle_time(job, &record->identity);
    ucsd_job_add_signalled(
        job, &(ucsd_signalled_t){
                 .ranks = UCSD_ONE_RANK(record->identity.rank),
                 .signal = info->si_signo,
                 .sender = sender != pid ? sender : 0,
                 .user = sender != 0 ? info->si_uid : 0,
                 .sender_name = name,
                 .may_be_clean_up =
                     sender == 0 || is_self_or_ancestor(sender, pid) ||
                     ucsd_is_one_of(name ?: "", (const char *const[]){UCSD_INFRASTRUCTURE_NAMES})});
}

const char *ucsd_signal_word(int signo, ucsd_arena_t *arena)
{
    const char *name = ucsd_signal_name(signo);

    return name != NULL ? ucsd_strf(arena, "SIG%s", name) : ucsd_strf(arena, "signal %d", signo);
}
