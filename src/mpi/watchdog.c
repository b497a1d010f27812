#include "mpi/watchdog.h"

#include "debug/incident.h"
#include "debug/state.h"
#include "protocol/hearing.h"
#include "protocol/marks.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/prctl.h>

#define TICKS_PER_TIMEOUT 8
#define TICK_MIN          10
#define TICK_MAX          (5 * UCSD_SECOND)

/* MPI_Init waits for every rank to be started, which takes longer than a short time-out. */
#define START_PATIENCE (10 * UCSD_SECOND)

/* For `run` to find a time-out that only the ranks were given, and to reach every node. */
#define RUN_PATIENCE (15 * UCSD_SECOND)

/* The first rank to exit ends the job, and the others have their own stacks to print. */
#define ABORT_GRACE (2 * UCSD_SECOND)

/* The helper threads of MPIs and GPUs wake now and then, so a rank never uses no CPU at all. */
#define ASLEEP_CPU_PERCENT 2
#define NANOSECONDS_PER_MS 1000000

typedef struct {
    int64_t starter_cpu; /* nanoseconds, of the thread that started MPI */
    int64_t program_cpu; /* of all threads but ours */
    uint64_t progress;
    uint64_t polls;
    pid_t waiter; /* a thread that is inside a call, or that has polled; else 0 */
    bool is_inside;
} sample_t;

typedef struct {
    sample_t latest;
    ucsd_time_t idle;    /* since a call completed */
    ucsd_time_t waiting; /* the part of that, up to now, in one call or in polling */
    ucsd_time_t asleep;  /* the part of it, up to now, in which the rank has not run */
    bool has_reported;
} watch_t;

static const ucsd_mpi_state_t *state;
static clockid_t starter_clock;
static bool is_run_watching;

void ucsd_watchdog_answer(ucsd_ask_t answer)
{
    (void)answer;
    UCSD_STORE(is_run_watching, true);
}

/* 0 for a thread that has ended. */
static int64_t read_clock(clockid_t clock)
{
    struct timespec time = {0};

    clock_gettime(clock, &time);
    return time.tv_sec * UCSD_SECOND * NANOSECONDS_PER_MS + time.tv_nsec;
}

static sample_t take_sample(void)
{
    sample_t sample = {.starter_cpu = read_clock(starter_clock),
                       .program_cpu = read_clock(CLOCK_PROCESS_CPUTIME_ID) -
                                      read_clock(CLOCK_THREAD_CPUTIME_ID)};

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
    bool has_run = sample.starter_cpu != watch->latest.starter_cpu ||
                   sample.program_cpu - watch->latest.program_cpu >
                       tick * NANOSECONDS_PER_MS * ASLEEP_CPU_PERCENT / 100;

    watch->asleep = has_run ? 0 : watch->asleep + tick;
    if (sample.progress != watch->latest.progress) {
        *watch = (watch_t){0};
    } else if (sample.is_inside || sample.polls != watch->latest.polls) {
        watch->idle += tick;
        watch->waiting += tick;
    } else {
        /* A loop that sleeps between polls misses some ticks, and work between them misses most. */
        watch->idle += tick;
        watch->waiting = UCSD_MAX(watch->waiting - tick / 2, 0);
    }
    watch->latest = sample;
}

static bool is_stuck(const watch_t *watch)
{
    return watch->waiting >= ucsd_state.config.hang_timeout &&
           (watch->latest.progress > 0 || watch->waiting >= START_PATIENCE);
}

static void show_idle_time(const watch_t *watch)
{
    ucsd_time_t timeout = UCSD_MIN(ucsd_state.config.hang_timeout, UCSD_IDLE_MAX);
    ucsd_time_t shown = UCSD_IDLE_BUSY;
    char name[16];

    if (is_stuck(watch)) {
        shown = UCSD_MIN(watch->idle, UCSD_IDLE_MAX);
    } else if (watch->idle < ucsd_state.config.hang_timeout) {
        /* It must stay below the time-out when it is rounded up. */
        shown = UCSD_MAX(UCSD_MIN(watch->idle, timeout - UCSD_IDLE_UNIT), 0);
    } else if (watch->asleep >= ucsd_state.config.hang_timeout) {
        shown = UCSD_IDLE_ASLEEP;
    }
    ucsd_watchdog_name_write(name, shown);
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
    watch->has_reported = true;
    ucsd_incident_hang(watch->latest.waiter, watch->idle);
    if (ucsd_state.config.on_hang == UCSD_ON_HANG_ABORT) {
        sleep_for(ABORT_GRACE);
        _exit(UCSD_EXIT_HANG);
    }
}

/* The last resort, since the line may land in a log, and the job may be healthy. */
static void ask_run_to_watch(void)
{
    ucsd_identity_t identity = ucsd_state.identity;
    char buffer[256];
    ucsd_text_t line = ucsd_text_init(buffer, sizeof(buffer));

    ucsd_identity_read_host(&identity);
    ucsd_mark_write(
        &line, ucsd_state.token,
        &(ucsd_mark_facts_t){.type = UCSD_MARK_STUCK,
                             .launcher = (pid_t)strtol(ucsd_state.launcher, NULL, 10),
                             .job_size = identity.size,
                             .hang_timeout = ucsd_state.config.hang_timeout,
                             .aborts = ucsd_state.config.on_hang == UCSD_ON_HANG_ABORT});

    ucsd_output_t output = ucsd_identity_output(&identity);
    ucsd_output_line(&output, "Still waiting in MPI%s", buffer);
    UCSD_STORE(is_run_watching, true);
}

/* Only `run` can know whether the other ranks are getting on, so under it the decision is its. */
static void react(watch_t *watch)
{
    bool is_under_run = ucsd_state.token[0] != '\0';

    if (!is_stuck(watch) || watch->has_reported) {
        return;
    }
    if (!is_under_run) {
        act_alone(watch);
    } else if (!UCSD_LOAD(is_run_watching) &&
               watch->waiting - ucsd_state.config.hang_timeout >= RUN_PATIENCE &&
               ucsd_stderr_reaches_run()) {
        ask_run_to_watch();
    }
}

/* Time is counted in ticks, so a suspension of any length counts as one. */
static void *watch_rank(void *arg)
{
    ucsd_time_t tick =
        UCSD_MAX(TICK_MIN, UCSD_MIN(ucsd_state.config.hang_timeout / TICKS_PER_TIMEOUT, TICK_MAX));
    watch_t watch = {0};

    while (!UCSD_LOAD(state->is_finalized)) {
        observe(&watch, tick);
        show_idle_time(&watch);
        react(&watch);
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

    state = watched;
    pthread_getcpuclockid(pthread_self(), &starter_clock);
    is_run_watching = getenv(UCSD_WATCHING_VARIABLE) != NULL;

    /* The program's signals must go to its own threads. */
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
