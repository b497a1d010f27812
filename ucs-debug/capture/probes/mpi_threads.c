#include "capture/probes/mpi_threads.h"

#include "base/text.h"
#include "protocol/mpi_words.h"

/* What one rank adds to a job's record is bounded. Past this it is marked as incomplete. */
#define OPERATIONS_MAX (4 * UCSD_MPI_AWAITED)

const ucsd_mpi_comm_t *ucsd_mpi_read_comm(const ucsd_mpi_reader_t *reader, uint64_t handle,
                                          uint64_t serial)
{
    const ucsd_mpi_comm_t *comm = &reader->state->comms[ucsd_mpi_home(handle, UCSD_MPI_COMMS)];

    for (int i = 0; i < UCSD_MPI_PROBES && handle != 0; i++, comm++) {
        if (comm->handle == handle) {
            return comm->serial <= serial ? comm : NULL;
        }
    }
    return NULL;
}

static const ucsd_mpi_request_t *find_request(const ucsd_mpi_reader_t *reader, uint64_t handle)
{
    const ucsd_mpi_request_t *request =
        &reader->state->requests[ucsd_mpi_home(handle, UCSD_MPI_REQUESTS)];

    for (int i = 0; i < UCSD_MPI_PROBES && handle != 0; i++, request++) {
        if (request->handle == handle) {
            return request;
        }
    }
    return NULL;
}

int ucsd_mpi_world_rank(const ucsd_mpi_reader_t *reader, const ucsd_mpi_comm_t *comm, int rank)
{
    int32_t member;

    if (rank == reader->state->any_source) {
        return UCSD_WILDCARD;
    }
    if (comm == NULL || comm->is_untranslated || rank < 0 || rank >= comm->size) {
        return UCSD_NO_PEER;
    }
    if (comm->is_like_world) {
        return rank;
    }
    return ucsd_space_get(reader->space, comm->members + (uint64_t)rank * sizeof(member), &member,
                          sizeof(member)) &&
                   member >= 0
               ? member
               : UCSD_NO_PEER;
}

bool ucsd_mpi_read_window(const ucsd_mpi_reader_t *reader, const ucsd_mpi_comm_t *comm,
                          ucsd_mpi_window_t *window)
{
    return comm != NULL && comm->window != 0 &&
           ucsd_space_get(reader->space, comm->window, window, sizeof(*window));
}

static void add_operation(const ucsd_mpi_reader_t *reader, ucsd_wait_t *wait,
                          ucsd_operation_t operation)
{
    if (wait->count == OPERATIONS_MAX) {
        reader->view->progress.gaps |= UCSD_GAP_UNSEEN_RECEIVES;
        return;
    }
    wait->operations = ucsd_grow(reader->arena, wait->operations, wait->count, sizeof(operation));
    wait->operations[wait->count++] = operation;
}

static void add_message(const ucsd_mpi_reader_t *reader, ucsd_wait_t *wait,
                        const ucsd_mpi_comm_t *comm, ucsd_operation_t operation, int peer, int tag)
{
    if (peer != reader->state->proc_null) {
        operation.peer = ucsd_mpi_world_rank(reader, comm, peer);
        operation.tag = tag >= 0 && tag != reader->state->any_tag ? tag : UCSD_WILDCARD;
        add_operation(reader, wait, operation);
    }
}

static void add_notice(const ucsd_mpi_reader_t *reader, ucsd_wait_t *wait,
                       const ucsd_mpi_comm_t *comm, ucsd_operation_t operation,
                       ucsd_mpi_notice_t notice, int peer, int tag)
{
    operation.kind = UCSD_OPERATION_RECEIVE;
    operation.notice = (uint8_t)notice;
    add_message(reader, wait, comm, operation, peer, tag);
}

/* Of the ranks of @a epoch, from @a only; or from all, if that is MPI_ANY_SOURCE. */
static void add_epoch(const ucsd_mpi_reader_t *reader, ucsd_wait_t *wait,
                      const ucsd_mpi_comm_t *comm, ucsd_operation_t operation,
                      ucsd_mpi_notice_t notice, ucsd_mpi_epoch_t epoch, int only)
{
    int32_t rank;

    for (int i = 0; i < UCSD_MIN(epoch.count, OPERATIONS_MAX) &&
                    ucsd_space_get(reader->space, epoch.ranks + (uint64_t)i * sizeof(rank), &rank,
                                   sizeof(rank));
         i++) {
        if (only == reader->state->any_source || only == rank) {
            add_notice(reader, wait, comm, operation, notice, rank, 0);
        }
    }
}

