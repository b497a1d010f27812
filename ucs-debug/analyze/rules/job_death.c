/* A rank that ended without a report, as its launcher or its absence tells. */
#include "analyze/verdict.h"

static bool has_reported(ucsd_job_t *job, const ucsd_ending_t *ending)
{
    UCSD_FOR_EACH (ucsd_record_t, process, &job->processes) {
        if (!ucsd_record_is_child(process) && ucsd_rank_set_has(&process->alike, ending->rank)) {
            return true;
        }
    }
    return false;
}

/* A launcher also lists the victims, and those that it has ended itself. */
const ucsd_ending_t *ucsd_first_ending(ucsd_job_t *job)
{
    const ucsd_ending_t *sure = NULL;
    const ucsd_ending_t *doubtful = NULL;

    UCSD_FOR_EACH (const ucsd_ending_t, ending, &job->endings) {
        bool is_sure = !ending->may_be_launchers || ending->signal == 0 || ending->is_out_of_memory;

        if (ending->has_left && !has_reported(job, ending)) {
            return ending;
        }
        sure = sure == NULL && is_sure && !has_reported(job, ending) ? ending : sure;
        doubtful = doubtful == NULL && !is_sure ? ending : doubtful;
    }
    return sure ?: doubtful;
}

static const char *explain_signal(int signo)
{
    switch (signo) {
    case SIGPIPE:
        return ", which follows a write to a pipe or socket that nobody reads";
    case SIGXFSZ:
        return ", which follows a write past the limit on a file's size (`ulimit -f`)";
    case SIGXCPU:
        return ", which comes when the limit on CPU time is used up (`ulimit -t`)";
    case SIGTRAP:
        return ", which follows a breakpoint or trap instruction";
    case SIGSYS:
        return ", which follows a system call that a filter forbids";
    default:
        return "";
    }
}

static void blame_ending(ucsd_job_t *job, const ucsd_ending_t *ending)
{
    ucsd_verdict_t *verdict = &job->verdict;
    const char *name = ucsd_signal_name(ending->signal);
    const char *signal = name != NULL ? ucsd_strf(&job->arena, "SIG%s", name)
                                      : ucsd_strf(&job->arena, "signal %d", ending->signal);
    bool is_fault =
        ending->signal == SIGABRT || (ending->signal > 0 && name != NULL &&
                                      (UCSD_FAULT_SIGNALS & UCSD_SIGNAL_BIT(ending->signal)) != 0);
    int rank = (ending->rank < 0 || ending->may_be_launchers) && ucsd_rank_set_size(&job->gone) == 1
                   ? ucsd_rank_set_first(&job->gone)
                   : ending->rank;
    const char *host = ending->rank < 0 || ending->rank == rank ? ending->host : NULL;
    const char *who = ending->is_command ? "the command"
                      : rank >= 0        ? ucsd_strf(&job->arena, "rank %d", rank)
                                         : "a rank";

    *verdict = (ucsd_verdict_t){.kind = is_fault ? UCSD_VERDICT_CRASH : UCSD_VERDICT_KILLED};
    if (rank >= 0 || ending->is_command) {
        ucsd_rank_set_add(&verdict->ranks, &job->arena, UCSD_MAX(rank, 0));
    }
    if (rank >= 0 && host != NULL && ucsd_job_rank(job, rank)->host == NULL) {
        ucsd_job_locate(job, rank, ucsd_job_host(job, host));
    }
    who = host != NULL ? ucsd_strf(&job->arena, "%s on %s", who, host) : who;
    if (ending->has_left) {
        verdict->summary =
            ucsd_strf(&job->arena, "%s exited without MPI_Finalize while the job went on", who);
    } else if (ending->signal == 0) {
        verdict->summary = ucsd_strf(&job->arena, "%s exited with status %d while the job went on",
                                     who, ending->status);
    } else if (is_fault) {
        verdict->summary =
            ucsd_strf(&job->arena, "%s ended with %s, and no report of it arrived", who, signal);
        ucsd_verdict_add(job, "Its stderr may go to a file, or it may be linked statically or "
                              "handle that signal itself.");
    } else if (ending->is_out_of_memory) {
        verdict->cause = "out-of-memory";
        verdict->summary = ucsd_strf(&job->arena, "%s was killed for lack of memory", who);
        ucsd_verdict_add(job, "Try: ask for more memory, or put fewer ranks on a node.");
    } else if (ending->signal == SIGKILL) {
        verdict->summary = ucsd_strf(&job->arena, "%s was killed from outside, by %s", who, signal);
    } else {
        /* It may have raised that itself, or the kernel may have for something that it did. */
        verdict->summary = ucsd_strf(&job->arena, "%s was ended by %s%s", who, signal,
                                     explain_signal(ending->signal));
    }
    if (ending->signal == SIGKILL && !ending->is_out_of_memory) {
        ucsd_verdict_add(
            job, "That signal leaves no stack. It often comes from the OOM killer or a "
                 "scheduler's limit: look at `dmesg` on that node, or at the job's accounting.");
    }
}

static bool someone_waits(const ucsd_job_t *job)
{
    UCSD_FOR_EACH (const ucsd_waiters_t, waiters, &job->waiters) {
        if (strcmp(waiters->wait.call, "MPI_Finalize") != 0) {
            return true;
        }
    }
    return false;
}

/* A dead peer is the cause, and the errors of its neighbours are the effect. */
bool ucsd_judge_death(ucsd_job_t *job)
{
    bool has_victims = ucsd_first_failure_is_effect(job);
    const ucsd_ending_t *ending = ucsd_first_ending(job);
    bool are_gone_innocent = false;

    UCSD_FOR_EACH_RANK (rank, &job->gone) {
        are_gone_innocent |= job->ranks[rank].ending != NULL;
    }
    if (ending != NULL && ending->may_be_launchers && ending->signal != 0 &&
        !ending->is_out_of_memory && ucsd_rank_set_size(&job->gone) != 1) {
        job->verdict = (ucsd_verdict_t){
            .kind = UCSD_VERDICT_KILLED,
            .summary = "the ranks were killed, and the launcher does not say which went first"};
    } else if (ending != NULL && (ending->signal != 0 || has_victims)) {
        blame_ending(job, ending);
    } else if (job->gone.count > 0 && !are_gone_innocent && (has_victims || someone_waits(job))) {
        job->verdict = (ucsd_verdict_t){.kind = UCSD_VERDICT_KILLED, .ranks = job->gone};
        job->verdict.summary =
            ucsd_strf(&job->arena, "%s %s gone without a report, while the others still run",
                      ucsd_job_who(job, &job->gone), ucsd_agree(&job->gone, "is", "are"));
    }
    return job->verdict.kind != UCSD_VERDICT_NONE;
}
