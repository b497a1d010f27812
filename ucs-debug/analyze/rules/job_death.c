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

/* "SIGILL, SIGTRAP or SIGPIPE" */
static const char *name_candidates(ucsd_job_t *job, ucsd_sigset_t signals)
{
    const char *text = NULL;

    for (int signo = 1; signo <= UCSD_SIGNAL_MAX; signo++) {
        if ((signals & UCSD_SIGNAL_BIT(signo)) != 0) {
            const char *name = ucsd_signal_word(signo, &job->arena);

            signals &= ~UCSD_SIGNAL_BIT(signo);
            text = text == NULL
                       ? name
                       : ucsd_strf(&job->arena, "%s%s%s", text, signals != 0 ? ", " : " or ", name);
        }
    }
    return text;
}

/* The launcher's hint rules out that SIGKILL ended the first rank. */
static bool has_other_signal(const ucsd_ending_t *ending)
{
    return ending->possible_signals != 0 &&
           (ending->possible_signals & UCSD_SIGNAL_BIT(SIGKILL)) == 0;
}

/* srun numbers the tasks of each component of a heterogeneous job from 0. */
static int rank_of(ucsd_job_t *job, const ucsd_ending_t *ending)
{
    const ucsd_host_t *known =
        ending->rank >= 0 && ending->rank < job->rank_count ? job->ranks[ending->rank].host : NULL;
    bool is_elsewhere = known != NULL && ending->host != NULL &&
                        strcmp(known->name, ending->host) != 0 &&
                        ucsd_table_find_named(&job->index.hosts, ending->host) != NULL;

    if (ending->rank >= 0 &&
        (!ending->may_be_launchers || ending->signal == 0 || ending->is_out_of_memory) &&
        !is_elsewhere) {
        return ending->rank;
    }
    return ucsd_rank_set_size(&job->gone) == 1 ? ucsd_rank_set_first(&job->gone) : -1;
}

/* NULL if the launcher names none, or that of a rank which it may have killed itself. */
static const char *host_of(ucsd_job_t *job, const ucsd_ending_t *ending)
{
    return ending->rank < 0 || ending->rank == rank_of(job, ending) || !ending->may_be_launchers
               ? ending->host
               : NULL;
}

static bool may_be_sigkill(const ucsd_ending_t *ending)
{
    return ending->signal == SIGKILL && !has_other_signal(ending);
}

/* A host with proof of a kill for lack of memory: the one named @a name, or any for NULL. */
static const ucsd_host_t *find_short_host(const ucsd_job_t *job, const char *name)
{
    UCSD_FOR_EACH (const ucsd_host_t, host, &job->hosts) {
        if ((host->shortage != NULL || host->is_said_short) &&
            (name == NULL || strcmp(host->name, name) == 0)) {
            return host;
        }
    }
    return NULL;
}

bool ucsd_kill_is_unproven(ucsd_job_t *job)
{
    const ucsd_ending_t *ending = ucsd_first_ending(job);

    return ending != NULL && may_be_sigkill(ending) &&
           find_short_host(job, host_of(job, ending)) == NULL;
}

static void describe_holdings(ucsd_job_t *job, const ucsd_host_t *host)
{
    const ucsd_holding_t *largest = NULL;
    ucsd_rank_set_t others = {0};
    uint64_t total = 0;

    UCSD_FOR_EACH (const ucsd_holding_t, holding, &host->shortage->holdings) {
        if (!ucsd_rank_set_has(&job->verdict.ranks, holding->rank)) {
            ucsd_rank_set_add(&others, &job->arena, holding->rank);
            total += holding->bytes;
            largest = largest == NULL || holding->bytes > largest->bytes ? holding : largest;
        }
    }
    if (largest != NULL) {
        ucsd_verdict_add(
            job, "When last seen, %s on %s held %s%s.", ucsd_rank_set_phrase(&others, &job->arena),
            host->name, ucsd_size_text(total, &job->arena),
            ucsd_rank_set_size(&others) == 1
                ? ""
                : ucsd_strf(&job->arena, " in all, and rank %d the most, %s", largest->rank,
                            ucsd_size_text(largest->bytes, &job->arena)));
    }
}

/* @a host is NULL if only the launcher says so. */
static void blame_memory(ucsd_job_t *job, const char *who, const ucsd_host_t *host)
{
    const ucsd_shortage_t *shortage = host != NULL ? host->shortage : NULL;

    job->verdict.cause = "out-of-memory";
    job->verdict.summary = ucsd_strf(&job->arena, "%s was killed for lack of memory", who);
    if (shortage != NULL) {
        const char *peak = shortage->peak != 0
                               ? ucsd_strf(&job->arena, ", and its cgroup's peak was %s",
                                           ucsd_size_text(shortage->peak, &job->arena))
                               : "";

        if (shortage->limit != 0) {
            ucsd_verdict_add(job, "The job's limit on %s is %s%s.", host->name,
                             ucsd_size_text(shortage->limit, &job->arena), peak);
        } else {
            ucsd_verdict_add(job, "The node has %s%s.",
                             ucsd_size_text(shortage->node_total, &job->arena), peak);
        }
        if (strcmp(shortage->counter, UCSD_KERNEL_LOG) == 0) {
            ucsd_verdict_add(job,
                             "The kernel's log tells of a kill by its OOM killer in this job.");
        } else {
            ucsd_verdict_add(job, "The kernel has counted a kill by its OOM killer in %s.",
                             shortage->counter);
        }
        describe_holdings(job, host);
    } else {
        ucsd_verdict_add(job, "Slurm has said \"Out Of Memory\".");
    }
    ucsd_verdict_add(job, "Try: ask for more memory, or put fewer ranks on a node.");
}

