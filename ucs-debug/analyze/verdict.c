#include "analyze/verdict.h"

#include "analyze/rules/job_rdma.h"
#include "analyze/rules/job_workers.h"

#include <stdio.h>

#define DETAILS_MAX 12

void ucsd_verdict_add(ucsd_job_t *job, const char *format, ...)
{
    char line[UCSD_LINE_MAX];
    va_list args;

    va_start(args, format);
    vsnprintf(line, sizeof(line), format, args);
    va_end(args);
    if (job->verdict.details.count < DETAILS_MAX) {
        ucsd_list_add(&job->verdict.details, &job->arena, ucsd_keep(&job->arena, line));
    }
}

void ucsd_verdict_put_first(ucsd_job_t *job, ucsd_list_t lines)
{
    UCSD_FOR_EACH (const char, line, &job->verdict.details) {
        ucsd_list_add(&lines, &job->arena, line);
    }
    job->verdict.details = lines;
}

ucsd_standing_t ucsd_standing_of(const ucsd_record_t *process)
{
    const siginfo_t *signal = process->signal;

    if (process->kind == UCSD_VERDICT_NONE) {
        return UCSD_STANDING_HEALTHY;
    }
    if (ucsd_record_is_child(process)) {
        return UCSD_STANDING_CHILD;
    }
    if (process->kind == UCSD_VERDICT_NETWORK ||
        strcmp(process->cause.name ?: "", "ucx-error") == 0) {
        return UCSD_STANDING_LOST_PEER;
    }
    if (process->kind == UCSD_VERDICT_HANG) {
        return UCSD_STANDING_WAITED;
    }
    if (process->kind == UCSD_VERDICT_INTERRUPTED ||
        (signal != NULL && ucsd_signal_was_sent(signal) && signal->si_pid != 0 &&
         signal->si_pid != process->identity.pid)) {
        return UCSD_STANDING_SIGNALLED;
    }
    return UCSD_STANDING_OWN_FAULT;
}

static int causes_first(const void *left, const void *right)
{
    const ucsd_record_t *a = left;
    const ucsd_record_t *b = right;

    return UCSD_COMPARE(ucsd_standing_of(a), ucsd_standing_of(b)) ?: UCSD_COMPARE(a->time, b->time)
               ?: UCSD_COMPARE(a->identity.rank, b->identity.rank);
}

static ucsd_rank_set_t ranks_like(ucsd_job_t *job, const ucsd_record_t *model)
{
    uint64_t failure = ucsd_record_failure(model);
    ucsd_rank_set_t ranks = {0};

    UCSD_FOR_EACH (const ucsd_record_t, process, &job->processes) {
        if (ucsd_record_failure(process) == failure) {
            ucsd_rank_set_add_all(&ranks, &job->arena, &process->alike);
        }
    }
    return ranks;
}

static const char *describe_failure(ucsd_job_t *job, ucsd_record_t *process, ucsd_rank_set_t *ranks)
{
    return ucsd_record_summary_for(process, ucsd_job_who(job, ranks), ucsd_rank_set_size(ranks),
                                   job->directory);
}

/* A rank often gives up because a child of its own has just crashed. */
static ucsd_record_t *find_failed_child(const ucsd_job_t *job, const ucsd_record_t *parent)
{
    const double recent = 10;
    ucsd_record_t *latest = NULL;

    UCSD_FOR_EACH (ucsd_record_t, process, &job->processes) {
        if (parent != NULL && process != parent &&
            ucsd_standing_of(process) == UCSD_STANDING_CHILD &&
            process->identity.rank == parent->identity.rank && process->time <= parent->time &&
            process->time + recent >= parent->time) {
            latest = process;
        }
    }
    return latest;
}