static void add_lock(const ucsd_mpi_reader_t *reader, ucsd_wait_t *wait,
                     const ucsd_mpi_comm_t *comm, ucsd_operation_t operation, int target,
                     bool is_exclusive)
{
    operation.kind = UCSD_OPERATION_LOCK;
    operation.is_exclusive = is_exclusive;
    add_message(reader, wait, comm, operation, target, 0);
}

/* The MPI may put off a lock, or the wait for MPI_Win_post, to any call of the epoch. */
static void add_one_sided(const ucsd_mpi_reader_t *reader, ucsd_wait_t *wait,
                          const ucsd_mpi_comm_t *comm, ucsd_operation_t operation,
                          const ucsd_mpi_entry_t *entry)
{
    const int all = reader->state->any_source;
    ucsd_mpi_window_t window;

    if (!ucsd_mpi_read_window(reader, comm, &window)) {
        return;
    }
    if (entry->shape == UCSD_SHAPE_EXPOSURE) {
        add_epoch(reader, wait, comm, operation, UCSD_NOTICE_COMPLETE, window.exposure, all);
        return;
    }
    if (entry->call == UCSD_MPI_Win_lock || entry->call == UCSD_MPI_Win_lock_all) {
        add_lock(reader, wait, comm, operation, entry->peer, entry->tag != 0);
        return;
    }
    add_epoch(reader, wait, comm, operation, UCSD_NOTICE_POST, window.access, entry->peer);
    for (const ucsd_mpi_lock_t *lock = window.locks; lock < window.locks + UCSD_MPI_LOCKS; lock++) {
        if (lock->is_held &&
            (entry->peer == all || lock->target == all || lock->target == entry->peer)) {
            add_lock(reader, wait, comm, operation, entry->peer == all ? lock->target : entry->peer,
                     lock->is_exclusive);
        }
    }
}

static ucsd_operation_t operation_on(const ucsd_mpi_reader_t *reader, const ucsd_mpi_comm_t *comm,
                                     unsigned call, bool is_awaited)
{
    ucsd_operation_t operation = {
        .call = ucsd_mpi_call_name(call), .peer = UCSD_NO_PEER, .is_awaited = is_awaited};

    if (comm != NULL) {
        operation.comm = comm->id;
        operation.comm_name = ucsd_strf(reader->arena, "%.*s", (int)sizeof(comm->name), comm->name);
    }
    return operation;
}

static void add_entry(const ucsd_mpi_reader_t *reader, ucsd_wait_t *wait,
                      const ucsd_mpi_entry_t *entry, uint64_t comm_serial, bool is_awaited)
{
    bool has_comm = entry->shape >= UCSD_SHAPE_SEND && entry->shape <= UCSD_SHAPE_FINALIZE;
    const ucsd_mpi_comm_t *comm =
        has_comm ? ucsd_mpi_read_comm(reader, entry->comm, comm_serial) : NULL;
    ucsd_operation_t operation = operation_on(reader, comm, entry->call, is_awaited);
    size_t count = wait->count;

    switch (entry->shape) {
    case UCSD_SHAPE_EXCHANGE:
        operation.kind = UCSD_OPERATION_RECEIVE;
        add_message(reader, wait, comm, operation, entry->source, entry->source_tag);
        __attribute__((fallthrough));
    case UCSD_SHAPE_SEND:
    case UCSD_SHAPE_RECEIVE:
        operation.kind =
            entry->shape == UCSD_SHAPE_RECEIVE ? UCSD_OPERATION_RECEIVE : UCSD_OPERATION_SEND;
        add_message(reader, wait, comm, operation, entry->peer, entry->tag);
        return;
    case UCSD_SHAPE_ROOTED:
        operation.peer = ucsd_mpi_world_rank(reader, comm, entry->peer);
        __attribute__((fallthrough));
    case UCSD_SHAPE_MEETING:
    case UCSD_SHAPE_COLLECTIVE:
    case UCSD_SHAPE_FILE_COLLECTIVE:
        operation.kind =
            entry->shape == UCSD_SHAPE_MEETING ? UCSD_OPERATION_MEETING : UCSD_OPERATION_COLLECTIVE;
        operation.number = entry->number;
        break;
    case UCSD_SHAPE_PARTITIONED:
        operation.kind =
            entry->call == UCSD_MPI_Psend_init ? UCSD_OPERATION_SEND : UCSD_OPERATION_RECEIVE;
        operation.notice = UCSD_NOTICE_READY;
        add_message(reader, wait, comm, operation, entry->peer, entry->tag);
        return;
    case UCSD_SHAPE_ONE_SIDED:
    case UCSD_SHAPE_EXPOSURE:
        add_one_sided(reader, wait, comm, operation, entry);
        if (wait->count > count) {
            return;
        }
        break;
    case UCSD_SHAPE_FINALIZE:
        operation.kind = UCSD_OPERATION_FINALIZE;
        break;
    default:
        break;
    }
    add_operation(reader, wait, operation);
}

