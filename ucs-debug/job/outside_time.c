#include "job/outside_time.h"

/* Between two requests to the controller: a quarter of the job's age, within these. */
#define INTERVAL_MIN (15 * UCSD_SECOND)
#define INTERVAL_MAX (900 * UCSD_SECOND)

/* From the first reading to the end: a tenth of the job's life, within these. */
#define LEAD_MIN (20 * UCSD_SECOND)
#define LEAD_MAX (120 * UCSD_SECOND)

#define PATIENCE      (5 * UCSD_SECOND)
#define LAST_PATIENCE UCSD_SECOND

/* Slurm counts in whole seconds. */
#define ROUNDING (2 * UCSD_SECOND)

static ucsd_time_t first_lead(const ucsd_countdown_t *countdown)
{
    ucsd_time_t life = countdown->ends_at - countdown->first_asked_at;

    return UCSD_MIN(UCSD_MAX(life / 10, LEAD_MIN), LEAD_MAX);
}

static ucsd_time_t second_lead(const ucsd_countdown_t *countdown)
{
    return first_lead(countdown) * 2 / 5;
}

static void ask(ucsd_countdown_t *countdown)
{
    ucsd_time_t now = ucsd_now();

    countdown->first_asked_at = countdown->first_asked_at ?: now;
    countdown->ask_at =
        now + UCSD_MIN(UCSD_MAX((now - countdown->first_asked_at) / 4, INTERVAL_MIN), INTERVAL_MAX);
    if (ucsd_slurm_read_clock(countdown->job, PATIENCE, &countdown->clock)) {
        countdown->ends_at = countdown->clock.left != UCSD_NEVER ? now + countdown->clock.left : 0;
    }

    const ucsd_time_t leads[] = {first_lead(countdown), second_lead(countdown)};
    for (size_t i = 0; i < UCSD_COUNT(leads); i++) {
        if (countdown->ends_at - leads[i] > now + ROUNDING) {
            countdown->ask_at = UCSD_MIN(countdown->ask_at, countdown->ends_at - leads[i]);
        }
    }
}

ucsd_phase_t ucsd_countdown_advance(ucsd_countdown_t *countdown)
{
    if (ucsd_now() >= countdown->ask_at) {
        ask(countdown);
    }

    ucsd_time_t left = countdown->ends_at - ucsd_now();
    if (countdown->ends_at == 0 || left > first_lead(countdown)) {
        return UCSD_PHASE_EARLY;
    }
    if (left > second_lead(countdown)) {
        return UCSD_PHASE_FIRST_READING;
    }
    return left > 0 ? UCSD_PHASE_SECOND_READING : UCSD_PHASE_OVER;
}

bool ucsd_countdown_has_run_out(ucsd_countdown_t *countdown)
{
    /* We may be killed at any moment, so the controller is asked only if the limit has changed. */
    if (countdown->ends_at != 0 && ucsd_now() >= countdown->ends_at - ROUNDING) {
        return true;
    }
    return ucsd_slurm_read_clock(countdown->job, LAST_PATIENCE, &countdown->clock) &&
           countdown->clock.has_timed_out;
}
