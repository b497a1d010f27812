#include "capture/probes/mpi_state.h"

#include "base/text.h"
#include "capture/probes/mpi_history.h"
#include "capture/probes/mpi_payloads.h"
#include "capture/probes/mpi_threads.h"
#include "util/rank_set.h"

#include <stdlib.h>

/* What one rank adds to a job's record is bounded. Past this it is marked as incomplete. */
#define CHANNELS_MAX 1024

/* Of the communicators, those that were used last get their history, and some more their origin. */
#define HISTORIES_MAX 8
#define ORIGINS_MAX   32

static void add_channel(const ucsd_mpi_reader_t *reader, ucsd_channel_t channel)
{
    ucsd_progress_t *progress = &reader->view->progress;
    ucsd_channel_t *channels = ucsd_grow(reader->arena, (void *)progress->channels,
                                         progress->channel_count, sizeof(channel));

    channels[progress->channel_count++] = channel;
    progress->channels = channels;
}

/* The layer counts a send when it returns, and the message may be on its way before that. */
static void count_current_send(const ucsd_mpi_reader_t *reader, const ucsd_mpi_thread_t *thread)
{
    const ucsd_mpi_entry_t *entry = ucsd_mpi_current_entry(thread);

    if (thread->nested % 2 != 0 && !ucsd_mpi_is_file_shape(entry->shape)) {
        reader->view->progress.gaps |= UCSD_GAP_LOST_COUNT;
    }
    if (entry->shape != UCSD_SHAPE_SEND && entry->shape != UCSD_SHAPE_EXCHANGE) {
        return;
    }

    const ucsd_mpi_comm_t *comm = ucsd_mpi_read_comm(reader, entry->comm, UINT64_MAX);
    if (comm == NULL) {
        reader->view->progress.gaps |= UCSD_GAP_FORGOTTEN_SENDS;
    } else if (entry->peer != reader->state->proc_null) {
        add_channel(reader,
                    (ucsd_channel_t){.comm = comm->id,
                                     .peer = ucsd_mpi_world_rank(reader, comm, entry->peer),
                                     .tag_class = ucsd_mpi_tag_class(UCSD_NOTICE_NONE, entry->tag),
                                     .sent = {1, (uint32_t)entry->tag}});
    }
}

/* Ranks that talk alike to their neighbours then have channels that differ only by a shift. */
static int by_comm_and_peer(const void *left, const void *right)
{
    const ucsd_mpi_channel_t *a = left;
    const ucsd_mpi_channel_t *b = right;

    return UCSD_COMPARE(a->comm, b->comm) ?: UCSD_COMPARE(a->peer, b->peer) ?: UCSD_COMPARE(a->tag_class, b->tag_class);
}

/* Returns false if some found no room. */
static bool add_channels(const ucsd_mpi_reader_t *reader, size_t used, bool are_retired)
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

