/*
 * A job that is ended from outside: by its time limit, by a signal, or for lack of memory. Once it
 * has ended nothing can be asked, so what a verdict will need is gathered beforehand.
 */
#include "analyze/conclude.h"
#include "analyze/rules/job_outside.h"
#include "analyze/verdict.h"
#include "job/inquiry.h"
#include "job/node.h"
#include "job/outside_memory.h"
#include "job/outside_time.h"
#include "launch/running.h"
#include "model/activity.h"
#include "render/render.h"

#include <stdlib.h>
#include <sys/time.h>

#define MEMORY_INTERVAL    UCSD_SECOND
#define WEIGH_INTERVAL_MAX (10 * UCSD_SECOND)

/* Even on a node that thrashes, a launcher notices a death within this time. */
#define KILL_AGE_MAX (60 * UCSD_SECOND)

/* A short job costs the scheduler nothing. */
#define COUNTDOWN_DELAY     (5 * UCSD_SECOND)
#define SEARCH_INTERVAL_MAX (900 * UCSD_SECOND)

#define READING_BUDGET  (24 * UCSD_SECOND)
#define READING_GAP_MIN UCSD_SECOND

/* Open MPI signals its ranks a second after it has been signalled itself. */
#define HURRIED_FIRST_BY 600
#define HURRIED_GAP      100
#define HURRIED_LIMIT    1800

/* For a launcher to pass a signal on, and for its ranks to tell of it. */
#define RANKS_PATIENCE (3 * UCSD_SECOND)
#define TICK           50

/* After a signal, the job is left alone for this long. */
#define ENDING_TIME (30 * UCSD_SECOND)

/* A job that goes on for longer than this after a signal was not ended by it. */
#define SIGNAL_AGE_MAX (300 * UCSD_SECOND)

/* The loop of the investigator sees a launch alive at least this often. */
#define LOOP_TIME (2 * UCSD_SECOND)

struct ucsd_outside {
    ucsd_memory_watch_t memory;
    ucsd_time_t memory_at, weigh_at, search_at; /* when each is due */
    ucsd_time_t suspected_at;           /* when the launcher began to speak of a death, or 0 */
    ucsd_countdown_t *countdown;        /* or NULL */
    ucsd_countdown_t *shared_countdown; /* only in the node's */
    int signal; /* the latest that reached `run` while the launch ran, or 0 */
    ucsd_time_t signalled_at;

    int reading_count;
    ucsd_job_t reading; /* the latest, compared with the one before; if there has been one */
    ucsd_time_t read_at;
};

typedef struct ucsd_outside outside_t;

static outside_t *outside_of(ucsd_inquiry_t *inquiry, ucsd_tracked_t *tracked)
{
    return tracked->outside = tracked->outside ?: UCSD_NEW(&inquiry->arena, outside_t);
}

/* That of the processes without a launcher, which is watched from the start of `run`. */
static outside_t *node_of(ucsd_inquiry_t *inquiry)
{
    return outside_of(inquiry, ucsd_inquiry_track(inquiry, 0));
}

static bool is_ending(const outside_t *outside)
{
    return outside->signal != 0 && ucsd_now() < outside->signalled_at + ENDING_TIME;
}

/* ---- Readings ---- */

static void forget_readings(outside_t *outside)
{
    if (outside->reading_count > 0) {
        ucsd_job_release(&outside->reading);
    }
    outside->reading_count = 0;
}

static void take_reading(ucsd_inquiry_t *inquiry, ucsd_tracked_t *tracked, bool has_time_for_names)
{
    UCSD_AUTO(ucsd_arena_release) ucsd_arena_t arena = {0};
    UCSD_AUTO(ucsd_survey_finish)
    ucsd_survey_t survey = ucsd_tracked_survey(tracked, READING_BUDGET, &arena);
    outside_t *outside = tracked->outside;
    int count = outside->reading_count;
    ucsd_time_t began = ucsd_now();
    ucsd_job_t job;

    ucsd_job_init(&job, inquiry->run->config);
    survey.wants_threads = true;
    ucsd_survey_read(&survey, &job);
    tracked->has_shown_ranks |= job.located_count > 0;
    job.was_searched = false; /* a rank that is missing may have finished */
    if (count > 0 && job.located_count < outside->reading.located_count) {
        ucsd_job_release(&job);
        outside->reading_count++;
        return;
    }

    if (count > 0) {
        ucsd_job_compare(&job, &outside->reading, began - outside->read_at);
        ucsd_job_keep_earlier_stacks(&job, &outside->reading);
    }
    ucsd_deadlock_watch_add_idle_times(&tracked->hang.deadlock, &job);
    forget_readings(outside);
    outside->reading = job;
    outside->reading_count = count + 1;
    outside->read_at = ucsd_now();
    if (has_time_for_names) {
        ucsd_survey_name(&survey, &outside->reading);
    }
}

