#include "capture/probes/mpi_state.h"

#include "base/text.h"

#include <stdlib.h>

/* With more started requests than this, some could be the ones that let a peer go on. */
#define OPERATIONS_MAX (2 * UCSD_MPI_AWAITED)

typedef struct {
    ucsd_space_t *space;
    ucsd_arena_t *arena;
    ucsd_mpi_state_t *state;
} reader_t;

static const ucsd_mpi_comm_t *find_comm(const reader_t *reader, uint64_t handle, uint64_t serial)
{
    const ucsd_mpi_comm_t *comm = &reader->state->comms[ucsd_mpi_home(handle, UCSD_MPI_COMMS)];

    for (int i = 0; i < UCSD_MPI_PROBES && handle != 0; i++, comm++) {
        if (comm->handle == handle) {
            return comm->serial <= serial ? comm : NULL;
        }
    }
    return NULL;
}

static const ucsd_mpi_request_t *find_request(const reader_t *reader, uint64_t handle)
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

static int world_rank(const reader_t *reader, const ucsd_mpi_comm_t *comm, int rank)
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

static void add_operation(const reader_t *reader, ucsd_wait_t *wait, ucsd_operation_t operation)
{
    if (wait->count == OPERATIONS_MAX) {
        wait->until = UCSD_UNTIL_UNKNOWN;
        return;
    }
    wait->operations = ucsd_grow(reader->arena, wait->operations, wait->count, sizeof(operation));
    wait->operations[wait->count++] = operation;
}

static void add_message(const reader_t *reader, ucsd_wait_t *wait, const ucsd_mpi_comm_t *comm,
                        ucsd_operation_t operation, int peer, int tag)
{
    if (peer != reader->state->proc_null) {
        operation.peer = world_rank(reader, comm, peer);
        operation.tag = tag >= 0 && tag != reader->state->any_tag ? tag : UCSD_WILDCARD;
        operation.own_rank =
            comm != NULL && operation.kind == UCSD_OPERATION_RECEIVE ? comm->rank : 0;
        add_operation(reader, wait, operation);
    }
}

static void add_entry(const reader_t *reader, ucsd_wait_t *wait, const ucsd_mpi_entry_t *entry,
                      uint64_t comm_serial, bool is_awaited)
{
    bool has_comm = entry->shape >= UCSD_SHAPE_SEND && entry->shape <= UCSD_SHAPE_FINALIZE;
    const ucsd_mpi_comm_t *comm = has_comm ? find_comm(reader, entry->comm, comm_serial) : NULL;
    ucsd_operation_t operation = {
        .call = ucsd_mpi_call_name(entry->call), .peer = UCSD_NO_PEER, .is_awaited = is_awaited};

    if (comm != NULL) {
        operation.comm = comm->id;
        operation.comm_name = ucsd_strf(reader->arena, "%.*s", (int)sizeof(comm->name), comm->name);
    }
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
        operation.peer = world_rank(reader, comm, entry->peer);
        __attribute__((fallthrough));
    case UCSD_SHAPE_MEETING:
    case UCSD_SHAPE_COLLECTIVE:
        operation.kind =
            entry->shape == UCSD_SHAPE_MEETING ? UCSD_OPERATION_MEETING : UCSD_OPERATION_COLLECTIVE;
        operation.number = entry->number;
        break;
    case UCSD_SHAPE_FINALIZE:
        operation.kind = UCSD_OPERATION_FINALIZE;
        break;
    default:
        break;
    }
    add_operation(reader, wait, operation);
}

static size_t count_awaited(const ucsd_mpi_entry_t *entry)
{
    return entry->shape >= UCSD_SHAPE_ALL_REQUESTS ? UCSD_MIN(entry->number, UCSD_MPI_AWAITED) : 0;
}

static void add_awaited(const reader_t *reader, ucsd_wait_t *wait, const ucsd_mpi_thread_t *thread,
                        const ucsd_mpi_entry_t *entry)
{
    for (size_t i = 0; i < count_awaited(entry); i++) {
        const ucsd_mpi_request_t *request = find_request(reader, thread->awaited[i]);

        if (request != NULL && request->is_active) {
            add_entry(reader, wait, &request->entry, request->comm_serial, true);
        } else if (request == NULL && thread->awaited[i] != reader->state->request_null) {
            add_entry(reader, wait, &(ucsd_mpi_entry_t){0}, 0, true);
        }
    }
    if (entry->number > UCSD_MPI_AWAITED) {
        add_entry(reader, wait, &(ucsd_mpi_entry_t){0}, 0, true);
    }
}

static void add_started(const reader_t *reader, ucsd_wait_t *wait, const ucsd_mpi_thread_t *thread,
                        size_t awaited_count)
{
    for (size_t place = 0; place < UCSD_COUNT(reader->state->requests); place++) {
        const ucsd_mpi_request_t *request = &reader->state->requests[place];
        bool is_news = request->handle != 0 && request->is_active;

        for (size_t i = 0; i < awaited_count && is_news; i++) {
            is_news = thread->awaited[i] != request->handle;
        }
        if (is_news) {
            add_entry(reader, wait, &request->entry, request->comm_serial, false);
        }
    }
}

