/*
 * UCS_HANG_TIMEOUT=auto. Every job gets this, so the ranks take no part in it, and each step is
 * taken only when the cheaper one before it gives a reason:
 *
 * 1. A pulse reads the counters of one node's ranks; of this node's, if it has any.
 * 2. A look reads the calls of all ranks, and searches them for a deadlock. It stops no thread.
 * 3. A second look finds the same ranks in the same calls.
 * 4. The ranks are stopped for their stacks, and the job is reported.
 */
#include "analyze/conclude.h"
#include "analyze/rules/job_waits.h"
#include "job/inquiry.h"
#include "job/node.h"
#include "job/pulse.h"
#include "launch/running.h"

#define BUDGET (24 * UCSD_SECOND)

/* PULSE_GAP_MAX, PATIENCE_MAX and SLOW_CONFIRMATION leave 35 s of three minutes for the looks. */
#define PULSE_GAP_MIN UCSD_SECOND
#define PULSE_GAP_MAX (15 * UCSD_SECOND)

/* Each pulse on another node costs a second job. */
#define REMOTE_GAP_MIN (30 * UCSD_SECOND)
#define REMOTE_GAP_MAX (100 * UCSD_SECOND)
#define FOLLOW_UP_GAP  (10 * UCSD_SECOND)

/* How long ranks must be still before the first look. Each look in vain multiplies that. */
#define PATIENCE_ON_ONE_NODE (2 * UCSD_SECOND)
#define PATIENCE_HELD_UP     (10 * UCSD_SECOND)
#define PATIENCE_QUIET       (60 * UCSD_SECOND)
#define PATIENCE_MAX         (100 * UCSD_SECOND)
#define BACK_OFF             4

#define CONFIRMATION      UCSD_SECOND
#define SLOW_CONFIRMATION (30 * UCSD_SECOND)

/* ---- Looks ---- */

/* Anything that the job has to say, such as a crash, comes before our questions. */
static ucsd_survey_t yielding_survey(const ucsd_inquiry_t *inquiry, const ucsd_tracked_t *tracked,
                                     ucsd_arena_t *arena)
{
    ucsd_survey_t survey = ucsd_tracked_survey(tracked, BUDGET, arena);

    survey.news_fd = inquiry->run->wakeup_fd;
    return survey;
}

static uint64_t hash_progress(const ucsd_job_t *job, ucsd_rank_set_t *ranks)
{
    uint64_t hash = UCSD_HASH_SEED;

    UCSD_FOR_EACH_RANK (rank, ranks) {
        const uint64_t fields[] = {(uint64_t)rank, job->ranks[rank].progress.completed};

        hash = ucsd_hash(hash, fields, sizeof(fields));
    }
    return hash;
}

static uint64_t hash_all_progress(const ucsd_job_t *job)
{
    ucsd_rank_range_t all = {0, job->rank_count - 1};

    return hash_progress(job, &(ucsd_rank_set_t){.ranges = &all, .count = job->rank_count > 0});
}

void ucsd_deadlock_watch_add_idle_times(const ucsd_deadlock_watch_t *watch, ucsd_job_t *job)
{
    if (watch->progress_at == 0 || watch->progress != hash_all_progress(job)) {
        return;
    }
    for (int rank = 0; rank < job->rank_count; rank++) {
        job->ranks[rank].idle = UCSD_MIN(ucsd_now() - watch->progress_at, UCSD_IDLE_MAX);
        job->ranks[rank].has_idle = true;
    }
}

/* An MPI may buffer a send or a root's data, and defer a lock. A slow connection can delay that for
 * seconds. */
static bool may_be_buffered(const ucsd_job_t *job, ucsd_rank_set_t *ranks)
{
    UCSD_FOR_EACH_RANK (rank, ranks) {
        const ucsd_wait_t *wait = &job->ranks[rank].waiters->wait;

        for (const ucsd_operation_t *at = wait->operations; at < wait->operations + wait->count;
             at++) {
            if (at->is_awaited &&
                (at->kind == UCSD_OPERATION_SEND || at->kind == UCSD_OPERATION_COLLECTIVE ||
                 at->kind == UCSD_OPERATION_LOCK)) {
                return true;
            }
        }
    }
    return false;
}

