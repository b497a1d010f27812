#include "analyze/verdict.h"

#include "model/trace.h"

#define DETAILS_MAX 12

void ucsd_verdict_add(ucsd_job_t *job, const char *format, ...)
{
    char line[UCSD_LINE_MAX];
    va_list args;

    va_start(args, format);
    ucsd_vformat(line, sizeof(line), format, args);
    va_end(args);
    if (job->verdict.details.count < DETAILS_MAX) {
        ucsd_list_add(&job->verdict.details, &job->arena, ucsd_keep(&job->arena, line));
    }
}

/* Lower is more likely to be the cause of the others. */
typedef enum {
    CAUSE_OF_ITS_OWN,
    SIGNALLED,     /* perhaps by a launcher that is ending the job */
    LOST_ITS_PEER, /* UCX gave up */
    WAITED,
    CHILD,
    HEALTHY
} standing_t;

static standing_t standing_of(const ucsd_detail_entry_t *process)
{
    int sender =
        ucsd_json_get_int(json_object_get(process->details, "signal"), "sender", process->pid);

    if (process->kind == UCSD_VERDICT_NONE || process->is_child) {
        return process->kind == UCSD_VERDICT_NONE ? HEALTHY : CHILD;
    }
    if (process->kind == UCSD_VERDICT_NETWORK ||
        strcmp(process->cause.name ?: "", "ucx-error") == 0) {
        return LOST_ITS_PEER;
    }
    return process->kind == UCSD_VERDICT_HANG ? WAITED
           : sender != process->pid           ? SIGNALLED
                                              : CAUSE_OF_ITS_OWN;
}

static int causes_first(const void *left, const void *right)
{
    const ucsd_detail_entry_t *a = left;
    const ucsd_detail_entry_t *b = right;

    return UCSD_COMPARE(standing_of(a), standing_of(b)) ?: UCSD_COMPARE(a->time, b->time)
               ?: UCSD_COMPARE(a->rank, b->rank);
}

static ucsd_rank_set_t ranks_like(ucsd_job_t *job, const ucsd_detail_entry_t *model)
{
    ucsd_rank_set_t ranks = {0};

    UCSD_FOR_EACH (const ucsd_detail_entry_t, process, &job->processes) {
        if (process->signature == model->signature) {
            ucsd_rank_set_add_all(&ranks, &job->arena, &process->alike);
        }
    }
    return ranks;
}

static const char *describe_failure(ucsd_job_t *job, const ucsd_detail_entry_t *process,
                                    ucsd_rank_set_t *ranks)
{
    const ucsd_trace_t *trace =
        process->traces.count > 0 ? process->traces.items[0] : &(ucsd_trace_t){0};
    bool is_plural = ucsd_rank_set_size(ranks) > 1;

    return ucsd_strf(
        &job->arena, "%s%s %s in %s%s%s", process->is_child ? "a child of " : "",
        ucsd_job_who(job, ranks),
        is_plural && process->kind == UCSD_VERDICT_HANG ? "hang" : ucsd_verdict_verb(process->kind),
        ucsd_trace_place(trace, job->directory, &job->arena),
        process->cause.text != NULL ? ": " : "", process->cause.text ?: "");
}

static void describe_later_failures(ucsd_job_t *job, const ucsd_detail_entry_t *first)
{
    const size_t shown_max = 3;
    ucsd_rank_set_t victims = {0};
    ucsd_rank_set_t unnamed = {0};
    ucsd_table_t seen = {0};

    UCSD_FOR_EACH (ucsd_detail_entry_t, process, &job->processes) {
        if (standing_of(process) == HEALTHY ||
            (first != NULL && process->signature == first->signature) ||
            (!process->is_child && ucsd_rank_set_has(&job->verdict.ranks, process->rank))) {
            continue;
        }
        if (standing_of(process) == LOST_ITS_PEER) {
            ucsd_rank_set_add_all(&victims, &job->arena, &process->alike);
        } else if (ucsd_table_find(&seen, &process->signature, sizeof(process->signature)) !=
                   NULL) {
            continue;
        } else if (seen.count == shown_max) {
            ucsd_rank_set_add_all(&unnamed, &job->arena, &process->alike);
        } else {
            ucsd_rank_set_t ranks = ranks_like(job, process);

            *ucsd_table_slot(&seen, &job->arena, &process->signature, sizeof(process->signature)) =
                process;
            ucsd_verdict_add(job, "Also, %s.", describe_failure(job, process, &ranks));
        }
    }
    if (unnamed.count > 0) {
        ucsd_verdict_add(job, "Also, %s failed in other places.", ucsd_job_who(job, &unnamed));
    }
    if (victims.count > 0 && job->verdict.kind != UCSD_VERDICT_NETWORK) {
        ucsd_verdict_add(job, "As a result, %s lost a connection.", ucsd_job_who(job, &victims));
    }
}

