#include "analyze/log_words.h"

#define PLACED_MAX   200000 /* ranks */
#define TIMEOUTS_MAX 4

/* srun lists those of a node that ended alike: "srun: error: n160: tasks 40-43,45: Aborted". */
static ucsd_rank_set_t ranks_in(ucsd_job_t *job, const ucsd_ending_t *ending, const char *line)
{
    const char *list = strstr(line, ": tasks ");
    ucsd_rank_set_t ranks = {0};

    if (list != NULL) {
        list += strlen(": tasks ");
        ucsd_rank_set_parse(&ranks, &job->scratch,
                            ucsd_strf(&job->scratch, "%.*s", (int)strcspn(list, ":"), list),
                            PLACED_MAX);
    }
    ucsd_rank_set_add(&ranks, &job->scratch, ending->rank);
    return ranks;
}

void ucsd_log_words_add_ending(ucsd_log_words_t *words, ucsd_job_t *job,
                               const ucsd_ending_t *ending, const char *line)
{
    if (ending->rank < 0 || ending->rank >= PLACED_MAX ||
        words->ended.count + words->ended_later.count > PLACED_MAX) {
        return;
    }
    if (words->ended.count == 0) {
        words->first = *ending;
        words->first.host = ucsd_job_text(job, ending->host);
    }

    ucsd_rank_set_t ranks = ranks_in(job, ending, line);
    bool is_alike = ending->signal == words->first.signal &&
                    ending->status == words->first.status &&
                    ending->may_be_launchers == words->first.may_be_launchers;
    ucsd_rank_set_add_all(is_alike ? &words->ended : &words->ended_later, &job->arena, &ranks);

    const char *host = ucsd_job_text(job, ending->host);
    UCSD_FOR_EACH_RANK (rank, &ranks) {
        *ucsd_table_slot(&words->hosts, &job->arena, &rank, sizeof(rank)) = (void *)host;
    }
    ucsd_arena_reset(&job->scratch);
}

void ucsd_log_words_add_timeout(ucsd_log_words_t *words, ucsd_job_t *job, int rank,
                                const char *collective)
{
    ucsd_note_t *timeout = NULL;

    UCSD_FOR_EACH (ucsd_note_t, known, &words->timeouts) {
        timeout = strcmp(known->text, collective) == 0 ? known : timeout;
    }
    if (timeout == NULL && words->timeouts.count < TIMEOUTS_MAX && rank < PLACED_MAX) {
        timeout = UCSD_NEW(&job->arena, ucsd_note_t);
        timeout->text = ucsd_job_text(job, collective);
        ucsd_list_add(&words->timeouts, &job->arena, timeout);
    }
    if (timeout != NULL && rank < PLACED_MAX && !ucsd_rank_set_has(&timeout->ranks, rank)) {
        ucsd_rank_set_add(&timeout->ranks, &job->arena, rank);
    }
}

const char *ucsd_log_words_host(const ucsd_log_words_t *words, int rank)
{
    return ucsd_table_find(&words->hosts, &rank, sizeof(rank));
}

static void add_detail(ucsd_job_t *job, const char *line)
{
    ucsd_list_add(&job->recorded.details, &job->arena, line);
}

/* Those that never joined a collective do not time out in it. */
static void judge_timeouts(ucsd_log_words_t *words, ucsd_job_t *job)
{
    ucsd_arena_t *arena = &job->arena;
    ucsd_verdict_t *verdict = &job->recorded;
    ucsd_rank_set_t waiters = {0};
    ucsd_list_t parts = {0};

    UCSD_FOR_EACH (ucsd_note_t, timeout, &words->timeouts) {
        ucsd_rank_set_add_all(&waiters, arena, &timeout->ranks);
        ucsd_list_add(&parts, arena,
                      ucsd_strf(arena, "%s timed out in %s",
                                ucsd_rank_set_phrase(&timeout->ranks, arena), timeout->text));
    }

    int highest = ucsd_rank_set_sort(&waiters)->ranges[waiters.count - 1].last;
    for (int rank = 0; rank < highest && words->timeouts.count < TIMEOUTS_MAX; rank++) {
        if (!ucsd_rank_set_has(&waiters, rank)) {
            ucsd_rank_set_add(&verdict->ranks, arena, rank);
        }
    }

    verdict->kind = UCSD_VERDICT_HANG;
    verdict->summary = ucsd_list_join(&parts, arena, ", and ");
    if (verdict->ranks.count > 0 &&
        ucsd_rank_set_size(&verdict->ranks) < ucsd_rank_set_size(&waiters)) {
        verdict->summary =
            ucsd_strf(arena, "%s may have held up the job, having reported no time-out while %s",
                      ucsd_rank_set_phrase(&verdict->ranks, arena), verdict->summary);
    } else {
        verdict->ranks = waiters;
    }
    add_detail(job, "The log does not show where a rank is that has not joined the collective.");
}

static void judge_ending(ucsd_log_words_t *words, ucsd_job_t *job)
{
    ucsd_arena_t *arena = &job->arena;
    ucsd_verdict_t *verdict = &job->recorded;
    int signo = words->first.signal;
    bool is_crash = signo == SIGSEGV || signo == SIGBUS || signo == SIGABRT || signo == SIGFPE ||
                    signo == SIGILL;

    UCSD_FOR_EACH_RANK (rank, &words->ended) {
        ucsd_job_rank(job, rank);
        if (ucsd_log_words_host(words, rank) != NULL) {
            ucsd_job_locate(job, rank, ucsd_job_host(job, ucsd_log_words_host(words, rank)));
        }
    }
    verdict->kind = is_crash     ? UCSD_VERDICT_CRASH
                    : signo != 0 ? UCSD_VERDICT_KILLED
                                 : UCSD_VERDICT_EXIT;
    verdict->ranks = words->ended;
    verdict->cause = words->first.is_out_of_memory ? "out-of-memory" : NULL;

    const ucsd_verdict_kind_info_t *kind = &ucsd_verdict_kinds[verdict->kind];
    const char *how = words->first.is_out_of_memory ? "for lack of memory"
                      : signo != 0                  ? ucsd_strf(arena, "with %s (%s)",
                                                                ucsd_signal_word(signo, arena), strsignal(signo))
                                   : ucsd_strf(arena, "with status %d", words->first.status);
    verdict->summary = ucsd_strf(
        arena, "%s %s %s, as the launcher says", ucsd_job_who(job, &words->ended),
        ucsd_rank_set_size(&words->ended) > 1 ? kind->plural ?: kind->verb : kind->verb, how);
    add_detail(job, "The log has no backtrace that shows where.");
    if (words->ended_later.count > 0) {
        add_detail(job, ucsd_strf(arena, "After that, %s ended too.",
                                  ucsd_rank_set_phrase(&words->ended_later, arena)));
    }
}

void ucsd_log_words_judge(ucsd_log_words_t *words, ucsd_job_t *job)
{
    if (words->timeouts.count > 0) {
        judge_timeouts(words, job);
    } else if (words->is_time_limit) {
        job->recorded.kind = UCSD_VERDICT_TIME_LIMIT;
        job->recorded.summary = "the job reached its time limit, as Slurm says";
    } else if (words->ended.count > 0) {
        judge_ending(words, job);
    }
    job->is_recorded_for_job = job->recorded.kind != UCSD_VERDICT_NONE;
}
