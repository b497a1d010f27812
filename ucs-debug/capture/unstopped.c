#include "capture/unstopped.h"

#include "capture/capture.h"
#include "capture/probes/mpi_state.h"
#include "remote/remote.h"

/* NULL unless exactly one thread waits. With more, the rank can be no part of a deadlock. */
static ucsd_wait_t *find_only_wait(const ucsd_mpi_view_t *view)
{
    ucsd_wait_t *wait = NULL;

    UCSD_FOR_EACH (const ucsd_mpi_thread_view_t, thread, &view->threads) {
        if (thread->wait != NULL && wait != NULL) {
            return NULL;
        }
        wait = wait ?: thread->wait;
    }
    return wait;
}

/* Only stacks show whether another thread may act for it, or MPI_Finalize has called it back. */
static bool needs_stacks(const ucsd_record_t *record)
{
    const ucsd_wait_t *wait = record->wait;

    return wait != NULL && (record->mpi->has_concurrent_threads ||
                            (wait->count > 0 && wait->operations->kind == UCSD_OPERATION_FINALIZE));
}

/* A thread that runs has no stack here, and so counts as one that may call MPI. */
static bool waits_by_its_stacks(pid_t pid, ucsd_resolver_t *resolver)
{
    UCSD_AUTO(ucsd_remote_cleanup) ucsd_remote_t *remote = NULL;
    UCSD_AUTO(ucsd_record_release) ucsd_record_t record;

    ucsd_record_init(&record);
    if (ucsd_remote_observe(pid, &remote) != UCS_OK) {
        return false;
    }

    ucsd_capture_t capture =
        ucsd_capture_begin(&record, &remote->process->space, &remote->process->mappings, pid);
    capture.has_moved_on = true;
    ucsd_capture_remote(&capture, remote);
    ucsd_capture_finish(&capture, resolver);
    return record.wait != NULL && !record.wait->is_one_of_many;
}

bool ucsd_capture_unstopped(ucsd_record_t *record, pid_t pid, ucsd_resolver_t *resolver)
{
    UCSD_AUTO(ucsd_process_space_release) ucsd_process_space_t process;

    if (ucsd_process_space_init(&process, pid, ucsd_os.open_files(pid)) == UCS_OK) {
        record->mpi = ucsd_mpi_view_read(&process.space, &process.mappings, &record->arena);
    }
    if (record->mpi == NULL || record->mpi->refusal != NULL) {
        return false;
    }

    ucsd_record_add_thread(record, pid, (ucsd_trace_t){.end = UCSD_STEP_ERROR});
    record->wait = find_only_wait(record->mpi);
    if (needs_stacks(record) && !waits_by_its_stacks(pid, resolver)) {
        record->wait = NULL;
    }
    return true;
}

void ucsd_capture_payloads(pid_t pid, ucsd_payload_query_t query, ucsd_arena_t *arena,
                           ucsd_list_t *payloads)
{
    UCSD_AUTO(ucsd_process_space_release) ucsd_process_space_t process;

    if (ucsd_process_space_init(&process, pid, ucsd_os.open_files(pid)) == UCS_OK) {
        ucsd_mpi_read_payloads(&process.space, &process.mappings, query, arena, payloads);
    }
}
