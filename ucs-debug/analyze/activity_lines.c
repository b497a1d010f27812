#include "analyze/activity_lines.h"

#include "analyze/verdict.h"
#include "base/text.h"
#include "model/activity.h"
#include "model/source.h"
#include "model/trace.h"
#include "protocol/asks.h"

#define CALLERS_MAX 3
#define THREADS_MAX 4

/* An error that was printed this long before the job got stuck is about something else. */
#define PRINTED_LEAD_MAX (60 * UCSD_SECOND)

/* The kernel sees only a futex or a spin, and the function that the program called says more. */
static const char *refine(const char *words, const ucsd_trace_t *trace)
{
    static const char *const kinds[][2] = {
        {"_critical", UCSD_WAITING_FOR_OPENMP_LOCK ", that of a critical section"},
        {"omp_set_", UCSD_WAITING_FOR_OPENMP_LOCK},
        {"kmpc_set_", UCSD_WAITING_FOR_OPENMP_LOCK},
        {"kmpc_barrier", "waiting for other threads at an OpenMP barrier"},
        {"GOMP_barrier", "waiting for other threads at an OpenMP barrier"},
        {"kmpc_fork_call", "waiting for other threads at the end of an OpenMP region"},
        {"pthread_barrier_wait", "waiting for other threads at a barrier"},
        {"pthread_rwlock_", "waiting for a read-write lock"},
        {"pthread_cond_", "waiting on a condition variable"},
        {"condition_variable", "waiting on a condition variable"},
        {"sem_wait", "waiting for a semaphore"}};
    const ucsd_frame_t *focus = ucsd_trace_focus(trace);
    const ucsd_frame_t *called = NULL;

    /* Python makes all of its locks, events and queues out of one of these. */
    if (focus != NULL && focus->kind == UCSD_FRAME_PYTHON) {
        return words;
    }

    for (size_t i = 0;
         i < trace->count && ucsd_frame_class(trace, &trace->frames[i]) == UCSD_CODE_RUNTIME; i++) {
        called = &trace->frames[i];
    }
    for (size_t i = 0; i < UCSD_COUNT(kinds) && strcmp(words, UCSD_WAITING_FOR_THREAD) == 0; i++) {
        if (called != NULL && strstr(called->function ?: "", kinds[i][0]) != NULL) {
            return kinds[i][1];
        }
    }
    return words;
}

static const char *place_of(ucsd_job_t *job, const ucsd_trace_t *trace)
{
    return ucsd_trace_place(trace, job->directory, &job->arena);
}

/* NULL if there was no earlier sample. */
static const char *earlier_place_of(ucsd_job_t *job, int rank)
{
    UCSD_FOR_EACH (ucsd_group_t, group, &job->earlier_groups) {
        if (ucsd_rank_set_has(&group->ranks, rank)) {
            ucsd_trace_t trace = ucsd_resolve_again(&job->resolver, &group->trace);

            return place_of(job, &trace);
        }
    }
    return NULL;
}

static void describe_first_thread(ucsd_job_t *job, int rank, const char *words)
{
    const ucsd_trace_t *trace = &job->ranks[rank].group->trace;
    const char *earlier = earlier_place_of(job, rank);
    const char *change = "";

    if (earlier != NULL && strcmp(earlier, place_of(job, trace)) != 0) {
        change = ucsd_strf(&job->arena, ", and its stack changes: a sample earlier it was in %s",
                           earlier);
    } else if (earlier != NULL && strcmp(words, UCSD_COMPUTING) == 0) {
        change = ", and was in the same place a sample earlier";
    }

    words = refine(words, trace);
    if (strcmp(words, UCSD_WAITING_FOR_THREAD) == 0) {
        ucsd_verdict_add(job, "Rank %d waits for a lock or for another thread%s.", rank, change);
    } else if (words[0] != '\0') {
        ucsd_verdict_add(job, "Rank %d is %s%s.", rank, words, change);
    }
}

/* gfortran's main() only calls the program. */
static bool is_worth_naming(const ucsd_trace_t *trace, const ucsd_frame_t *frame)
{
    return ucsd_frame_class(trace, frame) == UCSD_CODE_USERS && ucsd_frame_has_line(frame) &&
           !(strcmp(frame->function ?: "", "main") == 0 && ucsd_is_fortran_file(frame->file));
}

/* A loop that never ends is often in a caller, and a helper that blocks has many. "" for none. */
static const char *callers_of(ucsd_job_t *job, const ucsd_trace_t *trace, size_t count)
{
    const ucsd_frame_t *focus = ucsd_trace_focus(trace);
    ucsd_list_t callers = {0};

    for (size_t i = focus != NULL ? (size_t)(focus - trace->frames) + 1 : trace->count;
         i < trace->count && callers.count < count; i++) {
        if (is_worth_naming(trace, &trace->frames[i])) {
            ucsd_list_add(&callers, &job->arena,
                          ucsd_frame_place(&trace->frames[i], job->directory, &job->arena));
        }
    }
    return ucsd_list_join(&callers, &job->arena, ", called from ");
}