static void stop_reading(int signo)
{
    ucsd_is_interrupted = signo;
}

/* Open MPI drops its ranks' output once it is signalled, so they cannot tell us where they are. */
static void read_in_a_hurry(ucsd_inquiry_t *inquiry, ucsd_tracked_t *tracked)
{
    const struct itimerval limit = {
        .it_value = {HURRIED_LIMIT / 1000, HURRIED_LIMIT % 1000 * 1000L}};
    ucsd_time_t began = ucsd_now();

    ucsd_is_interrupted = 0;
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = stop_reading}, NULL);
    setitimer(ITIMER_REAL, &limit, NULL);
    forget_readings(tracked->outside);
    take_reading(inquiry, tracked, false);
    if (ucsd_now() - began < HURRIED_FIRST_BY && tracked->outside->reading.waiters.count > 0 &&
        !ucsd_is_interrupted) {
        ucsd_pause(HURRIED_GAP);
        take_reading(inquiry, tracked, false);
    }
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    signal(SIGALRM, SIG_IGN);
    ucsd_is_interrupted = tracked->outside->signal;
}

/* ---- The time limit ---- */

/* NULL while it waits in the queue. That may take days, so we ask ever more seldom. */
static const char *find_sruns_job(ucsd_inquiry_t *inquiry, ucsd_tracked_t *tracked)
{
    UCSD_AUTO(ucsd_arena_release) ucsd_arena_t arena = {0};
    ucsd_time_t now = ucsd_now();

    if (now < tracked->outside->search_at) {
        return NULL;
    }
    tracked->outside->search_at = now + UCSD_MIN(now - tracked->started_at, SEARCH_INTERVAL_MAX);

    const ucsd_launch_t *launch = ucsd_launch_of_process(tracked->pid, &arena);
    return launch != NULL && launch->hosts.count > 0
               ? ucsd_strf(&inquiry->arena, "%.*s", (int)strcspn(launch->key, ".,"), launch->key)
               : NULL;
}

/* The launches of a script share the countdown of its job. An srun may also make a job itself. */
static ucsd_countdown_t *find_countdown(ucsd_inquiry_t *inquiry, ucsd_tracked_t *tracked)
{
    const char *job = getenv("SLURM_JOB_ID");
    ucsd_countdown_t **slot =
        job != NULL ? &node_of(inquiry)->shared_countdown : &tracked->outside->countdown;

    if (*slot != NULL || (job == NULL && tracked->launcher != &ucsd_slurm) ||
        !ucsd_slurm_is_configured()) {
        return *slot;
    }
    job = job ?: find_sruns_job(inquiry, tracked);
    if (job != NULL) {
        *slot = UCSD_NEW(&inquiry->arena, ucsd_countdown_t);
        (*slot)->job = job;
    }
    return *slot;
}

static void watch_time(ucsd_inquiry_t *inquiry, ucsd_tracked_t *tracked)
{
    outside_t *outside = tracked->outside;

    if (tracked->pid == 0 || ucsd_now() < tracked->started_at + COUNTDOWN_DELAY ||
        tracked->holders.count > 0 || is_ending(outside) ||
        (outside->countdown = find_countdown(inquiry, tracked)) == NULL) {
        return;
    }

    ucsd_phase_t phase = ucsd_countdown_advance(outside->countdown);
    int wanted = phase == UCSD_PHASE_FIRST_READING ? 1 : phase == UCSD_PHASE_SECOND_READING ? 2 : 0;
    if (phase == UCSD_PHASE_EARLY) {
        forget_readings(outside); /* the limit has been raised */
    } else if (outside->reading_count < wanted && tracked->reported != UCSD_VERDICT_DEADLOCK &&
               ucsd_now() >= outside->read_at + READING_GAP_MIN &&
               ucsd_tracked_can_be_surveyed(inquiry, tracked)) {
        take_reading(inquiry, tracked, true);
    }
}