static void blame_sigkill(ucsd_job_t *job, const ucsd_ending_t *ending, const char *who)
{
    bool is_first_known = job->verdict.ranks.count > 0;

    if (is_first_known || !ending->may_be_launchers) {
        job->verdict.summary = ucsd_strf(&job->arena, "%s was killed by SIGKILL", who);
    } else if (ending->possible_signals != 0) {
        job->verdict.summary = ucsd_strf(
            &job->arena, "%s was killed by SIGKILL, or ended in a way that left no report", who);
    } else {
        job->verdict.summary =
            "the ranks were killed by SIGKILL, and the launcher does not say which went first";
    }
    if (!is_first_known && ending->rank < 0) {
        ucsd_verdict_add(job, "The launcher kills the other ranks when one ends, so the SIGKILL "
                              "may be its own doing.");
    }
}

static void explain_missing_report(ucsd_job_t *job)
{
    if (job->unloaded_remedy != NULL) {
        ucsd_verdict_add(job, "The loader said that it could not find the library of ucs-debug.");
        ucsd_verdict_add(job, "Try: %s.", job->unloaded_remedy);
    } else {
        ucsd_verdict_add(job, "It may be linked statically, run in a container without our "
                              "library, or handle that signal itself.");
    }
}

static void blame_ending(ucsd_job_t *job, const ucsd_ending_t *ending)
{
    ucsd_verdict_t *verdict = &job->verdict;
    const char *signal = ucsd_signal_word(ending->signal, &job->arena);
    bool is_fault =
        ending->signal == SIGABRT || (ending->signal > 0 && ending->signal <= UCSD_SIGNAL_MAX &&
                                      (UCSD_FAULT_SIGNALS & UCSD_SIGNAL_BIT(ending->signal)) != 0);
    int rank = rank_of(job, ending);
    const char *host = host_of(job, ending);
    const ucsd_host_t *short_host = may_be_sigkill(ending) ? find_short_host(job, host) : NULL;
    const char *who = ending->is_command ? "the command"
                      : rank >= 0        ? ucsd_strf(&job->arena, "rank %d", rank)
                                         : "a rank";

    *verdict = (ucsd_verdict_t){.kind = is_fault ? UCSD_VERDICT_CRASH : UCSD_VERDICT_KILLED};
    if (rank >= 0 || ending->is_command) {
        ucsd_rank_set_add(&verdict->ranks, &job->arena, UCSD_MAX(rank, 0));
    }
    host = short_host != NULL ? short_host->name : host;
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
    } else if (ending->is_out_of_memory || short_host != NULL) {
        blame_memory(job, who, short_host);
    } else if (has_other_signal(ending)) {
        verdict->summary = ucsd_strf(&job->arena, "%s was ended by %s", who,
                                     name_candidates(job, ending->possible_signals));
        ucsd_verdict_add(job, "The launcher merges the statuses of all ranks, so it cannot say "
                              "which signal it was.");
    } else if (ending->signal == SIGKILL) {
        blame_sigkill(job, ending, who);
    } else if (ending->may_be_launchers && rank < 0) {
        *verdict = (ucsd_verdict_t){
            .kind = UCSD_VERDICT_KILLED,
            .summary = "the ranks were killed, and the launcher does not say which went first"};
    } else if (is_fault) {
        verdict->summary =
            ucsd_strf(&job->arena, "%s ended with %s, and no report of it arrived", who, signal);
        explain_missing_report(job);
    } else {
        /* It may have raised that itself, or the kernel may have for something that it did. */
        verdict->summary = ucsd_strf(&job->arena, "%s was ended by %s%s", who, signal,
                                     explain_signal(ending->signal));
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
    if (ending != NULL && (ending->signal != 0 || has_victims)) {
        blame_ending(job, ending);
    } else if (job->gone.count > 0 && !are_gone_innocent && (has_victims || someone_waits(job))) {
        job->verdict = (ucsd_verdict_t){.kind = UCSD_VERDICT_KILLED, .ranks = job->gone};
        job->verdict.summary =
            ucsd_strf(&job->arena, "%s %s gone without a report, while the others still run",
                      ucsd_job_who(job, &job->gone), ucsd_agree(&job->gone, "is", "are"));
    }
    return job->verdict.kind != UCSD_VERDICT_NONE;
}