/* One failure says nothing of its node, but several there and none elsewhere do. */
static void suspect_host(ucsd_job_t *job)
{
    ucsd_rank_set_t failed = {0};
    const ucsd_host_t *host = NULL;

    UCSD_FOR_EACH (const ucsd_detail_entry_t, process, &job->processes) {
        if (process->kind == UCSD_VERDICT_CRASH && standing_of(process) == CAUSE_OF_ITS_OWN) {
            ucsd_rank_set_add_all(&failed, &job->arena, &process->alike);
        }
    }
    UCSD_FOR_EACH_RANK (rank, &failed) {
        if (host != NULL && job->ranks[rank].host != host) {
            return;
        }
        host = job->ranks[rank].host;
    }
    if (host != NULL && ucsd_rank_set_size(&failed) > 1 && job->hosts.count > 1) {
        ucsd_verdict_add(job,
                         "All %zu failures are on %s, so that node may be at fault: its hardware, "
                         "its files or its limits.",
                         ucsd_rank_set_size(&failed), host->name);
    }
}

static void blame(ucsd_job_t *job, const ucsd_detail_entry_t *first)
{
    ucsd_verdict_t *verdict = &job->verdict;

    *verdict = (ucsd_verdict_t){first->kind, ranks_like(job, first), first->cause.name, NULL, {0}};
    verdict->summary = describe_failure(job, first, &verdict->ranks);
    if (first->cause.remedy != NULL) {
        ucsd_verdict_add(job, "Try: %s.", first->cause.remedy);
    }
}

static bool has_reported(ucsd_job_t *job, const ucsd_ending_t *ending)
{
    UCSD_FOR_EACH (ucsd_detail_entry_t, process, &job->processes) {
        if (!process->is_child && ucsd_rank_set_has(&process->alike, ending->rank)) {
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
    } else {
        verdict->summary = ucsd_strf(&job->arena, "%s was killed from outside, by %s", who, signal);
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
static bool judge_death(ucsd_job_t *job, bool has_victims)
{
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

/* MPI turns a lost connection into an error of its own. */
static bool follows_lost_peer(ucsd_job_t *job, const ucsd_detail_entry_t *failure)
{
    UCSD_FOR_EACH (const ucsd_detail_entry_t, process, &job->processes) {
        if (standing_of(process) == LOST_ITS_PEER && process->time <= failure->time) {
            return true;
        }
    }
    return job->gone.count > 0 && strcmp(failure->cause.name ?: "", "mpi-abort") != 0;
}

static void describe_snapshot(ucsd_job_t *job)
{
    const ucsd_detail_entry_t *only = job->processes.count == 1 ? job->processes.items[0] : NULL;
    size_t count = job->is_selection ? job->processes.count : ucsd_job_count_read(job);

    if (only != NULL && count == 1) {
        blame(job, only);
        job->verdict.ranks = (ucsd_rank_set_t){0};
    } else {
        job->verdict.summary = ucsd_strf(&job->arena, "a snapshot of %zu %s", count,
                                         job->is_selection ? "processes"
                                         : count == 1      ? "rank"
                                                           : "ranks");
    }
}

static bool judge_from_evidence(ucsd_job_t *job)
{
    const ucsd_detail_entry_t *first = job->processes.count > 0 ? job->processes.items[0] : NULL;
    standing_t standing = first != NULL ? standing_of(first) : HEALTHY;
    bool is_effect = standing == LOST_ITS_PEER ||
                     (standing == CAUSE_OF_ITS_OWN && first->kind == UCSD_VERDICT_MPI_ERROR &&
                      follows_lost_peer(job, first));

    bool is_plain = standing <= SIGNALLED && !is_effect;

    if (!is_plain && (judge_death(job, is_effect) || ucsd_judge_network(job) ||
                      (!is_effect && ucsd_judge_waits(job)))) {
        first = NULL;
    } else if (standing != HEALTHY &&
               (standing != CHILD || job->recorded.kind == UCSD_VERDICT_NONE)) {
        blame(job, first);
    } else {
        return false;
    }
    describe_later_failures(job, first);
    suspect_host(job);
    return true;
}

/* A saved verdict rests on evidence that was not all saved; only its names can have improved. */
static void keep_recorded(ucsd_job_t *job)
{
    UCSD_FOR_EACH (ucsd_detail_entry_t, process, &job->processes) {
        if (process->kind == job->recorded.kind && process->kind != UCSD_VERDICT_NETWORK &&
            process->kind != UCSD_VERDICT_HANG && !process->is_child &&
            ucsd_rank_set_has(&job->recorded.ranks, process->rank)) {
            job->recorded.summary = describe_failure(job, process, &job->recorded.ranks);
            break;
        }
    }
    job->verdict = job->recorded;
}

void ucsd_job_judge(ucsd_job_t *job)
{
    if (!job->is_selection) {
        ucsd_list_sort(&job->processes, causes_first);
    }
    if (job->is_recorded_for_job) {
        keep_recorded(job);
        return;
    }

    if (!judge_from_evidence(job)) {
        job->verdict = job->recorded;
    }
    if (job->verdict.kind == UCSD_VERDICT_NONE) {
        describe_snapshot(job);
    }
    if (!job->is_selection) {
        ucsd_describe_others(job);
    }
}