/* ---- Memory ---- */

static void watch_memory(ucsd_inquiry_t *inquiry, ucsd_tracked_t *tracked)
{
    outside_t *outside = tracked->outside;
    ucsd_time_t now = ucsd_now();

    if (tracked->is_suspect && now > outside->suspected_at + KILL_AGE_MAX) {
        outside->suspected_at = now;
    }
    if (now < outside->memory_at) {
        return;
    }
    outside->memory_at = now + MEMORY_INTERVAL;

    /* A launch may be seen only after its start, and the kill may have been by then. */
    if (!outside->memory.has_looked && tracked->pid != 0) {
        const ucsd_memory_watch_t *node = &node_of(inquiry)->memory;

        outside->memory =
            (ucsd_memory_watch_t){.has_looked = node->has_looked, .kills = node->kills};
    }

    bool has_killed = ucsd_memory_look(&outside->memory);
    if (tracked->pid != 0 && (has_killed || now >= outside->weigh_at)) {
        UCSD_AUTO(ucsd_arena_release) ucsd_arena_t arena = {0};
        ucsd_node_t node = {.arena = &arena,
                            .kind = UCSD_KIND_RUN,
                            .key = ucsd_strf(&arena, "%s.%d", inquiry->run->token, tracked->pid),
                            .user = geteuid()};
        ucsd_list_t ranks = ucsd_node_ranks(&node);

        ucsd_memory_weigh(&outside->memory, &ranks);
        outside->weigh_at = now + UCSD_MIN((now - tracked->started_at) / 4, WEIGH_INTERVAL_MAX);
    }
}

/* ---- The verdict ---- */

static bool has_progress(const ucsd_job_t *job)
{
    for (int rank = 0; rank < job->rank_count; rank++) {
        if (job->ranks[rank].has_progress) {
            return true;
        }
    }
    return false;
}

/* Two readings show who gets on, so they are better than the ranks' own records, if as whole. */
static void prefer_reading(outside_t *outside, ucsd_job_t *job)
{
    ucsd_job_t *reading = &outside->reading;
    size_t heard = ucsd_job_count_read(job);

    if (outside->reading_count == 0 || !(job->outside.is_time_limit || has_progress(reading)) ||
        ucsd_job_count_read(reading) < heard + (reading->still_for == 0)) {
        return;
    }

    ucsd_job_t other = *job;
    *job = *reading;
    *reading = other;
    job->outside = other.outside;
    job->outside.read_before = UCSD_MAX(outside->signalled_at - outside->read_at, 1);
    forget_readings(outside);
}

static int signal_of_run(ucsd_inquiry_t *inquiry, const ucsd_tracked_t *tracked)
{
    const outside_t *outside = tracked->outside;

    if (outside->signal != 0) {
        return ucsd_now() < outside->signalled_at + SIGNAL_AGE_MAX ? outside->signal : 0;
    }
    if (inquiry->exit == NULL || !inquiry->exit->was_interrupted ||
        ucsd_now() > tracked->last_alive + LOOP_TIME) {
        return 0;
    }

    const outside_t *node = node_of(inquiry);
    if (node->signal != 0) {
        return node->signalled_at >= tracked->started_at ? node->signal : 0;
    }
    return -1;
}

static bool was_terminated(const ucsd_job_t *job)
{
    bool was = job->outside.signal == SIGTERM || job->outside.signal < 0;

    UCSD_FOR_EACH (ucsd_signalled_t, signalled, &job->signalled) {
        was |= signalled->signal == SIGTERM &&
               ucsd_rank_set_size(&signalled->ranks) == (size_t)job->size;
    }
    return was;
}