static void describe_later_failures(ucsd_job_t *job)
{
    const ucsd_record_t *first = job->verdict.culprit;
    const ucsd_record_t *child = find_failed_child(job, first);
    const size_t shown_max = 3;
    ucsd_rank_set_t victims = {0};
    ucsd_rank_set_t unnamed = {0};
    ucsd_table_t seen = {0};

    UCSD_FOR_EACH (ucsd_record_t, process, &job->processes) {
        uint64_t failure = ucsd_record_failure(process);

        /* A launcher interrupts the other ranks after any failure. */
        if (ucsd_standing_of(process) == UCSD_STANDING_HEALTHY ||
            process->kind == UCSD_VERDICT_INTERRUPTED ||
            (first != NULL && failure == ucsd_record_failure(first)) ||
            (child != NULL && failure == ucsd_record_failure(child)) ||
            (!ucsd_record_is_child(process) &&
             ucsd_rank_set_has(&job->verdict.ranks, process->identity.rank))) {
            continue;
        }
        if (ucsd_standing_of(process) == UCSD_STANDING_LOST_PEER) {
            ucsd_rank_set_add_all(&victims, &job->arena, &process->alike);
        } else if (ucsd_table_find(&seen, &failure, sizeof(failure)) != NULL) {
            continue;
        } else if (seen.count == shown_max) {
            ucsd_rank_set_add_all(&unnamed, &job->arena, &process->alike);
        } else {
            ucsd_rank_set_t ranks = ranks_like(job, process);

            ucsd_table_add(&seen, &job->arena, &failure, sizeof(failure));
            ucsd_verdict_add(job, "Also, %s.", describe_failure(job, process, &ranks));
        }
    }
    if (unnamed.count > 0) {
        ucsd_verdict_add(job, "Also, %s failed in other places.", ucsd_job_who(job, &unnamed));
    }
    if (victims.count > 0 && job->verdict.kind != UCSD_VERDICT_NETWORK) {
        ucsd_verdict_add(job, "As a result, %s lost a connection%s.", ucsd_job_who(job, &victims),
                         ucsd_describe_rdma_loss(job));
    }
}

