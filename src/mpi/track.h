/*
 * Keeping the state. What is inline here is on the path of every message: it takes no lock,
 * allocates nothing, reads no clock and makes no system call.
 */
#ifndef UCSD_MPI_TRACK_H
#define UCSD_MPI_TRACK_H

#include "mpi/library.h"

#define HOT static inline __attribute__((always_inline))

/* Readers stop the thread or sample twice, so only the compiler must keep our stores in order. */
#define KEEP_ORDER() __atomic_signal_fence(__ATOMIC_SEQ_CST)

#pragma GCC visibility push(hidden)

extern ucsd_mpi_state_t *ucsd_mpi_state;

/** Until a thread has called MPI, this is a stand-in that looks as if it were inside a call. */
extern UCSD_THREAD_LOCAL ucsd_mpi_thread_t *ucsd_mpi_thread;

bool ucsd_mpi_create_state(void);

/**
 * For a thread's first call, and for one inside another.
 *
 * @return true if the caller is to start again, with the thread now outside MPI.
 */
bool ucsd_mpi_settle_thread(const void *frame);

/** Bracket a call that a tool, a callback or the MPI makes inside another call. */
uint64_t ucsd_mpi_enter_nested(uint8_t call);
void ucsd_mpi_leave_nested(uint64_t entered);

/* In comms.c. */
void ucsd_mpi_start(void);
void ucsd_mpi_add_comm(MPI_Comm comm, MPI_Comm parent, const ucsd_mpi_entry_t *creation,
                       bool is_copy);
void ucsd_mpi_name_comm(MPI_Comm comm, const char *name);
void ucsd_mpi_drop_comm(MPI_Comm comm);

/* In errors.c. */
void ucsd_mpi_watch_errors(int thread_level);
void ucsd_mpi_end_if_fatal(int code);
void ucsd_mpi_unwatch_errors(void);
void ucsd_mpi_watch_window(MPI_Win window);
void ucsd_mpi_report_abort(int code);
MPI_Errhandler ucsd_mpi_comm_handler_for(MPI_Errhandler asked);
MPI_Errhandler ucsd_mpi_window_handler_for(MPI_Errhandler asked);
void ucsd_mpi_hide_comm_handler(MPI_Comm comm, MPI_Errhandler *handler);
void ucsd_mpi_hide_window_handler(MPI_Win window, MPI_Errhandler *handler);

#pragma GCC visibility pop

HOT ucsd_mpi_entry_t *current_entry(ucsd_mpi_thread_t *thread)
{
    return &thread->ring[thread->completed % UCSD_MPI_RING];
}

HOT void set_message(ucsd_mpi_entry_t *entry, uint8_t shape, MPI_Comm comm, int peer, int tag)
{
    entry->shape = shape;
    entry->comm = HANDLE(comm);
    entry->peer = peer;
    entry->tag = tag;
}

/* After the call, when the message is on its way and the time is nobody's. */
HOT void note_send(const ucsd_mpi_entry_t *entry)
{
    ucsd_mpi_state->sent[ucsd_mpi_sent_index(entry->peer, entry->tag)] = 1;
}

HOT ucsd_mpi_comm_t *find_comm(MPI_Comm handle)
{
    ucsd_mpi_comm_t *comm = &ucsd_mpi_state->comms[ucsd_mpi_home(HANDLE(handle), UCSD_MPI_COMMS)];

    for (int i = 0; i < UCSD_MPI_PROBES; i++, comm++) {
        if (comm->handle == HANDLE(handle)) {
            return comm;
        }
    }
    return NULL;
}

HOT void set_collective(ucsd_mpi_entry_t *entry, uint8_t shape, MPI_Comm handle, int root)
{
    ucsd_mpi_comm_t *comm = find_comm(handle);

    set_message(entry, shape, handle, root, 0);
    entry->number = 0;
    if (comm != NULL) {
        entry->number = ++comm->collectives;
        comm->latest = comm->latest << 8 | entry->call;
    }
}

/* Looking for 0 finds a free place. */
HOT ucsd_mpi_request_t *probe_requests(uint64_t handle, uint64_t alternative)
{
    ucsd_mpi_request_t *request =
        &ucsd_mpi_state->requests[ucsd_mpi_home(handle, UCSD_MPI_REQUESTS)];

    for (int i = 0; i < UCSD_MPI_PROBES; i++, request++) {
        if (request->handle == handle || request->handle == alternative) {
            return request;
        }
    }
    return NULL;
}

/* A request that finds no room, or loses it to another thread, is unknown to readers. */
HOT void add_request(MPI_Request handle, const ucsd_mpi_entry_t *entry, bool is_persistent)
{
    ucsd_mpi_request_t *request = probe_requests(HANDLE(handle), 0);
    uint64_t none = 0;

    if (request != NULL &&
        (request->handle == HANDLE(handle) || !ucsd_mpi_state->has_concurrent_threads ||
         UCSD_SWAP_IF(request->handle, none, HANDLE(handle)))) {
        request->handle = HANDLE(handle);
        request->comm_serial = ucsd_mpi_state->comm_serial;
        request->is_persistent = is_persistent;
        request->is_active = !is_persistent;
        request->entry = *entry;
    }
}

HOT void start_request(MPI_Request handle)
{
    ucsd_mpi_request_t *request = probe_requests(HANDLE(handle), HANDLE(handle));

    if (request != NULL) {
        request->is_active = true;
    }
}

HOT void end_request(uint64_t handle, bool is_freed)
{
    ucsd_mpi_request_t *request =
        handle != ucsd_mpi_state->request_null ? probe_requests(handle, handle) : NULL;

    if (request != NULL) {
        request->is_active = false;
        request->handle = request->is_persistent && !is_freed ? handle : 0;
    }
}

/* The MPI overwrites the handles of those that complete. */
HOT void set_awaited(ucsd_mpi_thread_t *thread, ucsd_mpi_entry_t *entry, uint8_t shape, int length,
                     const MPI_Request *requests)
{
    entry->shape = shape;
    entry->number = length > 0 && requests != NULL ? (uint64_t)length : 0;
    for (size_t i = 0; i < UCSD_MIN(entry->number, UCSD_MPI_AWAITED); i++) {
        thread->awaited[i] = HANDLE(requests[i]);
    }
}

/* @a indexes is NULL for the first @a count. MPI_UNDEFINED is negative, as a count and an index. */
HOT void end_awaited(const ucsd_mpi_thread_t *thread, int count, const int *indexes)
{
    for (int i = 0; i < count; i++) {
        unsigned index = (unsigned)(indexes != NULL ? indexes[i] : i);

        if (index < UCSD_MPI_AWAITED) {
            end_request(thread->awaited[index], false);
        }
    }
}

#endif
