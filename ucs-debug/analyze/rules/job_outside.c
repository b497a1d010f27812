/* A job that was ended from outside, by its time limit or by a signal. */
#include "analyze/rules/job_outside.h"

#include "analyze/verdict.h"
#include "protocol/asks.h"

#include <ctype.h>

/* A watchdog goes on counting for up to a second after a signal has stopped its rank. */
#define STILL_MIN (2 * UCSD_SECOND)

/* A job is stuck if no call has completed for a tenth of its life, or for this long. */
#define STUCK_MAX (600 * UCSD_SECOND)

#define PLACES_MAX 4

/* The ranks that somebody has picked out, as opposed to ending the whole job; or NULL. */
static ucsd_signalled_t *find_signalled_alone(const ucsd_job_t *job)
{
    ucsd_signalled_t *first = job->signalled.count > 0 ? job->signalled.items[0] : NULL;

    return first != NULL && !first->may_be_clean_up && job->outside.signal == 0 &&
                   !job->outside.is_time_limit &&
                   ucsd_rank_set_size(&first->ranks) < (size_t)job->size
               ? first
               : NULL;
}

/* Then none had ended before, so the signals were no clean-up. */
static bool are_all_signalled(ucsd_job_t *job)
{
    ucsd_rank_set_t all = {0};

    UCSD_FOR_EACH (const ucsd_signalled_t, signalled, &job->signalled) {
        ucsd_rank_set_add_all(&all, &job->arena, &signalled->ranks);
    }
    return job->size > 0 && ucsd_rank_set_size(&all) >= (size_t)job->size;
}

bool ucsd_has_own_failure(ucsd_job_t *job)
{
    bool has_lost_peer = find_signalled_alone(job) != NULL;

    UCSD_FOR_EACH (const ucsd_record_t, process, &job->processes) {
        has_lost_peer |= ucsd_standing_of(process) == UCSD_STANDING_LOST_PEER;
    }
    UCSD_FOR_EACH (const ucsd_record_t, process, &job->processes) {
        bool is_effect = has_lost_peer && process->kind == UCSD_VERDICT_MPI_ERROR &&
                         strcmp(process->cause.name ?: "", "mpi-abort") != 0;

        if (ucsd_standing_of(process) <= UCSD_STANDING_SIGNALLED && !is_effect) {
            return true;
        }
    }
    return false;
}

bool ucsd_is_ended_from_outside(ucsd_job_t *job)
{
    bool has_stacks = job->signalled.count > 0 || job->outside.read_before != 0;

    return !ucsd_has_own_failure(job) &&
           (job->outside.is_time_limit || (job->outside.signal != 0 && has_stacks) ||
            find_signalled_alone(job) != NULL || are_all_signalled(job));
}

int ucsd_outside_signal(const ucsd_job_t *job)
{
    const ucsd_signalled_t *first = job->signalled.count > 0 ? job->signalled.items[0] : NULL;

    /* Open MPI passes any signal on as SIGTERM. */
    if (job->outside.signal > 0) {
        return job->outside.signal;
    }
    return first != NULL ? first->signal : 0;
}

/* "3 h 12 min", "5 min 2 s" or "12 s" */
static const char *duration_text(ucsd_job_t *job, ucsd_time_t duration)
{
    long seconds = (duration + UCSD_SECOND / 2) / UCSD_SECOND;

    if (seconds >= 3600) {
        return ucsd_strf(&job->arena, "%ld h %ld min", seconds / 3600, seconds % 3600 / 60);
    }
    return seconds >= 60 ? ucsd_strf(&job->arena, "%ld min %ld s", seconds / 60, seconds % 60)
                         : ucsd_strf(&job->arena, "%ld s", seconds);
}

static const char *describe_sender(ucsd_job_t *job, const ucsd_signalled_t *signalled)
{
    if (signalled->sender == 0) {
        return "";
    }
    return ucsd_strf(&job->arena, ", sent by pid %d%s, uid %u", signalled->sender,
                     signalled->sender_name != NULL
                         ? ucsd_strf(&job->arena, " (%s)", signalled->sender_name)
                         : "",
                     signalled->user);
}