/* One failure says nothing of its node, but several there and none elsewhere do. */
static void suspect_host(ucsd_job_t *job)
{
    ucsd_rank_set_t failed = {0};
    const ucsd_host_t *host = NULL;

    UCSD_FOR_EACH (const ucsd_record_t, process, &job->processes) {
        if (process->kind == UCSD_VERDICT_CRASH &&
            ucsd_standing_of(process) == UCSD_STANDING_OWN_FAULT) {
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

static int weight_of_words(const ucsd_record_t *process)
{
    const ucsd_quote_t *words = &process->last_words;

    if (words->is_error && words->age == 0) {
        return words->is_unprinted ? 2 : 3;
    }
    return words->lines.count > 0;
}

/* When many ranks fail, often only one says why. */
static const ucsd_record_t *find_speaker(const ucsd_job_t *job, const ucsd_record_t *first)
{
    const ucsd_record_t *speaker = first;

    UCSD_FOR_EACH (const ucsd_record_t, process, &job->processes) {
        if (weight_of_words(process) > weight_of_words(speaker) && process->kind == first->kind &&
            !ucsd_record_is_child(process)) {
            speaker = process;
        }
    }
    return speaker;
}

static const char *introduce(ucsd_job_t *job, const char *who, const ucsd_quote_t *words)
{
    /* Other processes may write to the same file, so its words are not called the rank's. */
    if (words->file != NULL) {
        return ucsd_strf(&job->arena, "%s%s log file %s ends with: ", who,
                         strcmp(who, "It") == 0 ? "s" : "'s",
                         ucsd_short_path(job->directory, words->file));
    }
    if (words->age > 0) {
        return ucsd_strf(&job->arena, "%s last printed, %d s earlier: ", who, words->age);
    }
    if (words->is_unprinted) {
        return ucsd_strf(&job->arena, "%s held the text: ", who);
    }
    return ucsd_strf(&job->arena, "%s %s: ", who, words->is_error ? "said" : "last printed");
}

static void quote_last_words(ucsd_job_t *job, const ucsd_record_t *first)
{
    const ucsd_record_t *speaker = find_speaker(job, first);
    const ucsd_quote_t *words = &speaker->last_words;
    const char *who = speaker == first && ucsd_rank_set_size(&job->verdict.ranks) == 1
                          ? "It"
                          : ucsd_strf(&job->arena, "Rank %d", speaker->identity.rank);
    const char *lead = introduce(job, who, words);

    UCSD_FOR_EACH (const char, line, &words->lines) {
        if (line_index < UCSD_QUOTE_LINES_MAX) {
            ucsd_verdict_add(job, "%*s\"%s\"", (int)strlen(lead), line_index == 0 ? lead : "",
                             line);
        }
    }
}

static void add_clues(ucsd_job_t *job, const ucsd_record_t *first)
{
    UCSD_FOR_EACH (const ucsd_mpi_thread_view_t, thread,
                   first->mpi != NULL ? &first->mpi->threads : &(ucsd_list_t){0}) {
        /* After a crash, ucsd_describe_others() says that. */
        if (thread->error != NULL && first->kind != UCSD_VERDICT_CRASH) {
            ucsd_verdict_add(job, "Just before, MPI had returned an error from %s.", thread->error);
        }
    }
    UCSD_FOR_EACH (const char, clue, &first->clues) {
        ucsd_verdict_add(job, "%s", clue);
    }
}

static void name_core(ucsd_job_t *job)
{
    UCSD_FOR_EACH (const ucsd_record_t, process, &job->processes) {
        if (process->core != NULL &&
            ucsd_rank_set_has(&job->verdict.ranks, process->identity.rank)) {
            bool is_piped = process->core[0] == '|';

            ucsd_verdict_add(job, "The core of rank %d goes to %s%s on %s.", process->identity.rank,
                             is_piped ? "the program " : "", process->core + is_piped,
                             process->identity.host);
            return;
        }
    }
}

void ucsd_blame(ucsd_job_t *job, ucsd_record_t *first)
{
    ucsd_verdict_t *verdict = &job->verdict;

    *verdict = (ucsd_verdict_t){.kind = first->kind,
                                .ranks = ranks_like(job, first),
                                .cause = first->cause.name,
                                .culprit = first};
    verdict->summary = describe_failure(job, first, &verdict->ranks);
    quote_last_words(job, first);

    ucsd_record_t *child = find_failed_child(job, first);
    if (child != NULL) {
        ucsd_verdict_add(job, "Just before, %s.",
                         describe_failure(job, child, &UCSD_ONE_RANK(child->identity.rank)));
    }
    add_clues(job, first);

    ucsd_list_t values = ucsd_record_key_values(first);
    UCSD_FOR_EACH (const char, line, &values) {
        if (ucsd_rank_set_size(&verdict->ranks) <= 1 || line_index > 0) {
            ucsd_verdict_add(job, "%s", line);
        } else if (ucsd_starts_with(line, UCSD_ON_THAT_LINE)) {
            ucsd_verdict_add(job, UCSD_ON_THAT_LINE " in rank %d%s", first->identity.rank,
                             line + strlen(UCSD_ON_THAT_LINE));
        } else {
            ucsd_verdict_add(job, "In rank %d: %s", first->identity.rank, line);
        }
    }

    const char *remedy = first->cause.remedy ?: child != NULL ? child->cause.remedy : NULL;
    if (remedy != NULL) {
        ucsd_verdict_add(job, "Try: %s.", remedy);
    }
    name_core(job);
}

static void describe_snapshot(ucsd_job_t *job)
{
    ucsd_record_t *only = job->processes.count == 1 ? job->processes.items[0] : NULL;
    size_t count = job->is_selection ? job->processes.count : ucsd_job_count_read(job);

    if (only != NULL && count == 1) {
        ucsd_blame(job, only);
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
    static bool (*const rules[])(ucsd_job_t *) = {
#define PROCESS_RULE(name)
#define JOB_RULE(name) ucsd_judge_##name,
#include "analyze/rules/rules.def"
    };

    for (size_t i = 0; i < UCSD_COUNT(rules); i++) {
        if (rules[i](job)) {
            describe_later_failures(job);
            suspect_host(job);
            return true;
        }
    }
    return false;
}

/* A saved verdict rests on evidence that was not all saved; only its names can have improved. */
static void keep_recorded(ucsd_job_t *job)
{
    UCSD_FOR_EACH (ucsd_record_t, process, &job->processes) {
        /* Where the summary blames another rank, this one's failure is only the effect. */
        bool is_suspect = job->recorded.suspects.count == 0 ||
                          ucsd_rank_set_has(&job->recorded.suspects, process->identity.rank);

        if (is_suspect && process->kind == job->recorded.kind &&
            process->kind != UCSD_VERDICT_NETWORK && process->kind != UCSD_VERDICT_HANG &&
            !ucsd_record_is_child(process) &&
            ucsd_rank_set_has(&job->recorded.ranks, process->identity.rank)) {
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
        ucsd_describe_workers(job);
        ucsd_describe_outside_end(job);
    }
}