static void report(ucsd_inquiry_t *inquiry, ucsd_tracked_t *tracked, ucsd_survey_t *survey,
                   const ucsd_job_t *calls)
{
    UCSD_AUTO(ucsd_job_release) ucsd_job_t job;
    ucsd_hang_watch_t *watch = &tracked->hang;

    ucsd_job_init(&job, inquiry->run->config);
    survey->news_fd = 0;
    ucsd_survey_read(survey, &job);
    ucsd_inquiry_listen(inquiry, 0);
    if (tracked->holders.count > 0 || ucsd_is_interrupted ||
        !ucsd_tracked_is_alive(inquiry, tracked)) {
        return;
    }

    ucsd_job_compare(&job, calls, CONFIRMATION);
    ucsd_inquiry_conclude_hang(inquiry, tracked, survey, &job);
    if (job.verdict.kind != UCSD_VERDICT_DEADLOCK) {
        watch->deadlock.refuted = watch->deadlock.suspected;
        return;
    }
    ucsd_inquiry_publish(inquiry, &job);
    tracked->reported = UCSD_VERDICT_DEADLOCK;
    watch->is_hung = true;
    if (!watch->aborts) {
        ucsd_warn("the job cannot finish, but is left running; --on-hang abort would end it");
    }
    ucsd_inquiry_keep(inquiry, &job);
}

/* Returns false if some node did not answer. */
static bool look(ucsd_inquiry_t *inquiry, ucsd_tracked_t *tracked)
{
    UCSD_AUTO(ucsd_arena_release) ucsd_arena_t arena = {0};
    UCSD_AUTO(ucsd_survey_finish) ucsd_survey_t survey = yielding_survey(inquiry, tracked, &arena);
    UCSD_AUTO(ucsd_job_release) ucsd_job_t job;
    ucsd_deadlock_watch_t *watch = &tracked->hang.deadlock;
    bool is_second = watch->confirm_at != 0;

    watch->confirm_at = 0;
    ucsd_job_init(&job, inquiry->run->config);
    ucsd_survey_read_calls(&survey, &job);

    if (job.located_count >= job.size && hash_all_progress(&job) != watch->progress) {
        watch->progress = hash_all_progress(&job);
        watch->progress_at = ucsd_now();
    }

    /* The second look shows whether they were. */
    for (int rank = 0; rank < job.rank_count; rank++) {
        job.ranks[rank].is_still = true;
    }

    ucsd_rank_set_t ranks = ucsd_find_deadlock(&job);
    uint64_t hash = hash_progress(&job, &ranks);
    bool is_suspect = ranks.count > 0 && hash != watch->refuted;
    if (is_suspect && is_second && hash == watch->suspected) {
        report(inquiry, tracked, &survey, &job);
    } else if (is_suspect && !is_second) {
        watch->suspected = hash;
        watch->confirm_at =
            ucsd_deadline(may_be_buffered(&job, &ranks) ? SLOW_CONFIRMATION : CONFIRMATION);
    }
    return survey.silent.count == 0;
}

/* ---- Pulses ---- */

/* Counts of ranks, between two pulses. */
typedef struct {
    size_t all;
    size_t still;   /* they have completed no call, but are past MPI_Init */
    size_t blocked; /* of those, the ones that are in a call */
    size_t waiting; /* the same, and the ones that poll */
} change_t;

static int by_rank(const void *left, const void *right)
{
    return UCSD_COMPARE(((const ucsd_pulse_t *)left)->rank, ((const ucsd_pulse_t *)right)->rank);
}

