#include "capture/probes/mpi_state.h"

#include "base/text.h"
#include "capture/probes/mpi_history.h"

#include <stdlib.h>

/* What one rank adds to a job's record is bounded. Past either limit it is marked as incomplete. */
#define OPERATIONS_MAX (4 * UCSD_MPI_AWAITED)
#define CHANNELS_MAX   1024

/* Of the communicators, those that were used last get their history, and some more their origin. */
#define HISTORIES_MAX 8
#define ORIGINS_MAX   32

typedef struct {
    ucsd_space_t *space;
    ucsd_arena_t *arena;
    ucsd_mpi_state_t *state;
    ucsd_mpi_view_t *view;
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
        reader->view->progress.gaps |= UCSD_GAP_UNSEEN_RECEIVES;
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
    case UCSD_SHAPE_FILE_COLLECTIVE:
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

        if (request != NULL && request->is_active && request->is_cancelled) {
            add_entry(reader, wait, &(ucsd_mpi_entry_t){.call = request->entry.call}, 0, true);
        } else if (request != NULL && request->is_active) {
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

static bool is_window_sync(unsigned call)
{
    return call == UCSD_MPI_Win_sync || ucsd_starts_with(ucsd_mpi_call_name(call), "MPI_Win_flush");
}

static bool is_poll(unsigned call)
{
    return (call >= UCSD_MPI_Test && call <= UCSD_MPI_Testsome) || call == UCSD_MPI_Iprobe ||
           call == UCSD_MPI_Improbe || call == UCSD_MPI_Win_test || call == UCSD_MPI_Parrived ||
           is_window_sync(call) ||
           ucsd_starts_with(ucsd_mpi_call_name(call), "MPI_Request_get_status");
}

static const ucsd_mpi_entry_t *current_entry(const ucsd_mpi_thread_t *thread)
{
    return &thread->ring[thread->completed % UCSD_MPI_RING];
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

static ucsd_wait_t *read_wait(const reader_t *reader, const ucsd_mpi_thread_t *thread)
{
    const ucsd_mpi_entry_t *entry = current_entry(thread);
    bool has_polled = thread->polled_in == thread->completed + 1 && is_poll(entry->call);

    if (thread->frame == 0 && !has_polled) {
        return NULL;
    }

    ucsd_wait_t *wait = UCSD_NEW(reader->arena, ucsd_wait_t);
    wait->call = ucsd_mpi_call_name(entry->call);
    wait->is_polling = is_window_sync(entry->call) ? has_polled : is_poll(entry->call);
    wait->until = entry->shape == UCSD_SHAPE_ANY_REQUEST ? UCSD_UNTIL_ANY : UCSD_UNTIL_ALL;
    if (entry->shape >= UCSD_SHAPE_ALL_REQUESTS) {
        add_awaited(reader, wait, thread, entry);
    } else {
        add_entry(reader, wait, entry, UINT64_MAX, true);
    }
    add_started(reader, wait, thread, count_awaited(entry));
    if (thread->nested % 2 != 0 && entry->shape != UCSD_SHAPE_FILE_COLLECTIVE) {
        wait->until = UCSD_UNTIL_UNKNOWN;
    }
    return wait->is_polling && !await_something(wait) ? NULL : wait;
}

static ucsd_mpi_thread_view_t *read_thread(const reader_t *reader, const ucsd_mpi_thread_t *thread)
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

        add_entry(reader, &past, entry, UINT64_MAX, true);
        ucsd_list_add(&view->recent, reader->arena, ucsd_wait_describe(&past, reader->arena));
    }
    return view;
}

static void add_channel(const reader_t *reader, ucsd_channel_t channel)
{
    ucsd_progress_t *progress = &reader->view->progress;
    ucsd_channel_t *channels = ucsd_grow(reader->arena, (void *)progress->channels,
                                         progress->channel_count, sizeof(channel));

    channels[progress->channel_count++] = channel;
    progress->channels = channels;
}

/* The layer counts a send when it returns, and the message may be on its way before that. */
static void count_current_send(const reader_t *reader, const ucsd_mpi_thread_t *thread)
{
    const ucsd_mpi_entry_t *entry = current_entry(thread);

    if (thread->nested % 2 != 0 && !ucsd_mpi_is_file_shape(entry->shape)) {
        reader->view->progress.gaps |= UCSD_GAP_LOST_COUNT;
    }
    if (entry->shape != UCSD_SHAPE_SEND && entry->shape != UCSD_SHAPE_EXCHANGE) {
        return;
    }

    const ucsd_mpi_comm_t *comm = find_comm(reader, entry->comm, UINT64_MAX);
    if (comm == NULL) {
        reader->view->progress.gaps |= UCSD_GAP_FORGOTTEN_SENDS;
    } else if (entry->peer != reader->state->proc_null) {
        add_channel(reader, (ucsd_channel_t){.comm = comm->id,
                                             .peer = world_rank(reader, comm, entry->peer),
                                             .tag_class = entry->tag % UCSD_MPI_TAG_CLASSES,
                                             .sent = {1, (uint32_t)entry->tag}});
    }
}

static int by_comm(const void *left, const void *right)
{
    return UCSD_COMPARE(((const ucsd_mpi_channel_t *)left)->comm,
                        ((const ucsd_mpi_channel_t *)right)->comm);
}

/* Returns false if some found no room. */
static bool add_channels(const reader_t *reader, size_t used, bool are_retired)
{
    const ucsd_mpi_state_t *state = reader->state;
    uint64_t cut_comm = 0;

    for (const ucsd_mpi_channel_t *at = state->channels; at < state->channels + used; at++) {
        if (at->comm == cut_comm || (at->key == UCSD_CHANNEL_RETIRED) != are_retired) {
            continue;
        }
        if (reader->view->progress.channel_count < CHANNELS_MAX) {
            add_channel(reader, (ucsd_channel_t){at->comm, at->peer, at->tag_class, at->sent,
                                                 at->received});
        } else if (are_retired) {
            return false;
        } else {
            cut_comm = at->comm;
            add_channel(reader, (ucsd_channel_t){.comm = cut_comm, .peer = UCSD_NO_PEER});
        }
    }
    return true;
}

static void read_messages(const reader_t *reader)
{
    ucsd_mpi_state_t *state = reader->state;
    ucsd_progress_t *progress = &reader->view->progress;
    size_t used = 0;

    for (size_t i = 0; i < UCSD_COUNT(state->channels); i++) {
        if (state->channels[i].comm != 0) {
            state->channels[used++] = state->channels[i];
        }
    }
    qsort(state->channels, used, sizeof(*state->channels), by_comm);
    add_channels(reader, used, false);
    if (!add_channels(reader, used, true) || state->has_forgotten_sends) {
        progress->gaps |= UCSD_GAP_FORGOTTEN_SENDS;
    }
    progress->gaps |= state->has_lost_count ? UCSD_GAP_LOST_COUNT : 0;
    progress->gaps |= state->has_unseen_receives ? UCSD_GAP_UNSEEN_RECEIVES : 0;
    for (size_t i = 0; i < state->thread_count; i++) {
        if (state->threads[i].tid != 0 && state->threads[i].frame != 0) {
            count_current_send(reader, &state->threads[i]);
        }
    }
}

static int last_used_first(const void *left, const void *right)
{
    const ucsd_mpi_comm_t *a = left;
    const ucsd_mpi_comm_t *b = right;

    return UCSD_COMPARE(b->used_at, a->used_at) ?: UCSD_COMPARE(a->serial, b->serial);
}

static void read_comms(const reader_t *reader)
{
    const ucsd_mpi_state_t *state = reader->state;
    ucsd_list_t shared = {0};

    for (const ucsd_mpi_comm_t *comm = state->comms; comm < state->comms + UCSD_COUNT(state->comms);
         comm++) {
        if (comm->handle != 0 && comm->size > 1) {
            ucsd_list_add(&shared, reader->arena, comm);
        }
        if (comm->handle != 0 && comm->has_uncounted_sends) {
            add_channel(reader, (ucsd_channel_t){.comm = comm->id, .peer = UCSD_NO_PEER});
        }
    }
    ucsd_list_sort(&shared, last_used_first);
    UCSD_FOR_EACH (const ucsd_mpi_comm_t, comm, &shared) {
        ucsd_membership_t *membership = UCSD_NEW(reader->arena, ucsd_membership_t);

        *membership = (ucsd_membership_t){
            .comm = comm->id,
            .collectives = comm->collectives,
            .latest = comm->latest,
            .size = comm->size,
            .name = ucsd_strf(reader->arena, "%.*s", (int)sizeof(comm->name), comm->name)};
        if (comm_index < ORIGINS_MAX) {
            ucsd_mpi_history_read(reader->space, state, comm, comm_index < HISTORIES_MAX,
                                  reader->arena, membership);
        }
        ucsd_list_add(&reader->view->memberships, reader->arena, membership);
    }
}

static void translate(const reader_t *reader)
{
    const ucsd_mpi_state_t *state = reader->state;
    ucsd_mpi_view_t *view = reader->view;
    const ucsd_mpi_comm_t *world = find_comm(reader, state->world, UINT64_MAX);

    view->world_size = world != NULL ? world->size : 0;
    view->has_concurrent_threads = state->has_concurrent_threads;
    for (const ucsd_mpi_thread_t *thread = state->threads;
         thread < state->threads + state->thread_count; thread++) {
        /* Entering counts too: a call that one sample alone finds may be about to return. */
        bool has_entered = thread->frame != 0 && !is_poll(current_entry(thread)->call);

        view->progress.completed += 2 * (thread->completed + thread->nested) + has_entered;
        view->progress.polls += thread->polls;
        if (thread->tid != 0) {
            ucsd_list_add(&view->threads, reader->arena, read_thread(reader, thread));
        }
    }
    read_messages(reader);
    read_comms(reader);
}

/*
 * The threads come last, so that one that has moved while the tables were read is seen to have.
 * Most of their places are never used, and reading those would only make their pages.
 */
static bool copy_state(const reader_t *reader, uint64_t address)
{
    ucsd_mpi_state_t *state = reader->state;
    size_t tables = offsetof(ucsd_mpi_state_t, comms);
    size_t threads = offsetof(ucsd_mpi_state_t, threads);

    if (!ucsd_space_get(reader->space, address, state, threads) || state->size == 0) {
        return false;
    }
    if (state->version != UCSD_PROTOCOL_VERSION || state->size != sizeof(*state)) {
        reader->view->refusal = ucsd_strf(
            reader->arena,
            "its MPI calls are not shown, since its MPI layer is of another build of ucs-debug "
            "(protocol %u, and this command has %u); use the command that was installed with it",
            state->version ?: 1, UCSD_PROTOCOL_VERSION);
        return false;
    }
    return state->thread_count <= UCSD_MPI_THREADS &&
           ucsd_space_get(reader->space, address + tables, state->comms, sizeof(*state) - tables) &&
           ucsd_space_get(reader->space, address + threads, state->threads,
                          state->thread_count * sizeof(*state->threads));
}

ucsd_mpi_view_t *ucsd_mpi_view_read(ucsd_space_t *space, const ucsd_vector_t *mappings,
                                    ucsd_arena_t *arena)
{
    for (size_t i = 0; i < mappings->count; i++) {
        const ucsd_kept_mapping_t *mapping = ucsd_vector_at(mappings, i);

        if (strcmp(mapping->path, "/memfd:" UCSD_MPI_STATE_NAME) == 0) {
            reader_t reader = {
                space, arena,
                ucsd_checked(aligned_alloc(_Alignof(ucsd_mpi_state_t), sizeof(ucsd_mpi_state_t))),
                UCSD_NEW(arena, ucsd_mpi_view_t)};
            bool is_copied = copy_state(&reader, mapping->range.end);

            if (is_copied) {
                translate(&reader);
            }
            free(reader.state);
            return is_copied || reader.view->refusal != NULL ? reader.view : NULL;
        }
    }
    return NULL;
}
