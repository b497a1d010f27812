#include "mpi/watchdog.h"

#include "debug/incident.h"
#include "debug/state.h"
#include "protocol/asks.h"

#include <pthread.h>
#include <sys/prctl.h>

#define TICKS_PER_TIMEOUT 8
#define TICK_MIN          10
#define TICK_MAX          (5 * UCSD_SECOND)
#define NAMED_TENTHS_MAX  999999 /* what fits in a thread's name */

/* MPI_Init waits for every rank to be started, which takes longer than a short time-out. */
#define START_PATIENCE (10 * UCSD_SECOND)

/* The first rank to exit ends the job, and the others have their own stacks to print. */
#define ABORT_GRACE (2 * UCSD_SECOND)

typedef struct {
    uint64_t progress;
    uint64_t polls;
    pid_t waiter; /* a thread that is inside a call, or that has polled; else 0 */
    bool is_inside;
} sample_t;

typedef struct {
    sample_t latest;
    ucsd_time_t idle;       /* since a call completed */
    ucsd_time_t stuck;      /* the part of that, up to now, in one call or in polling */
    ucsd_time_t unanswered; /* since `run` was told; 0 if it was not */
    bool is_silenced;
} watch_t;

static const ucsd_mpi_state_t *state;
static int answer; /* ucsd_ask_t, or 0 */

void ucsd_watchdog_answer(ucsd_ask_t given)
{
    UCSD_STORE(answer, (int)given);
}

static sample_t take_sample(void)
{
    sample_t sample = {0};

    for (uint32_t i = 0; i < UCSD_LOAD(state->thread_count); i++) {
        const ucsd_mpi_thread_t *thread = &state->threads[i];
        uint64_t completed = UCSD_LOAD(thread->completed);
        bool is_inside = UCSD_LOAD(thread->frame) != 0;

        sample.progress += completed + UCSD_LOAD(thread->nested);
        sample.polls += UCSD_LOAD(thread->polls);
        if (thread->tid != 0 && !sample.is_inside &&
            (is_inside || UCSD_LOAD(thread->polled_in) == completed + 1)) {
            sample.waiter = thread->tid;
            sample.is_inside = is_inside;
        }
    }
    return sample;
}

static void observe(watch_t *watch, ucsd_time_t tick)
{
    sample_t sample = take_sample();
    bool is_waiting = sample.is_inside || sample.polls != watch->latest.polls;
    char name[16];

    if (sample.progress != watch->latest.progress) {
        *watch = (watch_t){0};
    } else {
        watch->idle += tick;

        /* A loop that sleeps between polls misses some ticks, and work between them misses most. */
        watch->stuck = is_waiting ? watch->stuck + tick : UCSD_MAX(watch->stuck - tick / 2, 0);
    }
    watch->latest = sample;

    /* A collector can read this where it may not trace us, and without stopping any thread. */
    ucsd_format(name, sizeof(name), UCSD_WATCHDOG_NAME "%ld",
                UCSD_MIN(watch->idle / 100, NAMED_TENTHS_MAX));
    prctl(PR_SET_NAME, name);
}

static void sleep_for(ucsd_time_t duration)
{
    int never = 0;

    for (ucsd_time_t deadline = ucsd_deadline(duration); ucsd_now() < deadline;) {
        ucsd_futex_wait(&never, 0, deadline);
    }
}

static void act_alone(watch_t *watch)
{
    watch->is_silenced = true;
    ucsd_incident_hang(watch->latest.waiter, watch->idle);
    if (ucsd_state.config.on_hang == UCSD_ON_HANG_ABORT) {
        sleep_for(ABORT_GRACE);
        _exit(UCSD_EXIT_HANG);
    }
}

static void react(watch_t *watch, ucsd_time_t tick)
{
    const ucsd_config_t *config = &ucsd_state.config;
    int given = __atomic_exchange_n(&answer, 0, __ATOMIC_ACQ_REL);

    if (given != 0 && (watch->unanswered > 0 || given == UCSD_ASK_SILENCE)) {
        watch->is_silenced |= given == UCSD_ASK_SILENCE;
        watch->stuck = watch->unanswered = 0;
    }
    if (watch->is_silenced ||
        watch->stuck <
            UCSD_MAX(config->hang_timeout, watch->latest.progress == 0 ? START_PATIENCE : 0)) {
        return;
    }
    if ((watch->unanswered == 0 && !ucsd_incident_tell_stuck()) ||
        watch->unanswered > config->hold_timeout) {
        act_alone(watch);
    }
    watch->unanswered += tick;
}

/* Time is counted in ticks, so a suspension of any length counts as one. */
static void *watch_rank(void *arg)
{
    ucsd_time_t tick =
        UCSD_MAX(TICK_MIN, UCSD_MIN(ucsd_state.config.hang_timeout / TICKS_PER_TIMEOUT, TICK_MAX));
    watch_t watch = {0};

    while (!UCSD_LOAD(state->is_finalized)) {
        observe(&watch, tick);
        react(&watch, tick);
        sleep_for(tick);
    }
    return arg;
}

void ucsd_watchdog_start(const ucsd_mpi_state_t *watched)
{
    UCSD_KEEP_ERRNO();
    sigset_t all;
    sigset_t mask;
    pthread_t thread;

    if (ucsd_state.config.hang_timeout == UCSD_NEVER || ucsd_state.config.hang_timeout == 0 ||
        state != NULL) {
        return;
    }

    /* The program's signals must go to its own threads. */
    state = watched;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &mask);
    int error = pthread_create(&thread, NULL, watch_rank, NULL);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    if (error == 0) {
        pthread_detach(thread);
    } else {
        ucsd_warn("rank %d has no hang watchdog: %s", ucsd_state.identity.rank, strerror(error));
    }
}
