/*
 * A stuck rank does not make a hung job: that takes all of them completing nothing. The ranks say
 * nothing, so we probe their watchdogs, and read the job only once those show that it is stuck.
 */
#include "analyze/conclude.h"
#include "job/inquiry.h"
#include "job/node.h"
#include "job/sink.h"
#include "model/activity.h"

#include <netdb.h>
#include <poll.h>

#define BUDGET     (24 * UCSD_SECOND)
#define SAMPLE_GAP UCSD_SECOND

/* After a probe that found no hang, wait this many times as long as it took, up to a limit. */
#define REST_FACTOR 10
#define REST_MAX    (60 * UCSD_SECOND)

/* A few seconds say little of a rank that computes, so a short time-out is stretched for it. */
#define COMPUTING_FACTOR   3
#define COMPUTING_PATIENCE (10 * UCSD_SECOND)

/* How long a launch may outlive a rank's failing exit before we look for a deadlock. */
#define EXIT_GRACE (3 * UCSD_SECOND)

#define CONNECT_PATIENCE (3 * UCSD_SECOND)
#define TERM_PATIENCE    (8 * UCSD_SECOND)
#define TICK             50

void ucsd_hang_watch_set(ucsd_hang_watch_t *watch, ucsd_time_t timeout, bool aborts)
{
    timeout = timeout == UCSD_NEVER ? 0 : timeout;
    if (timeout != watch->timeout) {
        watch->timeout = timeout;
        watch->probe_at = 0;
    }
    watch->aborts = aborts;
}

static ucsd_time_t probe_this_node(const ucsd_launch_t *launch)
{
    ucsd_node_t node = ucsd_node_of_launch(launch);

    return ucsd_node_probe(&node, UCSD_ASK_PATIENCE);
}

static ucsd_time_t probe_first_host(const ucsd_survey_t *survey)
{
    UCSD_AUTO(ucsd_survey_finish) ucsd_survey_t one = ucsd_survey_of_first_host(survey);

    return ucsd_survey_probe(&one, UCSD_ASK_PATIENCE);
}

/*
 * The least idle time, as protocol/asks.h explains it. One rank that is getting on settles the
 * matter, so the cheapest places are asked first: a healthy job seldom needs a second one.
 */
static ucsd_time_t probe(ucsd_tracked_t *tracked, ucsd_survey_t *survey, ucsd_time_t timeout)
{
    ucsd_hang_watch_t *watch = &tracked->hang;
    ucsd_time_t idle = probe_this_node(survey->launch);

    if (idle == UCSD_NEVER && watch->has_told_watchdogs && survey->launch->hosts.count > 1) {
        idle = probe_first_host(survey);
    }
    if (tracked->pid == 0 || (idle < timeout && watch->has_told_watchdogs)) {
        return idle;
    }

    idle = ucsd_survey_probe(survey, UCSD_ASK_PATIENCE);
    watch->has_told_watchdogs |= idle != UCSD_NEVER;
    return idle;
}

static bool has_any_moved(const ucsd_job_t *job)
{
    for (int rank = 0; rank < job->rank_count; rank++) {
        if (job->ranks[rank].has_moved) {
            return true;
        }
    }
    return job->still_for == 0;
}

/* A node that is up takes a connection or refuses it, and either will do. */
static bool is_down(const char *address)
{
    const struct addrinfo hints = {.ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_STREAM};
    struct addrinfo *peer;

    if (getaddrinfo(address, "22", &hints, &peer) != 0) {
        return false;
    }

    UCSD_AUTO(ucsd_fd_cleanup)
    int fd = socket(peer->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    int error = connect(fd, peer->ai_addr, peer->ai_addrlen) == 0 ? 0 : errno;
    freeaddrinfo(peer);
    if (error == EINPROGRESS) {
        int ready = poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, CONNECT_PATIENCE);

        error = ready == 0 ? ETIMEDOUT : 0;
        if (ready > 0) {
            getsockopt(fd, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){sizeof(error)});
        }
    }
    return error == ETIMEDOUT || error == EHOSTUNREACH || error == ENETUNREACH;
}

/* Ranks that we could not ask may be getting on, unless they are gone or the network has failed. */
static bool may_have_missed_progress(const ucsd_tracked_t *tracked, const ucsd_survey_t *survey,
                                     const ucsd_job_t *job)
{
    if (job->located_count >= job->size || job->links.count > 0 ||
        tracked->reported == UCSD_VERDICT_NETWORK) {
        return false;
    }
    UCSD_FOR_EACH (const ucsd_host_t, host, &job->hosts) {
        if (host->is_silent && host->addresses.count > 0 && is_down(host->addresses.items[0])) {
            return false;
        }
    }
    return survey->silent.count > 0 || !job->was_searched;
}

static bool is_running(const ucsd_inquiry_t *inquiry, pid_t pid)
{
    return pid > 0 && (pid != inquiry->run->command || inquiry->exit == NULL) &&
           ucsd_process_state(pid, NULL) != 0;
}