/* A send whose partitions are not all ready waits for its own rank. */
static void add_request(const ucsd_mpi_reader_t *reader, ucsd_wait_t *wait,
                        const ucsd_mpi_request_t *request, bool is_awaited)
{
    size_t count = wait->count;

    add_entry(reader, wait, &request->entry, request->comm_serial, is_awaited);
    if (wait->count > count && request->entry.call == UCSD_MPI_Psend_init && request->unready > 0) {
        wait->operations[count].kind = UCSD_OPERATION_RECEIVE;
        wait->operations[count].peer = reader->state->world_rank;
    }
}

/* The leader of each group in MPI_Intercomm_create also waits for the other's. */
static void add_other_leader(const ucsd_mpi_reader_t *reader, ucsd_wait_t *wait,
                             const ucsd_mpi_thread_t *thread)
{
    const unsigned call = UCSD_MPI_Intercomm_create;
    uint64_t arguments[6];

    if (wait->count == 0 || wait->operations->peer != reader->state->world_rank) {
        return;
    }
    if (!ucsd_space_get(reader->space, thread->arguments, arguments, sizeof(arguments))) {
        wait->until = UCSD_UNTIL_UNKNOWN;
        return;
    }

    const ucsd_mpi_comm_t *bridge =
        ucsd_mpi_read_comm(reader, arguments[ucsd_mpi_find_word(call, "COMM2")], UINT64_MAX);
    add_notice(reader, wait, bridge, operation_on(reader, bridge, call, true), UCSD_NOTICE_LEADER,
               (int)arguments[ucsd_mpi_find_word(call, "INT2")],
               (int)arguments[ucsd_mpi_find_word(call, "TAG")]);
}

static size_t count_awaited(const ucsd_mpi_entry_t *entry)
{
    return entry->shape >= UCSD_SHAPE_ALL_REQUESTS ? UCSD_MIN(entry->number, UCSD_MPI_AWAITED) : 0;
}

static void add_awaited(const ucsd_mpi_reader_t *reader, ucsd_wait_t *wait,
                        const ucsd_mpi_thread_t *thread, const ucsd_mpi_entry_t *entry)
{
    for (size_t i = 0; i < count_awaited(entry); i++) {
        const ucsd_mpi_request_t *request = find_request(reader, thread->awaited[i]);

        if (request != NULL && request->is_active && request->is_cancelled) {
            add_entry(reader, wait, &(ucsd_mpi_entry_t){.call = request->entry.call}, 0, true);
        } else if (request != NULL && request->is_active) {
            add_request(reader, wait, request, true);
        } else if (request == NULL && thread->awaited[i] != reader->state->request_null) {
            add_entry(reader, wait, &(ucsd_mpi_entry_t){0}, 0, true);
        }
    }
    if (entry->number > UCSD_MPI_AWAITED) {
        add_entry(reader, wait, &(ucsd_mpi_entry_t){0}, 0, true);
    }
}

static void add_started(const ucsd_mpi_reader_t *reader, ucsd_wait_t *wait,
                        const ucsd_mpi_thread_t *thread, size_t awaited_count)
{
    for (size_t place = 0; place < UCSD_COUNT(reader->state->requests); place++) {
        const ucsd_mpi_request_t *request = &reader->state->requests[place];
        bool is_news = request->handle != 0 && request->is_active;

        for (size_t i = 0; i < awaited_count && is_news; i++) {
            is_news = thread->awaited[i] != request->handle;
        }
        if (is_news) {
            add_request(reader, wait, request, false);
        }
    }
}

static bool is_window_sync(unsigned call)
{
    return call == UCSD_MPI_Win_sync || ucsd_starts_with(ucsd_mpi_call_name(call), "MPI_Win_flush");
}