/* "reached its time limit of 1:00", or "was interrupted by SIGTERM from Slurm" */
static const char *describe_end(ucsd_job_t *job)
{
    const ucsd_signalled_t *first = job->signalled.count > 0 ? job->signalled.items[0] : NULL;
    int signo = ucsd_outside_signal(job);
    const char *sender = "";

    if (job->outside.is_time_limit) {
        return ucsd_strf(&job->arena, "reached its time limit of %s", job->outside.time_limit);
    }
    if (first != NULL && first->signal == signo) {
        if (ucsd_starts_with(first->sender_name ?: "", "slurmstepd")) {
            sender = " from Slurm";
        } else if (!first->may_be_clean_up) {
            sender = describe_sender(job, first);
        }
    }
    return ucsd_strf(&job->arena, "was interrupted by %s%s",
                     signo != 0 ? ucsd_signal_word(signo, &job->arena) : "a signal", sender);
}

/* How long no rank has completed an MPI call, at least. */
static ucsd_time_t time_without_progress(const ucsd_job_t *job)
{
    ucsd_time_t least = UCSD_NEVER;

    for (int number = 0; number < job->rank_count; number++) {
        const ucsd_rank_t *rank = &job->ranks[number];

        if (rank->has_moved || rank->group == NULL) {
            return 0;
        }
        if (!rank->has_idle || rank->idle < UCSD_IDLE_BUSY) {
            least = UCSD_MIN(least, rank->idle);
        }
    }
    return UCSD_MAX(least != UCSD_NEVER ? least : 0, job->still_for);
}

/* A send may be one that completes by itself, and a poll may have been the last of its loop. */
static bool needs_a_peer_to_go_on(const ucsd_rank_t *rank)
{
    const ucsd_wait_t *wait = &rank->waiters->wait;

    for (size_t i = 0; i < wait->count; i++) {
        uint8_t kind = wait->operations[i].kind;

        if (wait->operations[i].is_awaited && kind != UCSD_OPERATION_RECEIVE &&
            kind != UCSD_OPERATION_MEETING) {
            return false;
        }
    }
    return !wait->is_polling && rank->progress.gaps == 0;
}

/*
 * Without a second reading, a rank counts as still if its watchdog says so. A rank also stays where
 * a signal has stopped it, so the records of such ranks fit together as if taken at one instant.
 */
static void find_still_ranks(ucsd_job_t *job)
{
    for (int number = 0; number < job->rank_count; number++) {
        ucsd_rank_t *rank = &job->ranks[number];

        rank->is_still =
            rank->idle >= STILL_MIN ||
            (job->outside.read_before == 0 && rank->waiters != NULL && needs_a_peer_to_go_on(rank));
    }
}

static bool judge_stuck(ucsd_job_t *job)
{
    ucsd_time_t duration = time_without_progress(job);
    ucsd_time_t gap = job->still_for;
    bool has_watchdog = job->rank_count > 0 && job->ranks[0].has_idle;

    /* Without watchdogs, nothing more is known than the time between two readings. */
    ucsd_time_t needed = has_watchdog ? UCSD_MIN(job->outside.age / 10, STUCK_MAX) : 0;
    bool is_long = duration >= UCSD_MAX(needed, STILL_MIN);

    if (gap == 0) {
        find_still_ranks(job);
    }
    job->still_for = duration;
    if (ucsd_judge_waits(job) && (job->verdict.kind == UCSD_VERDICT_DEADLOCK || is_long)) {
        return true;
    }
    job->still_for = gap;
    job->verdict = (ucsd_verdict_t){0};
    return false;
}

static void blame_signalled(ucsd_job_t *job, ucsd_signalled_t *signalled)
{
    ucsd_rank_set_t *ranks = &signalled->ranks;
    const char *place =
        ucsd_rank_set_size(ranks) == 1 ? ucsd_job_place(job, ucsd_rank_set_first(ranks)) : NULL;

    job->verdict = (ucsd_verdict_t){.kind = UCSD_VERDICT_INTERRUPTED, .ranks = *ranks};
    job->verdict.summary = ucsd_strf(
        &job->arena, "%s %s ended%s%s by %s%s", ucsd_job_who(job, ranks),
        ucsd_agree(ranks, "was", "were"), place != NULL ? " in " : "", place ?: "",
        ucsd_signal_word(signalled->signal, &job->arena), describe_sender(job, signalled));
    ucsd_verdict_add(job, "Try: find out why that process sent it; the stack shows only where it "
                          "arrived.");
}

