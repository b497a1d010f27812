#include "ucx/repeats.h"

#include "base/sys.h"

#include <pthread.h>

/* An error is reported once it has come this often and for this long, without such a pause. */
#define REPEATS_MIN  100
#define DURATION_MIN (3 * UCSD_SECOND)
#define PAUSE_MAX    (2 * UCSD_SECOND)

/* One failure is logged by each layer of UCX that it passes through. */
#define SITES_MAX 8

typedef struct {
    const char *file;
    unsigned line;
    uint64_t count;
} site_t;

/* The errors since the last pause, or since the last MPI call that completed. */
typedef struct {
    ucsd_time_t start, latest;
    uint64_t progress;
    site_t sites[SITES_MAX];
    bool has_known_repeat;
    bool is_reported;
} streak_t;

static const ucsd_mpi_state_t *mpi;

/* Nobody waits for it: UCX logs while it holds its own locks. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static streak_t streak;

void ucsd_repeats_watch(const ucsd_mpi_state_t *state)
{
    UCSD_STORE(mpi, state);
}

static uint64_t read_progress(const ucsd_mpi_state_t *state)
{
    uint64_t progress = 0;

    for (uint32_t i = 0; state != NULL && i < UCSD_LOAD(state->thread_count); i++) {
        progress += UCSD_LOAD(state->threads[i].completed) + UCSD_LOAD(state->threads[i].nested);
    }
    return progress;
}

static site_t *find_site(const char *file, unsigned line)
{
    for (site_t *site = streak.sites; site < streak.sites + SITES_MAX; site++) {
        if (site->count == 0) {
            *site = (site_t){file, line, 0};
        }
        if (site->file == file && site->line == line) {
            return site;
        }
    }
    return NULL;
}

ucsd_repeat_t ucsd_repeats_count(const char *file, unsigned line, bool is_known)
{
    const ucsd_mpi_state_t *state = UCSD_LOAD(mpi);
    uint64_t progress = read_progress(state);
    ucsd_time_t now = ucsd_now();
    ucsd_repeat_t repeat = {0};

    if (pthread_mutex_trylock(&lock) != 0) {
        return repeat;
    }

    /* The report itself takes time, so only progress ends a streak that has been reported. */
    if (progress != streak.progress || (now > streak.latest + PAUSE_MAX && !streak.is_reported)) {
        streak = (streak_t){.start = now, .progress = progress};
    }
    streak.latest = now;

    site_t *site = find_site(file, line);
    uint64_t count = site != NULL ? ++site->count : 0;
    streak.has_known_repeat |= is_known && count >= REPEATS_MIN;
    if (streak.is_reported) {
        repeat.is_redundant = count >= REPEATS_MIN && state != NULL;
    } else if (count >= REPEATS_MIN && now >= streak.start + DURATION_MIN &&
               (is_known || !streak.has_known_repeat)) {
        streak.is_reported = true;
        repeat.count = count;
    }
    pthread_mutex_unlock(&lock);
    return repeat;
}