/* The command first, or a script would go on to its next step. */
static void signal_and_wait(ucsd_inquiry_t *inquiry, pid_t launcher, int signo)
{
    const pid_t command = inquiry->run->command;
    ucsd_time_t deadline = ucsd_deadline(TERM_PATIENCE);

    if (is_running(inquiry, command)) {
        kill(command, signo);
    }
    if (launcher != command && is_running(inquiry, launcher)) {
        kill(launcher, signo);
    }
    while ((is_running(inquiry, command) || is_running(inquiry, launcher)) &&
           ucsd_now() < deadline) {
        ucsd_pause(TICK);
        ucsd_inquiry_listen(inquiry, 0);
    }
}

static void end_job(ucsd_inquiry_t *inquiry, const ucsd_tracked_t *tracked)
{
    pid_t launcher = tracked->pid ?: tracked->hang.local_rank;

    ucsd_warn("ending the job, as --on-hang abort asks");
    inquiry->outcome |= UCSD_OUTCOME_ABORTED;
    signal_and_wait(inquiry, launcher, SIGTERM);
    signal_and_wait(inquiry, launcher, SIGKILL);
}

static bool has_crashed(const ucsd_tracked_t *tracked)
{
    return tracked->reported == UCSD_VERDICT_CRASH || tracked->reported == UCSD_VERDICT_MPI_ERROR;
}

static bool waits_for_reader(const ucsd_tracked_t *tracked)
{
    return ucsd_is_output_full(tracked->pid ?: tracked->hang.local_rank);
}

void ucsd_inquiry_conclude_hang(ucsd_inquiry_t *inquiry, ucsd_tracked_t *tracked,
                                ucsd_survey_t *survey, ucsd_job_t *job)
{
    tracked->has_shown_ranks |= job->located_count > 0;
    ucsd_survey_name(survey, job);
    ucsd_inquiry_add_heard(inquiry, tracked, job);
    ucsd_job_conclude(job);
}

/* Reading a rank wakes it, so its watchdog's word from before that stands for a second sample. */
static void mark_asleep(ucsd_job_t *job)
{
    for (int rank = 0; rank < job->rank_count; rank++) {
        job->ranks[rank].is_still = true;
        job->ranks[rank].idle = UCSD_IDLE_ASLEEP;
    }
}

static bool waits_for_computation(ucsd_job_t *job)
{
    UCSD_FOR_EACH_RANK (rank, &job->verdict.ranks) {
        if (job->verdict.kind == UCSD_VERDICT_HANG && job->ranks[rank].waiters == NULL &&
            ucsd_activity_is_computing(job->ranks[rank].progress.activity)) {
            return true;
        }
    }
    return false;
}

static bool confirm(ucsd_inquiry_t *inquiry, ucsd_tracked_t *tracked, ucsd_survey_t *survey,
                    ucsd_time_t idle)
{
    UCSD_AUTO(ucsd_job_release) ucsd_job_t job;
    ucsd_hang_watch_t *watch = &tracked->hang;
    ucsd_time_t stretched = UCSD_MIN(watch->timeout * COMPUTING_FACTOR, COMPUTING_PATIENCE);
    ucsd_time_t began = ucsd_now();

    ucsd_job_init(&job, inquiry->run->config);
    ucsd_survey_sample(survey, &job, SAMPLE_GAP);
    ucsd_inquiry_listen(inquiry, 0);
    if (idle == UCSD_IDLE_ASLEEP && job.waiters.count == 0) {
        mark_asleep(&job);
    } else if (has_any_moved(&job)) {
        return false;
    }
    if (tracked->holders.count > 0 || ucsd_is_interrupted ||
        !ucsd_tracked_is_alive(inquiry, tracked) || waits_for_reader(tracked) ||
        probe_this_node(survey->launch) < UCSD_MIN(watch->timeout, UCSD_IDLE_MAX)) {
        return false;
    }
    if (may_have_missed_progress(tracked, survey, &job)) {
        if (!watch->has_warned) {
            ucsd_warn("cannot tell whether the job is hung: %d of its %d ranks cannot be reached, "
                      "and the others complete no MPI call; it is left running",
                      job.size - job.located_count, job.size);
        }
        watch->has_warned = true;
        return false;
    }
    if (tracked->reported != UCSD_VERDICT_NONE) {
        ucsd_warn("the job has hung since the failure above");
        return true;
    }

    job.still_for += idle != UCSD_IDLE_ASLEEP ? idle : watch->timeout;
    ucsd_inquiry_conclude_hang(inquiry, tracked, survey, &job);
    if (idle < stretched && waits_for_computation(&job)) {
        watch->stretched_until = began + stretched - idle + watch->timeout / 8;
        return false;
    }
    if (job.verdict.kind != UCSD_VERDICT_NONE) {
        ucsd_survey_sizes(survey, &job);
        ucsd_inquiry_publish(inquiry, &job);
        tracked->reported = job.verdict.kind;
        ucsd_inquiry_keep(inquiry, &job);
    }
    return tracked->reported != UCSD_VERDICT_NONE;
}