bool ucsd_mpi_is_poll(unsigned call)
{
    return (call >= UCSD_MPI_Test && call <= UCSD_MPI_Testsome) || call == UCSD_MPI_Iprobe ||
           call == UCSD_MPI_Improbe || call == UCSD_MPI_Win_test || call == UCSD_MPI_Parrived ||
           is_window_sync(call) ||
           ucsd_starts_with(ucsd_mpi_call_name(call), "MPI_Request_get_status");
}

/*
 * A loop may have been caught testing a request that is complete, and is then after the others.
 * Returns false if there are none.
 */
static bool await_something(ucsd_wait_t *wait)
{
    if (wait->count > 0 && !wait->operations->is_awaited) {
        wait->until = UCSD_UNTIL_ANY;
        for (size_t i = 0; i < wait->count; i++) {
            wait->operations[i].is_awaited = true;
        }
    }
    return wait->count > 0;
}

/* Such a call returns whatever the peers do. To make a persistent collective may block, though. */
static bool only_makes_request(const ucsd_mpi_entry_t *entry)
{
    bool is_collective = entry->shape == UCSD_SHAPE_ROOTED || entry->shape == UCSD_SHAPE_COLLECTIVE;

    return entry->shape > UCSD_SHAPE_FILE && entry->shape < UCSD_SHAPE_ALL_REQUESTS &&
           ucsd_mpi_find_word(entry->call, "REQUESTS") >= 0 &&
           !(is_collective && ucsd_ends_with(ucsd_mpi_call_name(entry->call), "_init"));
}

static ucsd_wait_t *read_wait(const ucsd_mpi_reader_t *reader, const ucsd_mpi_thread_t *thread)
{
    const ucsd_mpi_entry_t *entry = ucsd_mpi_current_entry(thread);
    bool has_polled = thread->polled_in == thread->completed + 1 && ucsd_mpi_is_poll(entry->call);

    if (thread->frame == 0 && !has_polled) {
        return NULL;
    }

    ucsd_wait_t *wait = UCSD_NEW(reader->arena, ucsd_wait_t);
    wait->call = ucsd_mpi_call_name(entry->call);
    wait->is_polling = is_window_sync(entry->call) ? has_polled : ucsd_mpi_is_poll(entry->call);
    wait->until = entry->shape == UCSD_SHAPE_ANY_REQUEST ? UCSD_UNTIL_ANY : UCSD_UNTIL_ALL;
    if (entry->shape >= UCSD_SHAPE_ALL_REQUESTS) {
        add_awaited(reader, wait, thread, entry);
    } else if (wait->is_polling && is_window_sync(entry->call)) {
        /* It watches the window's memory, which any rank may change. */
        add_entry(reader, wait, &(ucsd_mpi_entry_t){.call = entry->call}, 0, true);
    } else {
        add_entry(reader, wait, entry, UINT64_MAX, true);
    }
    if (entry->call == UCSD_MPI_Intercomm_create) {
        add_other_leader(reader, wait, thread);
    }
    add_started(reader, wait, thread, count_awaited(entry));
    if ((thread->nested % 2 != 0 && entry->shape != UCSD_SHAPE_FILE_COLLECTIVE) ||
        only_makes_request(entry)) {
        wait->until = UCSD_UNTIL_UNKNOWN;
    }
    return wait->is_polling && !await_something(wait) ? NULL : wait;
}

ucsd_mpi_thread_view_t *ucsd_mpi_read_thread(const ucsd_mpi_reader_t *reader,
                                             const ucsd_mpi_thread_t *thread)
{
    ucsd_mpi_thread_view_t *view = UCSD_NEW(reader->arena, ucsd_mpi_thread_view_t);

    view->tid = thread->tid;
    view->wait = read_wait(reader, thread);
    if (thread->failed_in != 0 && thread->completed - thread->failed_in < UCSD_MPI_RING - 1) {
        view->error = ucsd_strf(reader->arena, "%.*s", (int)sizeof(thread->error), thread->error);
    }
    for (uint64_t age = UCSD_MIN(thread->completed, UCSD_MPI_RING - 1U); age > 0; age--) {
        const ucsd_mpi_entry_t *entry = &thread->ring[(thread->completed - age) % UCSD_MPI_RING];
        ucsd_wait_t past = {.call = ucsd_mpi_call_name(entry->call)};

        /* The epoch of a one-sided call may be over. */
        if (entry->shape != UCSD_SHAPE_ONE_SIDED && entry->shape != UCSD_SHAPE_EXPOSURE) {
            add_entry(reader, &past, entry, UINT64_MAX, true);
        }
        ucsd_list_add(&view->recent, reader->arena, ucsd_wait_describe(&past, reader->arena));
    }
    return view;
}