/* Returns whether the job as a whole, or some of its ranks, were ended from outside. */
static bool describe_end(ucsd_inquiry_t *inquiry, ucsd_tracked_t *tracked, ucsd_job_t *job)
{
    outside_t *outside = tracked->outside;
    ucsd_outside_end_t *end = &job->outside;
    ucsd_countdown_t *countdown = outside->countdown;
    bool is_overdue = countdown != NULL && countdown->ends_at != 0 &&
                      tracked->last_alive + LOOP_TIME >= countdown->ends_at &&
                      ucsd_first_ending(job) != NULL && ucsd_first_ending(job)->signal != 0;

    end->signal = signal_of_run(inquiry, tracked);
    end->age = tracked->last_alive - tracked->started_at;
    outside->signalled_at = outside->signal != 0 ? outside->signalled_at : tracked->last_alive;
    if (countdown != NULL && (was_terminated(job) || is_overdue) &&
        ucsd_countdown_has_run_out(countdown)) {
        end->is_time_limit = true;
        end->time_limit = countdown->clock.limit;
    }
    if (ucsd_has_own_failure(job)) {
        return false;
    }
    if (end->is_time_limit || end->signal != 0) {
        prefer_reading(outside, job);
    }
    return ucsd_is_ended_from_outside(job);
}

/* Whoever has pressed Ctrl-C on a healthy job knows why it ended. */
static void publish(ucsd_inquiry_t *inquiry, ucsd_tracked_t *tracked, ucsd_job_t *job)
{
    const char *directory = inquiry->run->config->report_dir;

    ucsd_job_conclude(job);
    tracked->reported = job->verdict.kind;
    if (job->verdict.kind != UCSD_VERDICT_INTERRUPTED || ucsd_outside_signal(job) != SIGINT ||
        job->verdict.ranks.count > 0) {
        ucsd_inquiry_publish(inquiry, job);
        ucsd_inquiry_keep(inquiry, job);
        return;
    }

    ucsd_inquiry_describe_launch(inquiry, tracked, job);

    const char *page = directory[0] != '\0' ? ucsd_render_files(job, directory) : NULL;
    ucsd_warn("%s", ucsd_printable(&job->arena, job->verdict.summary));
    if (page != NULL) {
        ucsd_warn("full report in %s", page);
    } else if (directory[0] != '\0') {
        ucsd_warn("cannot write the report in %s: %s", directory, strerror(errno));
    }
    inquiry->outcome |= UCSD_OUTCOME_REPORTED;
}

/* Slurm kills what is left of a batch job as soon as its script has died, so this cannot wait. */
static void publish_if_overdue(ucsd_inquiry_t *inquiry, ucsd_tracked_t *tracked)
{
    const outside_t *outside = tracked->outside;
    UCSD_AUTO(ucsd_job_release) ucsd_job_t job;

    ucsd_job_init(&job, inquiry->run->config);
    if (outside->signal == SIGTERM && outside->countdown != NULL && outside->reading_count > 0 &&
        tracked->reported != UCSD_VERDICT_DEADLOCK && ucsd_now() >= outside->countdown->ends_at &&
        !ucsd_tracked_has_failure(tracked, 0, true) && describe_end(inquiry, tracked, &job)) {
        publish(inquiry, tracked, &job);
    }
}

static bool have_all_told(const ucsd_tracked_t *tracked)
{
    int count = 0;
    int size = 0;

    UCSD_FOR_EACH (const ucsd_event_t, event, &tracked->reports) {
        if (event->said.verdict_kind == UCSD_VERDICT_INTERRUPTED) {
            count++;
            size = event->said.job_size;
        }
    }
    return size > 0 && count >= size;
}

/* hydra may exit with 0 after a signal, and then nobody would ask for a verdict. */
static void publish_if_told(ucsd_inquiry_t *inquiry, ucsd_tracked_t *tracked)
{
    UCSD_AUTO(ucsd_job_release) ucsd_job_t job;

    ucsd_job_init(&job, inquiry->run->config);
    if (tracked->reported == UCSD_VERDICT_NONE && !ucsd_tracked_has_failure(tracked, 0, false) &&
        (have_all_told(tracked) ||
         (is_ending(tracked->outside) && !ucsd_tracked_is_alive(inquiry, tracked)))) {
        ucsd_inquiry_add_heard(inquiry, tracked, &job);
        if (describe_end(inquiry, tracked, &job)) {
            publish(inquiry, tracked, &job);
        }
    }
}