/* Returns how long the job cannot become hung for, or is not worth probing. */
static ucsd_time_t check(ucsd_inquiry_t *inquiry, ucsd_tracked_t *tracked)
{
    UCSD_AUTO(ucsd_arena_release) ucsd_arena_t arena = {0};
    UCSD_AUTO(ucsd_survey_finish)
    ucsd_survey_t survey = ucsd_tracked_survey(tracked, BUDGET, &arena);
    ucsd_hang_watch_t *watch = &tracked->hang;
    ucsd_time_t timeout = UCSD_MIN(watch->timeout, UCSD_IDLE_MAX);
    ucsd_time_t idle = probe(tracked, &survey, timeout);

    if (idle < timeout) {
        return timeout - idle + timeout / 8; /* a watchdog counts in eighths of its time-out */
    }
    if (idle == UCSD_NEVER) {
        return timeout;
    }
    if (idle == UCSD_IDLE_BUSY || ucsd_is_interrupted || waits_for_reader(tracked)) {
        return timeout / 2;
    }

    watch->is_hung = confirm(inquiry, tracked, &survey, idle);
    return timeout;
}

static bool is_deadlocked(ucsd_inquiry_t *inquiry, ucsd_tracked_t *tracked)
{
    UCSD_AUTO(ucsd_arena_release) ucsd_arena_t arena = {0};
    UCSD_AUTO(ucsd_survey_finish)
    ucsd_survey_t survey = ucsd_tracked_survey(tracked, BUDGET, &arena);
    UCSD_AUTO(ucsd_job_release) ucsd_job_t job;

    ucsd_job_init(&job, inquiry->run->config);
    ucsd_survey_sample(&survey, &job, SAMPLE_GAP);
    ucsd_inquiry_listen(inquiry, 0);
    if (has_any_moved(&job) || job.located_count < job.size || tracked->holders.count > 0 ||
        ucsd_is_interrupted || !ucsd_tracked_is_alive(inquiry, tracked)) {
        return false;
    }
    ucsd_job_conclude(&job);
    return job.verdict.kind == UCSD_VERDICT_DEADLOCK;
}

/* A rank that fails may yet finalize, as mpi4py makes it, and then the launcher ends nothing. */
static void check_after_exit(ucsd_inquiry_t *inquiry, ucsd_tracked_t *tracked)
{
    ucsd_hang_watch_t *watch = &tracked->hang;

    if (watch->exit_seen_at == 0) {
        watch->exit_seen_at = ucsd_now();
    } else if (is_deadlocked(inquiry, tracked)) {
        ucsd_warn("the job will never finish: the failure above has left its ranks in a deadlock");
        watch->is_hung = true;
    }
    watch->recheck_at = ucsd_deadline(UCSD_MAX(EXIT_GRACE, ucsd_now() - watch->exit_seen_at));
}

static void check_timeout(ucsd_inquiry_t *inquiry, ucsd_tracked_t *tracked)
{
    ucsd_hang_watch_t *watch = &tracked->hang;
    ucsd_time_t began = ucsd_now();

    if (began < watch->probe_at || began - tracked->started_at < watch->timeout ||
        (tracked->pid == 0 && watch->local_rank == 0) ||
        !ucsd_tracked_can_be_surveyed(inquiry, tracked)) {
        return;
    }

    ucsd_time_t pause = check(inquiry, tracked);
    ucsd_time_t rest = UCSD_MIN((ucsd_now() - began) * REST_FACTOR, REST_MAX);
    watch->probe_at = watch->stretched_until > began ? watch->stretched_until
                                                     : ucsd_deadline(UCSD_MAX(pause, rest));
}

void ucsd_inquiry_check_hang(ucsd_inquiry_t *inquiry, ucsd_tracked_t *tracked)
{
    ucsd_hang_watch_t *watch = &tracked->hang;

    /* After a crash the ranks may be waiting for a debugger, which no time-out should end. */
    if (has_crashed(tracked) || watch->was_ended) {
        return;
    }
    if (!watch->is_hung && tracked->reported == UCSD_VERDICT_EXIT &&
        ucsd_now() >= watch->recheck_at && tracked->pid != 0 &&
        ucsd_tracked_can_be_surveyed(inquiry, tracked)) {
        check_after_exit(inquiry, tracked);
    }
    if (!watch->is_hung && watch->timeout != 0) {
        check_timeout(inquiry, tracked);
    } else if (!watch->is_hung && watch->finds_deadlocks) {
        ucsd_inquiry_check_deadlock(inquiry, tracked);
    }

    /* Ranks on other nodes may ask for this only after the report. */
    if (watch->is_hung && watch->aborts) {
        watch->was_ended = true;
        end_job(inquiry, tracked);
    }
}