static ucsd_wait_t *read_wait(const reader_t *reader, const ucsd_mpi_thread_t *thread)
{
    const ucsd_mpi_entry_t *entry = &thread->ring[thread->completed % UCSD_MPI_RING];
    bool is_polling = thread->polled_in == thread->completed + 1;

    if (thread->frame == 0 && !is_polling) {
        return NULL;
    }

    ucsd_wait_t *wait = UCSD_NEW(reader->arena, ucsd_wait_t);
    wait->call = ucsd_mpi_call_name(entry->call);
    wait->is_polling = is_polling && (ucsd_starts_with(wait->call, "MPI_Test") ||
                                      ucsd_starts_with(wait->call, "MPI_I"));
    wait->until = entry->shape == UCSD_SHAPE_ANY_REQUEST ? UCSD_UNTIL_ANY : UCSD_UNTIL_ALL;
    if (entry->shape >= UCSD_SHAPE_ALL_REQUESTS) {
        add_awaited(reader, wait, thread, entry);
    } else {
        add_entry(reader, wait, entry, UINT64_MAX, true);
    }
    add_started(reader, wait, thread, count_awaited(entry));
    if (thread->nested % 2 != 0) {
        wait->until = UCSD_UNTIL_UNKNOWN;
    }
    return wait;
}

static ucsd_mpi_thread_view_t *read_thread(const reader_t *reader, const ucsd_mpi_thread_t *thread)
{
    ucsd_mpi_thread_view_t *view = UCSD_NEW(reader->arena, ucsd_mpi_thread_view_t);

    view->tid = thread->tid;
    view->wait = read_wait(reader, thread);
    for (uint64_t age = UCSD_MIN(thread->completed, UCSD_MPI_RING - 1U); age > 0; age--) {
        const ucsd_mpi_entry_t *entry = &thread->ring[(thread->completed - age) % UCSD_MPI_RING];
        ucsd_wait_t past = {.call = ucsd_mpi_call_name(entry->call)};

        add_entry(reader, &past, entry, UINT64_MAX, true);
        ucsd_list_add(&view->recent, reader->arena, ucsd_wait_describe(&past, reader->arena));
    }
    return view;
}

/* A send that has not returned may have been delivered all the same. */
static void note_current_send(ucsd_mpi_state_t *state, const ucsd_mpi_thread_t *thread)
{
    const ucsd_mpi_entry_t *entry = &thread->ring[thread->completed % UCSD_MPI_RING];

    if (thread->frame != 0 &&
        (entry->shape == UCSD_SHAPE_SEND || entry->shape == UCSD_SHAPE_EXCHANGE)) {
        state->sent[ucsd_mpi_sent_index(entry->peer, entry->tag)] = 1;
    }
}

static ucsd_mpi_view_t *translate(const reader_t *reader)
{
    const ucsd_mpi_state_t *state = reader->state;
    ucsd_mpi_view_t *view = UCSD_NEW(reader->arena, ucsd_mpi_view_t);
    const ucsd_mpi_comm_t *world = find_comm(reader, state->world, UINT64_MAX);

    view->world_size = world != NULL ? world->size : 0;
    view->has_concurrent_threads = state->has_concurrent_threads;
    for (size_t i = 0; i < state->thread_count; i++) {
        view->progress.completed += state->threads[i].completed + state->threads[i].nested;
        note_current_send(reader->state, &state->threads[i]);
        view->progress.polls += state->threads[i].polls;
        if (state->threads[i].tid != 0) {
            ucsd_list_add(&view->threads, reader->arena, read_thread(reader, &state->threads[i]));
        }
    }
    for (size_t i = 0; i < UCSD_MPI_SENT; i++) {
        view->progress.sent[i / 64] |=
            state->sent[i] || state->has_lost_count ? UCSD_BIT(i % 64) : 0;
    }
    for (const ucsd_mpi_comm_t *comm = state->comms; comm < state->comms + UCSD_COUNT(state->comms);
         comm++) {
        if (comm->handle != 0 && comm->size > 1) {
            ucsd_membership_t *membership = UCSD_NEW(reader->arena, ucsd_membership_t);

            *membership =
                (ucsd_membership_t){comm->id, comm->collectives, comm->latest, comm->size};
            ucsd_list_add(&view->memberships, reader->arena, membership);
        }
    }
    return view;
}

/* Most of the threads' places are never used, and reading them would only make their pages. */
static bool copy_state(const reader_t *reader, uint64_t address)
{
    ucsd_mpi_state_t *state = reader->state;
    size_t tables = offsetof(ucsd_mpi_state_t, comms);
    size_t threads = offsetof(ucsd_mpi_state_t, threads);

    return ucsd_space_get(reader->space, address, state, threads) &&
           state->size == sizeof(*state) && state->thread_count <= UCSD_MPI_THREADS &&
           ucsd_space_get(reader->space, address + threads, state->threads,
                          state->thread_count * sizeof(*state->threads)) &&
           ucsd_space_get(reader->space, address + tables, state->comms, sizeof(*state) - tables);
}

ucsd_mpi_view_t *ucsd_mpi_view_read(ucsd_space_t *space, const ucsd_vector_t *mappings,
                                    ucsd_arena_t *arena)
{
    for (size_t i = 0; i < mappings->count; i++) {
        const ucsd_kept_mapping_t *mapping = ucsd_vector_at(mappings, i);

        if (strcmp(mapping->path, "/memfd:" UCSD_MPI_STATE_NAME) == 0) {
            reader_t reader = {
                space, arena,
                ucsd_checked(aligned_alloc(_Alignof(ucsd_mpi_state_t), sizeof(ucsd_mpi_state_t)))};
            ucsd_mpi_view_t *view =
                copy_state(&reader, mapping->range.end) ? translate(&reader) : NULL;

            free(reader.state);
            return view;
        }
    }
    return NULL;
}