static void wait_for_ranks(ucsd_inquiry_t *inquiry, ucsd_tracked_t *tracked)
{
    for (ucsd_time_t deadline = ucsd_deadline(RANKS_PATIENCE);
         ucsd_now() < deadline && !have_all_told(tracked) && tracked->holders.count == 0 &&
         ucsd_tracked_is_alive(inquiry, tracked);) {
        ucsd_inquiry_listen(inquiry, TICK);
    }
}

bool ucsd_outside_amend(ucsd_inquiry_t *inquiry, ucsd_tracked_t *tracked, ucsd_job_t *job)
{
    ucsd_countdown_t *countdown = outside_of(inquiry, tracked)->countdown;
    ucsd_list_t *details = &job->verdict.details;
    ucsd_outside_end_t *end = &job->outside;
    size_t count = details->count;

    if (job->verdict.kind != UCSD_VERDICT_DEADLOCK || end->is_time_limit || end->signal != 0) {
        return false;
    }
    end->signal = signal_of_run(inquiry, tracked);
    end->read_before = (ucsd_time_t)((ucsd_wall_time() - job->launch.reported) * UCSD_SECOND) + 1;
    if (countdown != NULL && end->signal != SIGINT && ucsd_countdown_has_run_out(countdown)) {
        end->is_time_limit = true;
        end->time_limit = countdown->clock.limit;
    }
    ucsd_describe_outside_end(job);
    if (details->count > count) {
        ucsd_warn("%s", ucsd_printable(&job->arena, details->items[count]));
    }
    return details->count > count;
}

static void take_signal(ucsd_inquiry_t *inquiry, ucsd_tracked_t *tracked)
{
    outside_t *outside = tracked->outside;

    if (is_ending(outside)) {
        return;
    }
    outside->signal = ucsd_is_interrupted;
    outside->signalled_at = ucsd_now();
    ucsd_inquiry_update_report(inquiry);
    publish_if_overdue(inquiry, tracked);
    if (tracked->reported == UCSD_VERDICT_NONE && tracked->holders.count == 0 &&
        (tracked->launcher == &ucsd_open_mpi_4 || tracked->launcher == &ucsd_open_mpi_5) &&
        ucsd_tracked_can_be_surveyed(inquiry, tracked)) {
        read_in_a_hurry(inquiry, tracked);
    } else if (tracked->reported == UCSD_VERDICT_NONE && tracked->pid != 0) {
        wait_for_ranks(inquiry, tracked);
    }
}

void ucsd_outside_watch(ucsd_inquiry_t *inquiry, ucsd_tracked_t *tracked)
{
    outside_of(inquiry, tracked);
    if (ucsd_verdict_kinds[tracked->reported].is_final ||
        (inquiry->outcome & UCSD_OUTCOME_ABORTED) != 0) {
        return;
    }
    if (!ucsd_is_interrupted) {
        watch_memory(inquiry, tracked);
        watch_time(inquiry, tracked);
    }
    if (ucsd_is_interrupted && ucsd_is_interrupted != UCSD_DISMISSAL) {
        take_signal(inquiry, tracked);
    }
    if (tracked->pid != 0) {
        publish_if_told(inquiry, tracked);
    }
}

bool ucsd_outside_explain(ucsd_inquiry_t *inquiry, ucsd_tracked_t *tracked, ucsd_job_t *job)
{
    outside_t *outside = outside_of(inquiry, tracked);

    ucsd_memory_add_watched(&outside->memory,
                            (outside->suspected_at ?: tracked->last_alive) - KILL_AGE_MAX, job);
    if (!describe_end(inquiry, tracked, job)) {
        return false;
    }
    if (ucsd_outside_signal(job) != SIGINT || inquiry->exit == NULL) {
        return true;
    }

    /* Nothing is left for the caller to publish. */
    publish(inquiry, tracked, job);
    ucsd_job_forget_ranks(job);
    return false;
}