static void read_messages(const ucsd_mpi_reader_t *reader)
{
    ucsd_mpi_state_t *state = reader->state;
    ucsd_progress_t *progress = &reader->view->progress;
    size_t used = 0;

    for (size_t i = 0; i < UCSD_COUNT(state->channels); i++) {
        if (state->channels[i].comm != 0) {
            state->channels[used++] = state->channels[i];
        }
    }
    qsort(state->channels, used, sizeof(*state->channels), by_comm_and_peer);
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

/* The world ranks that it has locked in this way, as in ucsd_membership_t. */
static const char *list_locks(const ucsd_mpi_reader_t *reader, const ucsd_mpi_comm_t *comm,
                              const ucsd_mpi_window_t *window, bool are_exclusive)
{
    ucsd_rank_set_t targets = {0};

    for (const ucsd_mpi_lock_t *lock = window->locks; lock < window->locks + UCSD_MPI_LOCKS;
         lock++) {
        int target = lock->is_held && lock->is_exclusive == are_exclusive
                         ? ucsd_mpi_world_rank(reader, comm, lock->target)
                         : UCSD_NO_PEER;

        if (target == UCSD_WILDCARD) {
            return UCSD_ALL_LOCKED;
        }
        if (target >= 0 && target < UCSD_RANKS_MAX) {
            ucsd_rank_set_add(&targets, reader->arena, target);
        }
    }
    return targets.count > 0 ? ucsd_rank_set_text(&targets, reader->arena) : NULL;
}

static void read_comms(const ucsd_mpi_reader_t *reader)
{
    const ucsd_mpi_state_t *state = reader->state;
    ucsd_list_t shared = {0};

    for (const ucsd_mpi_comm_t *comm = state->comms; comm < state->comms + UCSD_COUNT(state->comms);
         comm++) {
        if (comm->handle != 0 && ucsd_mpi_count_members(comm) > 1) {
            ucsd_list_add(&shared, reader->arena, comm);
        }
        if (comm->handle != 0 && comm->has_uncounted_sends) {
            add_channel(reader, (ucsd_channel_t){.comm = comm->id, .peer = UCSD_NO_PEER});
        }
    }
    ucsd_list_sort(&shared, last_used_first);
    UCSD_FOR_EACH (const ucsd_mpi_comm_t, comm, &shared) {
        ucsd_membership_t *membership = UCSD_NEW(reader->arena, ucsd_membership_t);
        ucsd_mpi_window_t window;

        *membership = (ucsd_membership_t){
            .comm = comm->id,
            .collectives = comm->collectives,
            .latest = comm->latest,
            .size = ucsd_mpi_count_members(comm),
            .name = ucsd_strf(reader->arena, "%.*s", (int)sizeof(comm->name), comm->name)};
        if (ucsd_mpi_read_window(reader, comm, &window)) {
            membership->exclusive_locks = list_locks(reader, comm, &window, true);
            membership->shared_locks = list_locks(reader, comm, &window, false);
        }
        if (comm_index < ORIGINS_MAX) {
            ucsd_mpi_history_read(reader->space, state, comm, comm_index < HISTORIES_MAX,
                                  reader->arena, membership);
        }
        ucsd_list_add(&reader->view->memberships, reader->arena, membership);
    }
}

static void translate(const ucsd_mpi_reader_t *reader)
{
    const ucsd_mpi_state_t *state = reader->state;
    ucsd_mpi_view_t *view = reader->view;
    const ucsd_mpi_comm_t *world = ucsd_mpi_read_comm(reader, state->world, UINT64_MAX);

    view->world_size = world != NULL ? world->size : 0;
    view->clues_address = state->clues;
    view->has_concurrent_threads = state->has_concurrent_threads;
    for (const ucsd_mpi_thread_t *thread = state->threads;
         thread < state->threads + state->thread_count; thread++) {
        /* Entering counts too: a call that one sample alone finds may be about to return. */
        bool has_entered =
            thread->frame != 0 && !ucsd_mpi_is_poll(ucsd_mpi_current_entry(thread)->call);

        view->progress.completed += 2 * (thread->completed + thread->nested) + has_entered;
        view->progress.polls += thread->polls;
        if (thread->tid != 0) {
            ucsd_list_add(&view->threads, reader->arena, ucsd_mpi_read_thread(reader, thread));
        }
    }
    read_messages(reader);
    read_comms(reader);
}

/*
 * The threads come last, so that one that has moved while the tables were read is seen to have.
 * Most of their places are never used, and reading those would only make their pages.
 */
static bool copy_state(const ucsd_mpi_reader_t *reader, uint64_t address)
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

static void release_reader(ucsd_mpi_reader_t *reader)
{
    free(reader->state);
}

/* Returns whether it has copied a state. */
static bool open_reader(ucsd_mpi_reader_t *reader, const ucsd_vector_t *mappings)
{
    reader->view = UCSD_NEW(reader->arena, ucsd_mpi_view_t);
    for (size_t i = 0; i < mappings->count; i++) {
        const ucsd_kept_mapping_t *mapping = ucsd_vector_at(mappings, i);

        if (strcmp(mapping->path, "/memfd:" UCSD_MPI_STATE_NAME) == 0) {
            reader->state =
                ucsd_checked(aligned_alloc(_Alignof(ucsd_mpi_state_t), sizeof(ucsd_mpi_state_t)));
            return copy_state(reader, mapping->range.end);
        }
    }
    return false;
}

ucsd_mpi_view_t *ucsd_mpi_view_read(ucsd_space_t *space, const ucsd_vector_t *mappings,
                                    ucsd_arena_t *arena)
{
    UCSD_AUTO(release_reader) ucsd_mpi_reader_t reader = {.space = space, .arena = arena};

    if (!open_reader(&reader, mappings)) {
        return reader.view->refusal != NULL ? reader.view : NULL;
    }
    translate(&reader);
    return reader.view;
}

void ucsd_mpi_read_payloads(ucsd_space_t *space, const ucsd_vector_t *mappings,
                            ucsd_payload_query_t query, ucsd_arena_t *arena, ucsd_list_t *payloads)
{
    UCSD_AUTO(release_reader) ucsd_mpi_reader_t reader = {.space = space, .arena = arena};

    if (open_reader(&reader, mappings)) {
        ucsd_mpi_add_payloads(&reader, query, payloads);
    }
}