static void describe_threads(ucsd_job_t *job, int rank, const ucsd_list_t *threads,
                             bool is_introduced)
{
    const char *owner = is_introduced ? "its" : ucsd_strf(&job->arena, "rank %d's", rank);

    UCSD_FOR_EACH (const ucsd_thread_activity_t, thread, threads) {
        ucsd_trace_t trace = ucsd_resolve_again(&job->resolver, &thread->frames);
        const char *who =
            thread->holder != 0 ? ucsd_strf(&job->arena, "%s thread %d is", owner, thread->holder)
            : thread->count == 1
                ? ucsd_strf(&job->arena, "another of %s threads is", owner)
                : ucsd_strf(&job->arena, "%ld more of %s threads are", thread->count, owner);
        const char *caller = callers_of(job, &trace, 1);

        ucsd_verdict_add(job, "  %s in %s%s%s%s%s", who, place_of(job, &trace),
                         caller[0] != '\0' ? ", called from " : "", caller,
                         thread->words[0] != '\0' ? ", " : "", refine(thread->words, &trace));
    }
}

/* An interpreter's threads have no native frame of the user's, so only whole stacks place them. */
static void describe_python_threads(ucsd_job_t *job, int rank)
{
    size_t shown = 0;

    UCSD_FOR_EACH (ucsd_group_t, group, &job->other_threads) {
        const ucsd_frame_t *focus = ucsd_trace_focus(&group->trace);

        if (focus != NULL && focus->kind == UCSD_FRAME_PYTHON &&
            ucsd_rank_set_has(&group->ranks, rank) && shown++ < THREADS_MAX) {
            ucsd_verdict_add(job, "  another of rank %d's threads is in %s", rank,
                             place_of(job, &group->trace));
        }
    }
}

void ucsd_verdict_add_activity(ucsd_job_t *job, int rank)
{
    const ucsd_rank_t *state = &job->ranks[rank];
    ucsd_activity_report_t activity = ucsd_activity_parse(state->progress.activity, &job->arena);

    if (state->group == NULL || state->is_stopped) {
        return;
    }
    describe_first_thread(job, rank, activity.words);
    describe_threads(job, rank, &activity.threads, activity.words[0] != '\0');
    describe_python_threads(job, rank);

    const char *callers = callers_of(job, &state->group->trace, CALLERS_MAX);
    if (state->waiters == NULL && callers[0] != '\0') {
        ucsd_verdict_add(job, "Rank %d came there from %s.", rank, callers);
    }
}

static bool quote_printed_error(ucsd_job_t *job, int rank)
{
    const ucsd_rank_t *state = &job->ranks[rank];
    ucsd_quote_t quote = ucsd_activity_parse(state->progress.activity, &job->arena).printed;
    ucsd_time_t stuck_for =
        UCSD_MAX(job->still_for, state->idle < UCSD_IDLE_BUSY ? state->idle : 0);
    ucsd_list_t lines = {0};

    if (quote.lines.count == 0 || quote.age * UCSD_SECOND > stuck_for + PRINTED_LEAD_MAX) {
        return false;
    }

    const char *lead = ucsd_strf(&job->arena, "Rank %d last printed: ", rank);
    ucsd_list_add(&lines, &job->arena,
                  ucsd_strf(&job->arena, "%s\"%s\"", lead, (const char *)quote.lines.items[0]));

    /* Of a longer message, such as a traceback, the last line says most. */
    if (quote.lines.count > 1) {
        ucsd_list_add(&lines, &job->arena,
                      ucsd_strf(&job->arena, "%*s\"%s\"", (int)strlen(lead),
                                quote.lines.count > 2 ? "... " : "",
                                (const char *)quote.lines.items[quote.lines.count - 1]));
    }
    ucsd_verdict_put_first(job, lines);
    return true;
}

void ucsd_verdict_add_printed_error(ucsd_job_t *job)
{
    ucsd_verdict_t *verdict = &job->verdict;

    UCSD_FOR_EACH_RANK (rank, verdict->suspects.count > 0 ? &verdict->suspects : &verdict->ranks) {
        if (job->ranks[rank].progress.activity != NULL && quote_printed_error(job, rank)) {
            return;
        }
    }
}

bool ucsd_has_thread_behind_lock(ucsd_job_t *job, int rank)
{
    static const char *const locks[] = {UCSD_WAITING_FOR_MUTEX, UCSD_WAITING_FOR_OPENMP_LOCK, NULL};
    ucsd_activity_report_t activity =
        ucsd_activity_parse(job->ranks[rank].progress.activity, &job->arena);

    UCSD_FOR_EACH (const ucsd_thread_activity_t, thread, &activity.threads) {
        ucsd_trace_t trace = ucsd_resolve_again(&job->resolver, &thread->frames);

        if (ucsd_starts_with_one_of(refine(thread->words, &trace), locks)) {
            return true;
        }
    }
    return false;
}

void ucsd_keep_threads_of_verdict(ucsd_job_t *job)
{
    const ucsd_list_t groups = job->other_threads;
    bool is_stuck =
        job->verdict.kind == UCSD_VERDICT_HANG || job->verdict.kind == UCSD_VERDICT_DEADLOCK;

    job->other_threads = (ucsd_list_t){0};
    UCSD_FOR_EACH (ucsd_group_t, group, &groups) {
        ucsd_rank_set_t kept = {0};

        UCSD_FOR_EACH_RANK (rank, &group->ranks) {
            if (is_stuck && ucsd_rank_set_has(&job->verdict.ranks, rank)) {
                ucsd_rank_set_add(&kept, &job->arena, rank);
            }
        }
        if (kept.count > 0) {
            group->ranks = kept;
            ucsd_list_add(&job->other_threads, &job->arena, group);
        }
    }
}