static int largest_first(const void *left, const void *right)
{
    ucsd_group_t *a = (ucsd_group_t *)left;
    ucsd_group_t *b = (ucsd_group_t *)right;

    return UCSD_COMPARE(ucsd_rank_set_size(&b->ranks), ucsd_rank_set_size(&a->ranks))
               ?: UCSD_COMPARE(ucsd_rank_set_first(&a->ranks), ucsd_rank_set_first(&b->ranks));
}

/* "ranks 0-4 were in MPI_Allreduce, in main (tide.c:31)", for each group, the largest first. */
static ucsd_list_t describe_places(ucsd_job_t *job)
{
    ucsd_list_t places = {0};

    ucsd_list_sort(&job->groups, largest_first);
    UCSD_FOR_EACH (ucsd_group_t, group, &job->groups) {
        int first = ucsd_rank_set_first(&group->ranks);
        const char *place = ucsd_job_place(job, first);
        const ucsd_frame_t *top = group->trace.frames;

        if (place != NULL && places.count < PLACES_MAX) {
            ucsd_list_add(&places, &job->arena,
                          ucsd_strf(&job->arena, "%s %s in %s%s",
                                    ucsd_rank_set_phrase(&group->ranks, &job->arena),
                                    ucsd_agree(&group->ranks, "was", "were"),
                                    top->is_folded && top->function != NULL
                                        ? ucsd_strf(&job->arena, "%s, in ", top->function)
                                        : "",
                                    place));
        }
    }
    return places;
}

static void describe_running_job(ucsd_job_t *job)
{
    ucsd_list_t places = describe_places(job);
    bool has_moved = false;

    for (int rank = 0; rank < job->rank_count; rank++) {
        has_moved |= job->ranks[rank].has_moved;
    }
    job->verdict.kind =
        job->outside.is_time_limit ? UCSD_VERDICT_TIME_LIMIT : UCSD_VERDICT_INTERRUPTED;
    job->verdict.summary =
        ucsd_strf(&job->arena, "the job %s%s%s%s", describe_end(job),
                  has_moved ? " while it was getting on" : "", places.count > 0 ? ": " : "",
                  places.count > 0 ? (const char *)places.items[0] : "");
}

bool ucsd_judge_outside(ucsd_job_t *job)
{
    if (!ucsd_is_ended_from_outside(job)) {
        return false;
    }
    if (find_signalled_alone(job) != NULL) {
        blame_signalled(job, find_signalled_alone(job));
    } else if (!judge_stuck(job)) {
        describe_running_job(job);
    }
    return true;
}

static void describe_age_of_stacks(ucsd_job_t *job)
{
    if (job->outside.is_time_limit && job->outside.read_before >= UCSD_SECOND) {
        ucsd_verdict_add(job, "The ranks were read %s before the end.",
                         duration_text(job, job->outside.read_before));
    }
}

void ucsd_describe_outside_end(ucsd_job_t *job)
{
    ucsd_verdict_t *verdict = &job->verdict;

    if (verdict->kind == UCSD_VERDICT_TIME_LIMIT ||
        (verdict->kind == UCSD_VERDICT_INTERRUPTED && verdict->ranks.count == 0)) {
        ucsd_list_t places = describe_places(job);

        /* The other details speak of ranks beside a culprit, and there is none. */
        verdict->details = (ucsd_list_t){0};
        for (size_t i = 1; i < places.count; i++) {
            char *place = places.items[i];

            place[0] = (char)toupper(place[0]);
            ucsd_verdict_add(job, "%s.", place);
        }
        describe_age_of_stacks(job);
        if (verdict->kind == UCSD_VERDICT_TIME_LIMIT) {
            ucsd_verdict_add(job, "Try: ask for more time, or write checkpoints to restart from.");
        }
    } else if (verdict->kind == UCSD_VERDICT_HANG || verdict->kind == UCSD_VERDICT_DEADLOCK) {
        if (ucsd_is_ended_from_outside(job)) {
            ucsd_verdict_add(
                job, "The job was stuck so%s until it %s.",
                job->still_for + job->outside.read_before >= STILL_MIN
                    ? ucsd_strf(&job->arena, " for at least %s,",
                                duration_text(job, job->still_for + job->outside.read_before))
                    : "",
                describe_end(job));
        }
    } else if (verdict->kind != UCSD_VERDICT_INTERRUPTED &&
               (job->outside.is_time_limit || job->outside.signal > 0)) {
        ucsd_verdict_add(job, "The job also %s.", describe_end(job));
    }
}
