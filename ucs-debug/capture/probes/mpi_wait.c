#include "capture/probes/mpi_wait.h"

#include "capture/probes/mpi_activity.h"
#include "model/trace.h"

/* The helpers of MPI and of threaded libraries, when they are idle, will never send anything. */
static bool is_infrastructure(const ucsd_module_record_t *module)
{
    return ucsd_module_is(module,
                          UCSD_LIBRARY_RUNTIME | UCSD_LIBRARY_GPU | UCSD_LIBRARY_THREAD_POOL);
}

static bool may_call_mpi(const ucsd_trace_t *trace)
{
    for (size_t i = 0; i < trace->count; i++) {
        if (!is_infrastructure(trace->frames[i].module)) {
            return true;
        }
    }
    return trace->end != UCSD_STEP_END;
}

static bool has_module(const ucsd_trace_t *trace, size_t first, const ucsd_module_record_t *module)
{
    for (size_t i = first; i < trace->count; i++) {
        if (trace->frames[i].module == module) {
            return true;
        }
    }
    return false;
}

/*
 * Whether MPI has called the program back, or a signal has. A transport that we do not know looks
 * like a library's callback, so that counts only in MPI_Finalize, where libraries clean up.
 */
static bool is_in_callback(const ucsd_trace_t *trace, const ucsd_wait_t *wait)
{
    bool is_finalizing = wait->count > 0 && wait->operations->kind == UCSD_OPERATION_FINALIZE;
    size_t entry = 0;

    /* A callback that has called MPI again may well be waiting. */
    if (wait->until == UCSD_UNTIL_UNKNOWN) {
        return false;
    }
    for (size_t i = 0; i < trace->count; i++) {
        entry = ucsd_module_is(trace->frames[i].module, UCSD_LIBRARY_OF_MPI) ? i : entry;
    }
    for (size_t i = 0; i < entry; i++) {
        const ucsd_module_record_t *module = trace->frames[i].module;

        if (!is_infrastructure(module) && (is_finalizing || has_module(trace, entry, module))) {
            return true;
        }
    }
    return false;
}

static ucsd_thread_record_t *find_thread(const ucsd_record_t *record, pid_t tid)
{
    for (size_t i = 0; i < record->threads.count; i++) {
        if (ucsd_record_thread(record, i)->tid == tid) {
            return ucsd_record_thread(record, i);
        }
    }
    return NULL;
}

/* The record's first thread if that waits; else one that blocks; else one that polls. */
static const ucsd_mpi_thread_view_t *find_waiter(const ucsd_record_t *record, size_t *count_p)
{
    const ucsd_mpi_thread_view_t *best = NULL;
    pid_t first = ucsd_record_thread(record, 0)->tid;

    *count_p = 0;
    UCSD_FOR_EACH (const ucsd_mpi_thread_view_t, thread, &record->mpi->threads) {
        if (thread->wait == NULL) {
            continue;
        }
        (*count_p)++;
        if (best == NULL || thread->tid == first ||
            (best->tid != first && best->wait->is_polling)) {
            best = thread;
        }
    }
    return best;
}

/*
 * A job shows one stack of each rank, the first, and a wait must not get another thread's line. If
 * the main thread only waits for its threads, the waiter takes its place. If it is at work, so is
 * the rank, and the waiter merely listens. A failing thread stays first.
 */
static bool put_first(ucsd_record_t *record, ucsd_thread_record_t *waiter)
{
    ucsd_thread_record_t *first = ucsd_record_thread(record, 0);

    if (waiter == first || record->kind == UCSD_VERDICT_HANG) {
        return true; /* the watchdog's own report goes on to show the waiter alone */
    }
    if (waiter == NULL || record->kind != UCSD_VERDICT_NONE || !ucsd_waits_for_a_thread(first)) {
        return false;
    }

    ucsd_thread_record_t moved = *waiter;
    memmove(first + 1, first, (size_t)(waiter - first) * sizeof(*first));
    *first = moved;
    return true;
}

static void note_returned_error(ucsd_record_t *record)
{
    UCSD_FOR_EACH (const ucsd_mpi_thread_view_t, thread, &record->mpi->threads) {
        if (thread->error != NULL && record->kind != UCSD_VERDICT_NONE) {
            ucsd_record_note(record, "an MPI call had just returned an error: %s", thread->error);
        }
    }
}

static void choose_among_threads(ucsd_record_t *record)
{
    size_t waiter_count;
    const ucsd_mpi_thread_view_t *waiter =
        record->threads.count > 0 ? find_waiter(record, &waiter_count) : NULL;
    if (waiter == NULL || !put_first(record, find_thread(record, waiter->tid))) {
        return;
    }

    /* In a callback it runs the program's code, and waits for nobody. */
    const ucsd_thread_record_t *own = find_thread(record, waiter->tid);
    if (own != NULL && is_in_callback(&own->trace, waiter->wait)) {
        return;
    }

    /* A rank waits as one of its threads does only if no other one can act for it. */
    record->wait = waiter->wait;
    record->wait->is_one_of_many = waiter_count > 1;
    for (size_t i = 0; i < record->threads.count && record->mpi->has_concurrent_threads; i++) {
        const ucsd_thread_record_t *thread = ucsd_record_thread(record, i);
        record->wait->is_one_of_many |= thread != own && may_call_mpi(&thread->trace);
    }
}

void ucsd_choose_wait(ucsd_record_t *record)
{
    if (record->mpi->refusal != NULL) {
        ucsd_record_note(record, "%s", record->mpi->refusal);
        record->mpi = NULL;
        return;
    }

    note_returned_error(record);
    choose_among_threads(record);
    if ((record->wait == NULL || record->wait->is_one_of_many) &&
        record->kind == UCSD_VERDICT_NONE && record->threads.count > 0) {
        ucsd_mpi_view_t *view = UCSD_NEW(&record->arena, ucsd_mpi_view_t);

        *view = *record->mpi;
        view->progress.activity = ucsd_describe_activity(record);
        record->mpi = view;
    }
}