/* Compare @a pulses with the latest, and keep them in their place. */
static change_t take_in(ucsd_deadlock_watch_t *watch, ucsd_list_t pulses)
{
    ucsd_arena_t earlier_arena = watch->arena;
    const ucsd_list_t earlier = watch->pulses;
    change_t change = {.all = pulses.count};

    watch->arena = (ucsd_arena_t){0};
    watch->pulses = (ucsd_list_t){0};
    ucsd_list_sort(&pulses, by_rank);
    UCSD_FOR_EACH (const ucsd_pulse_t, pulse, &pulses) {
        const ucsd_pulse_t *before =
            pulse_index < earlier.count ? earlier.items[pulse_index] : NULL;

        if (before != NULL && before->rank == pulse->rank && pulse->completed > 0 &&
            before->completed == pulse->completed) {
            change.still++;
            change.blocked += pulse->is_inside && pulse->polls == before->polls;
            change.waiting += pulse->is_inside || pulse->polls != before->polls;
        }
        ucsd_list_add(&watch->pulses, &watch->arena,
                      ucsd_checked(ucsd_arena_copy(&watch->arena, pulse, sizeof(*pulse))));
    }
    ucsd_arena_release(&earlier_arena);
    return change;
}

/* Note whether a state has held since the last pulse. Returns when it will be worth a look. */
static ucsd_time_t prolong(ucsd_stillness_t *stillness, bool has_held, ucsd_time_t last_pulse,
                           ucsd_time_t first_patience)
{
    stillness->since = has_held ? stillness->since ?: last_pulse : 0;
    stillness->patience = stillness->patience ?: first_patience;
    return has_held ? stillness->since + stillness->patience : UCSD_NEVER;
}

/* The patience is never reset, so a job with long phases soon costs no more looks. */
static void back_off(ucsd_stillness_t *stillness, ucsd_time_t limit)
{
    stillness->since = ucsd_now();
    stillness->patience = UCSD_MIN(stillness->patience * BACK_OFF, limit);
}

/*
 * The ranks are held up if the whole job may be deadlocked. If they are only quiet, some are at
 * work; a part of the job may still be deadlocked, but looks for that grow ever rarer.
 */
static ucsd_time_t judge_change(ucsd_inquiry_t *inquiry, ucsd_tracked_t *tracked, change_t change,
                                bool is_whole_job)
{
    ucsd_deadlock_watch_t *watch = &tracked->hang.deadlock;
    bool is_held_up =
        is_whole_job ? change.blocked > 0 : change.all > 0 && change.waiting == change.all;
    ucsd_time_t held_up_at = prolong(&watch->held_up, is_held_up, watch->pulsed_at,
                                     is_whole_job ? PATIENCE_ON_ONE_NODE : PATIENCE_HELD_UP);
    ucsd_time_t quiet_at = prolong(&watch->quiet, !is_whole_job && !is_held_up && change.still > 0,
                                   watch->pulsed_at, PATIENCE_QUIET);
    ucsd_time_t look_at = UCSD_MIN(held_up_at, quiet_at);

    watch->pulsed_at = ucsd_now();
    if (watch->pulsed_at < look_at) {
        return look_at;
    }

    bool has_reached_all = ucsd_tracked_can_be_surveyed(inquiry, tracked) && look(inquiry, tracked);
    back_off(is_held_up ? &watch->held_up : &watch->quiet,
             is_held_up && has_reached_all ? PATIENCE_MAX : UCSD_NEVER);
    return UCSD_NEVER;
}

static ucsd_time_t clamp(ucsd_time_t value, ucsd_time_t least, ucsd_time_t most)
{
    return UCSD_MAX(least, UCSD_MIN(value, most));
}

static void pulse_here(ucsd_inquiry_t *inquiry, ucsd_tracked_t *tracked, const ucsd_list_t *ranks,
                       ucsd_arena_t *arena)
{
    ucsd_deadlock_watch_t *watch = &tracked->hang.deadlock;
    const ucsd_process_t *first = ranks->items[0];

    ucsd_inquiry_follow_rank(inquiry, tracked, first, arena);
    if (tracked->hang.finds_deadlocks) {
        change_t change = take_in(watch, ucsd_pulses_take(ranks, arena));
        ucsd_time_t look_at =
            judge_change(inquiry, tracked, change, (int)ranks->count >= first->identity.size);

        watch->pulse_at = UCSD_MIN(watch->pulse_at, look_at);
    }
}

