#include "capture/probes/mpi_payloads.h"

#include "base/text.h"
#include "protocol/mpi_words.h"

typedef struct {
    const ucsd_mpi_reader_t *reader;
    ucsd_payload_query_t query;
    ucsd_list_t *payloads;
} search_t;

static void add(const search_t *search, ucsd_payload_t payload, ucsd_mpi_contents_t contents)
{
    const ucsd_mpi_reader_t *reader = search->reader;
    const ucsd_mpi_constant_t *constant = ucsd_mpi_find_constant(reader->state, contents.type);
    const ucsd_mpi_type_t *derived =
        &reader->state->types[ucsd_mpi_home(contents.type, UCSD_MPI_TYPES)];

    payload.count = contents.count;
    if (constant != NULL) {
        payload.type =
            ucsd_strf(reader->arena, "%.*s", (int)sizeof(constant->name), constant->name);
        payload.type_size = constant->size;
    } else if (derived->handle == contents.type && derived->is_first) {
        payload.type_size = derived->size;
    }
    ucsd_list_add(search->payloads, reader->arena,
                  ucsd_checked(ucsd_arena_copy(reader->arena, &payload, sizeof(payload))));
}

/* ---- Messages ---- */

static ucsd_mpi_contents_t contents_of(const ucsd_mpi_state_t *state, const ucsd_mpi_entry_t *entry)
{
    bool is_known = entry->count != INT32_MAX && ucsd_mpi_find_word(entry->call, "COUNT") >= 0;
    uint64_t type =
        state->type_handle_size == sizeof(int32_t) ? (uint64_t)(int32_t)entry->type : entry->type;

    return (ucsd_mpi_contents_t){entry->count, is_known ? type : 0};
}

static const ucsd_mpi_channel_t *channel_of(const ucsd_mpi_state_t *state, uint64_t comm, int peer,
                                            int tag)
{
    static const ucsd_mpi_channel_t unused;

    for (const ucsd_mpi_channel_t *at = state->channels;
         at < state->channels + UCSD_COUNT(state->channels); at++) {
        if (at->comm == comm && at->peer == peer &&
            at->tag_class == ucsd_mpi_tag_class(UCSD_NOTICE_NONE, tag)) {
            return at;
        }
    }
    return &unused;
}

/* @a counted is how many of the sends that its channel has counted are this one or later ones. */
static void add_send(const search_t *search, const ucsd_mpi_entry_t *entry,
                     ucsd_mpi_contents_t contents, uint32_t counted)
{
    const ucsd_mpi_reader_t *reader = search->reader;
    const ucsd_mpi_comm_t *comm = ucsd_mpi_read_comm(reader, entry->comm, UINT64_MAX);
    int receiver = search->query.receiver;

    if (comm != NULL && ucsd_mpi_world_rank(reader, comm, entry->peer) == receiver) {
        uint32_t sent = channel_of(reader->state, comm->id, receiver, entry->tag)->sent.count;

        add(search,
            (ucsd_payload_t){.comm = comm->id,
                             .sender = reader->state->world_rank,
                             .tag = entry->tag,
                             .earlier = sent - counted},
            contents);
    }
}

static bool is_send(const ucsd_mpi_entry_t *entry)
{
    return (entry->shape == UCSD_SHAPE_SEND || entry->shape == UCSD_SHAPE_EXCHANGE) &&
           !ucsd_ends_with(ucsd_mpi_call_name(entry->call), "_init");
}

static bool shares_channel(const ucsd_mpi_entry_t *a, const ucsd_mpi_entry_t *b)
{
    return a->comm == b->comm && a->peer == b->peer &&
           ucsd_mpi_tag_class(UCSD_NOTICE_NONE, a->tag) ==
               ucsd_mpi_tag_class(UCSD_NOTICE_NONE, b->tag);
}

/* A send is counted when it returns, so the current one is not. */
static void add_latest_sends(const search_t *search, const ucsd_mpi_thread_t *thread)
{
    for (uint64_t age = thread->frame != 0 ? 0 : 1; age < UCSD_MPI_RING && age <= thread->completed;
         age++) {
        size_t place = (thread->completed - age) % UCSD_MPI_RING;
        const ucsd_mpi_entry_t *entry = &thread->ring[place];
        uint32_t counted = 0;

        for (uint64_t later = 1; later <= age; later++) {
            const ucsd_mpi_entry_t *other =
                &thread->ring[(thread->completed - later) % UCSD_MPI_RING];

            counted += is_send(other) && shares_channel(other, entry);
        }
        if (is_send(entry) && entry->shape == UCSD_SHAPE_SEND) {
            add_send(search, entry, contents_of(search->reader->state, entry), counted);
        } else if (ucsd_mpi_keeps_exchange(entry->call)) {
            add_send(search, entry, thread->exchanges[place].sent, counted);
        }
    }
}

