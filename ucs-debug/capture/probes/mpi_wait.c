#include "capture/probes/mpi_wait.h"

#include "model/trace.h"

/* The helpers of MPI and of threaded libraries, when they are idle, will never send anything. */
static bool may_call_mpi(const ucsd_trace_t *trace)
{
    static const char *const helpers[] = {"libopenblas", "libcuda", "libhsa-", "libevent", NULL};

    for (size_t i = 0; i < trace->count; i++) {
        const ucsd_module_record_t *module = trace->frames[i].module;

        if (module == NULL || (!ucsd_module_is_runtime(module) &&
                               !ucsd_starts_with_one_of(ucsd_basename(module->path), helpers))) {
            return true;
        }
    }
    return trace->end != UCSD_STEP_END;
}

/* A rank waits as one of its threads does only if no other one can act for it. */
void ucsd_choose_wait(ucsd_record_t *record)
{
    pid_t waiter = 0;
    bool is_alone = true;

    UCSD_FOR_EACH (const ucsd_mpi_thread_view_t, thread, &record->mpi->threads) {
        if (thread->wait != NULL && record->wait == NULL) {
            record->wait = thread->wait;
            waiter = thread->tid;
        }
    }
    for (size_t i = 0; i < record->threads.count && record->mpi->has_concurrent_threads; i++) {
        const ucsd_thread_record_t *thread = ucsd_record_thread(record, i);
        is_alone &= thread->tid == waiter || !may_call_mpi(&thread->trace);
    }
    if (record->wait != NULL && !is_alone) {
        record->wait->is_one_of_many = true;
    }
}