static bool are_all_in_mpi(const ucsd_list_t *pulses)
{
    UCSD_FOR_EACH (const ucsd_pulse_t, pulse, pulses) {
        if (!pulse->is_inside && !pulse->has_polled) {
            return false;
        }
    }
    return true;
}

/* Returns the time until the next. An srun that waits in the queue has no nodes yet. */
static ucsd_time_t pulse_elsewhere(ucsd_inquiry_t *inquiry, ucsd_tracked_t *tracked,
                                   ucsd_arena_t *arena)
{
    ucsd_deadlock_watch_t *watch = &tracked->hang.deadlock;
    ucsd_time_t gap = clamp(ucsd_now() - tracked->started_at, REMOTE_GAP_MIN, REMOTE_GAP_MAX);

    if (!ucsd_tracked_can_be_surveyed(inquiry, tracked)) {
        return gap;
    }
    if (tracked->launcher == &ucsd_slurm && tracked->launch->hosts.count == 0) {
        tracked->launch = NULL;
        return gap;
    }

    ucsd_survey_t survey = yielding_survey(inquiry, tracked, arena);
    ucsd_survey_t one = ucsd_survey_of_first_host(&survey);
    change_t change = take_in(watch, ucsd_survey_take_pulses(&one));

    ucsd_survey_finish(&one);
    if (change.all == 0) {
        watch->idle_gap = watch->idle_gap * 2 ?: REMOTE_GAP_MIN;
        return watch->idle_gap;
    }

    /* These pulses are rare enough to need no back-off of their own. */
    watch->held_up.patience = 0;
    judge_change(inquiry, tracked, change, false);
    watch->is_follow_up =
        !watch->is_follow_up && change.waiting < change.all && are_all_in_mpi(&watch->pulses);
    return watch->is_follow_up ? FOLLOW_UP_GAP : gap;
}

static void pulse(ucsd_inquiry_t *inquiry, ucsd_tracked_t *tracked)
{
    UCSD_AUTO(ucsd_arena_release) ucsd_arena_t arena = {0};
    ucsd_deadlock_watch_t *watch = &tracked->hang.deadlock;
    ucsd_time_t age = ucsd_now() - tracked->started_at;
    ucsd_node_t node = {.arena = &arena,
                        .kind = UCSD_KIND_RUN,
                        .key = ucsd_strf(&arena, "%s.%d", inquiry->run->token, tracked->pid),
                        .user = geteuid()};
    ucsd_list_t ranks = ucsd_node_ranks(&node);

    watch->pulse_at = ucsd_deadline(clamp(age / 4, PULSE_GAP_MIN, PULSE_GAP_MAX));
    watch->has_ranks_here |= ranks.count > 0;
    if (ranks.count > 0) {
        pulse_here(inquiry, tracked, &ranks, &arena);
    } else if (tracked->pid != 0 && !watch->has_ranks_here && age >= REMOTE_GAP_MIN) {
        ucsd_time_t gap = pulse_elsewhere(inquiry, tracked, &arena);

        watch->pulse_at = ucsd_deadline(gap);
    }
}

void ucsd_inquiry_check_deadlock(ucsd_inquiry_t *inquiry, ucsd_tracked_t *tracked)
{
    ucsd_deadlock_watch_t *watch = &tracked->hang.deadlock;

    if (tracked->reported != UCSD_VERDICT_NONE || tracked->holders.count > 0 ||
        ucsd_is_interrupted) {
        return;
    }
    if (watch->confirm_at != 0 && ucsd_now() >= watch->confirm_at) {
        look(inquiry, tracked);
    } else if (watch->confirm_at == 0 && ucsd_now() >= watch->pulse_at) {
        pulse(inquiry, tracked);
    }
}