static void add_receive(const search_t *search, uint64_t handle, int source, int tag,
                        ucsd_mpi_contents_t room)
{
    const ucsd_mpi_reader_t *reader = search->reader;
    const ucsd_mpi_comm_t *comm = ucsd_mpi_read_comm(reader, handle, UINT64_MAX);
    int sender = ucsd_mpi_world_rank(reader, comm, source);

    if (comm != NULL && sender != UCSD_NO_PEER) {
        ucsd_payload_t payload = {.is_room = true,
                                  .comm = comm->id,
                                  .sender = sender,
                                  .tag = tag >= 0 ? tag : UCSD_WILDCARD};

        payload.earlier = channel_of(reader->state, comm->id, sender, tag)->received.count;
        add(search, payload, room);
    }
}

/* That of the current call; or, in a program that asks for its errors, of the one that failed. */
static void add_own_receive(const search_t *search, const ucsd_mpi_thread_t *thread)
{
    bool has_failed =
        thread->failed_in != 0 && thread->completed - thread->failed_in < UCSD_MPI_RING - 1;
    size_t place = (has_failed ? thread->failed_in - 1 : thread->completed) % UCSD_MPI_RING;
    const ucsd_mpi_entry_t *entry = &thread->ring[place];

    if (!has_failed && thread->frame == 0) {
        return;
    }
    if (entry->shape == UCSD_SHAPE_RECEIVE) {
        add_receive(search, entry->comm, entry->peer, entry->tag,
                    contents_of(search->reader->state, entry));
    } else if (ucsd_mpi_keeps_exchange(entry->call)) {
        add_receive(search, entry->comm, entry->source, entry->source_tag,
                    thread->exchanges[place].room);
    }
}

static void add_messages(const search_t *search)
{
    const ucsd_mpi_state_t *state = search->reader->state;
    bool is_receiver = state->world_rank == search->query.receiver;

    for (const ucsd_mpi_thread_t *thread = state->threads;
         thread < state->threads + state->thread_count; thread++) {
        add_latest_sends(search, thread);
        if (is_receiver) {
            add_own_receive(search, thread);
        }
    }
    for (const ucsd_mpi_request_t *request = state->requests;
         request < state->requests + UCSD_COUNT(state->requests); request++) {
        const ucsd_mpi_entry_t *entry = &request->entry;

        if (request->handle == 0 ||
            ucsd_mpi_read_comm(search->reader, entry->comm, request->comm_serial) == NULL) {
            continue;
        }
        if (entry->shape == UCSD_SHAPE_SEND && (request->is_active || request->is_persistent)) {
            add_send(search, entry, contents_of(state, entry), 1);
        } else if (entry->shape == UCSD_SHAPE_RECEIVE && request->is_active && is_receiver) {
            add_receive(search, entry->comm, entry->peer, entry->tag, contents_of(state, entry));
        }
    }
}

/* ---- Collectives ---- */

typedef enum {
    ALL_TO_ALL,
    ALL_TO_ROOT,
    ROOT_TO_ALL
} flow_t;

/* The words for the counts of the two sides. Their types are TYPE and TYPE2. */
typedef struct {
    unsigned call;
    flow_t flow;
    const char *sent, *room;
} sharing_t;

static const sharing_t sharings[] = {{UCSD_MPI_Gather, ALL_TO_ROOT, "COUNT", "COUNT2"},
                                     {UCSD_MPI_Gatherv, ALL_TO_ROOT, "COUNT", "COUNTS"},
                                     {UCSD_MPI_Scatter, ROOT_TO_ALL, "COUNT", "COUNT2"},
                                     {UCSD_MPI_Scatterv, ROOT_TO_ALL, "COUNTS", "COUNT"},
                                     {UCSD_MPI_Allgather, ALL_TO_ALL, "COUNT", "COUNT2"},
                                     {UCSD_MPI_Allgatherv, ALL_TO_ALL, "COUNT", "COUNTS"},
                                     {UCSD_MPI_Alltoall, ALL_TO_ALL, "COUNT", "COUNT2"},
                                     {UCSD_MPI_Alltoallv, ALL_TO_ALL, "COUNTS", "COUNTS2"}};

typedef struct {
    const search_t *search;
    const ucsd_mpi_comm_t *comm;
    ucsd_mpi_past_call_t past;
    bool is_inside;       /* so its arrays are as it passed them */
    uint64_t kept_counts; /* else the address of a copy of those that it sent by, or 0 */
} collective_t;

static uint64_t argument(const collective_t *collective, const char *word)
{
    return collective->past.arguments[ucsd_mpi_find_word(collective->past.call, word)];
}

/* A count for each member, or NULL if the program may have changed them since. */
static const int64_t *read_counts(const collective_t *collective, const char *word)
{
    const ucsd_mpi_reader_t *reader = collective->search->reader;
    size_t count = (size_t)collective->comm->size;
    bool is_large = collective->past.count_size == sizeof(int64_t);
    size_t size = count * (is_large ? sizeof(int64_t) : sizeof(int32_t));
    int64_t *counts = UCSD_NEW_ARRAY(reader->arena, int64_t, count);
    void *given = UCSD_NEW_ARRAY(reader->arena, int64_t, count);
    bool is_array = ucsd_starts_with(word, "COUNTS");
    uint64_t address = collective->is_inside ? argument(collective, word) : collective->kept_counts;

    if (is_array && (address == 0 || !ucsd_space_get(reader->space, address, given, size))) {
        return NULL;
    }
    for (size_t i = 0; i < count; i++) {
        counts[i] = !is_array  ? (int64_t)argument(collective, word)
                    : is_large ? ((const int64_t *)given)[i]
                               : ((const int32_t *)given)[i];
    }
    return counts;
}

/* Its rank on the communicator, or -1. */
static int find_member(const collective_t *collective, int world_rank)
{
    for (int rank = 0; rank < collective->comm->size; rank++) {
        if (ucsd_mpi_world_rank(collective->search->reader, collective->comm, rank) == world_rank) {
            return rank;
        }
    }
    return -1;
}

static void add_share(const collective_t *collective, const sharing_t *sharing, int own,
                      int receiver)
{
    const ucsd_mpi_state_t *state = collective->search->reader->state;
    bool is_in_place = argument(collective, "IN") == state->in_place;
    int root = collective->past.root;

    if ((sharing->flow == ALL_TO_ROOT && receiver != root) ||
        (sharing->flow == ROOT_TO_ALL && own != root) || (is_in_place && own == receiver)) {
        return;
    }

    /* In place, a rank sends by the counts that it receives by; in a gather, by its own. */
    const int64_t *counts = read_counts(collective, is_in_place ? sharing->room : sharing->sent);
    if (counts != NULL) {
        add(collective->search,
            (ucsd_payload_t){.comm = collective->comm->id, .sender = state->world_rank},
            (ucsd_mpi_contents_t){counts[sharing->call == UCSD_MPI_Allgatherv ? own : receiver],
                                  argument(collective, is_in_place ? "TYPE2" : "TYPE")});
    }
}

static void add_rooms(const collective_t *collective, const sharing_t *sharing, int own)
{
    const ucsd_mpi_reader_t *reader = collective->search->reader;

    if (!collective->is_inside || (sharing->flow == ALL_TO_ROOT && own != collective->past.root) ||
        argument(collective, "OUT") == reader->state->in_place) {
        return;
    }

    const int64_t *counts = read_counts(collective, sharing->room);
    for (int rank = 0; counts != NULL && rank < collective->comm->size; rank++) {
        add(collective->search,
            (ucsd_payload_t){.is_room = true,
                             .comm = collective->comm->id,
                             .sender = ucsd_mpi_world_rank(reader, collective->comm, rank)},
            (ucsd_mpi_contents_t){counts[rank], argument(collective, "TYPE2")});
    }
}

static bool is_inside(const ucsd_mpi_state_t *state, const ucsd_mpi_comm_t *comm,
                      const ucsd_mpi_past_call_t *past)
{
    for (const ucsd_mpi_thread_t *thread = state->threads;
         thread < state->threads + state->thread_count; thread++) {
        const ucsd_mpi_entry_t *entry = ucsd_mpi_current_entry(thread);

        if (thread->frame != 0 && entry->call == past->call && entry->comm == comm->handle &&
            entry->number == past->number) {
            return true;
        }
    }
    return false;
}

static void add_collective(const search_t *search, const ucsd_mpi_comm_t *comm)
{
    const ucsd_mpi_state_t *state = search->reader->state;
    collective_t collective = {.search = search, .comm = comm};
    uint64_t number = search->query.number;
    int own = find_member(&collective, state->world_rank);
    int receiver = find_member(&collective, search->query.receiver);
    ucsd_mpi_history_t history;

    if (own < 0 || receiver < 0 ||
        !ucsd_space_get(search->reader->space, comm->history, &history, sizeof(history)) ||
        history.latest[number % UCSD_MPI_HISTORY].number != number) {
        return;
    }
    collective.past = history.latest[number % UCSD_MPI_HISTORY];
    collective.is_inside = is_inside(state, comm, &collective.past);
    collective.kept_counts = history.counts_number == number ? history.counts : 0;
    for (const sharing_t *sharing = sharings; sharing < sharings + UCSD_COUNT(sharings);
         sharing++) {
        if (sharing->call == collective.past.call) {
            add_share(&collective, sharing, own, receiver);
            if (own == receiver) {
                add_rooms(&collective, sharing, own);
            }
        }
    }
}

void ucsd_mpi_add_payloads(const ucsd_mpi_reader_t *reader, ucsd_payload_query_t query,
                           ucsd_list_t *payloads)
{
    const search_t search = {reader, query, payloads};
    const ucsd_mpi_state_t *state = reader->state;

    if (query.number == 0) {
        add_messages(&search);
        return;
    }
    for (const ucsd_mpi_comm_t *comm = state->comms; comm < state->comms + UCSD_COUNT(state->comms);
         comm++) {
        if (comm->handle != 0 && comm->id == query.comm && comm->history != 0 &&
            comm->local_size == 0 && comm->size <= UCSD_MPI_COUNTS_MAX) {
            add_collective(&search, comm);
        }
    }
}
