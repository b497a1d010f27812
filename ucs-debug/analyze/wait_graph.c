/*
 * A collective is one node, with an edge to each member that has not joined it; so is a wildcard,
 * with an edge to each member of its communicator. That keeps the graph linear in the ranks.
 */
#include "analyze/wait_graph.h"

#include "analyze/locks.h"
#include "analyze/messages.h"

/* Ranks that run ahead through broadcasts are each at another number. */
#define COLLECTIVES_PER_COMM_MAX 16

/* Of those in the way of one lock. */
#define HOLDERS_MAX 16

/* Over all collectives. Past either limit a wait is unknown, and so no part of a deadlock. */
#define MEMBERS_MAX (32 << 20)

typedef struct {
    ucsd_job_t *job;
    ucsd_graph_t graph;
    ucsd_arena_t arena;
    ucsd_vertex_t unknown;  /* stands for all that we cannot see, and is free */
    ucsd_table_t shared;    /* 1 + the node of a collective or a wildcard */
    ucsd_table_t instances; /* how many collectives of a communicator have a node */
    ucsd_messages_t messages;
    size_t members_seen;
} builder_t;

/* Whether a member that has come this far has not called the collective, or called another one. */
static bool is_absent(const ucsd_membership_t *member, const ucsd_operation_t *collective)
{
    if (member->collectives < collective->number) {
        return true;
    }

    uint64_t age = member->collectives - collective->number;
    return age < sizeof(member->latest) &&
           strcmp(ucsd_mpi_call_name(member->latest >> 8 * age & 0xff), collective->call) != 0;
}

/* It is still in that collective, and has named another root or leads it to another group. */
static bool holds_back(const builder_t *builder, int rank, const ucsd_operation_t *collective)
{
    const ucsd_wait_t *wait = ucsd_wait_of(builder->job, rank);
    const ucsd_operation_t *own = wait != NULL && wait->count > 0 ? wait->operations : NULL;

    return own != NULL && own->comm == collective->comm && own->number == collective->number &&
           own->peer >= 0 && collective->peer >= 0 &&
           (own->peer != collective->peer ||
            (rank == own->peer && strcmp(own->call, "MPI_Intercomm_create") == 0));
}

static void link_members(builder_t *builder, ucsd_vertex_t node, const ucsd_operation_t *operation)
{
    ucsd_job_t *job = builder->job;
    const ucsd_list_t *comm =
        ucsd_table_find(&job->index.communicators, &operation->comm, sizeof(operation->comm));
    long unseen = 1;

    UCSD_FOR_EACH (ucsd_members_t, members, comm ?: &(ucsd_list_t){0}) {
        bool is_awaited = operation->number == 0 || is_absent(&members->membership, operation);

        unseen = members_index == 0 ? members->membership.size : unseen;
        UCSD_FOR_EACH_RANK (rank, &members->ranks) {
            unseen--;
            builder->members_seen++;
            if (is_awaited || holds_back(builder, rank, operation)) {
                ucsd_graph_add_edge(&builder->graph, node, (ucsd_vertex_t)rank);
            }
        }
    }
    if (unseen != 0) {
        ucsd_graph_add_edge(&builder->graph, node, builder->unknown);
    }
}

static ucsd_vertex_t make_shared(builder_t *builder, const ucsd_operation_t *operation)
{
    bool needs_all =
        operation->kind == UCSD_OPERATION_MEETING || operation->kind == UCSD_OPERATION_FINALIZE;
    uintptr_t *instances = (uintptr_t *)ucsd_table_slot(&builder->instances, &builder->arena,
                                                        &operation->comm, sizeof(operation->comm));

    if ((operation->number != 0 && ++*instances > COLLECTIVES_PER_COMM_MAX) ||
        builder->members_seen > MEMBERS_MAX) {
        return builder->unknown;
    }

    ucsd_vertex_t node = ucsd_graph_add_node(&builder->graph, needs_all ? 0 : UCSD_NODE_NEEDS_ANY);
    if (operation->kind != UCSD_OPERATION_FINALIZE) {
        link_members(builder, node, operation);
        return node;
    }
    builder->members_seen += (size_t)builder->job->rank_count;
    for (int rank = 0; rank < builder->job->rank_count; rank++) {
        if (!ucsd_is_in_finalize(builder->job, rank)) {
            ucsd_graph_add_edge(&builder->graph, node, (ucsd_vertex_t)rank);
        }
    }
    return node;
}

/* The target counts too, since many MPIs grant a lock only while the target is in a call. */
static ucsd_vertex_t make_lock(builder_t *builder, int rank, const ucsd_operation_t *lock)
{
    int holders[HOLDERS_MAX];

    builder->members_seen += ucsd_members_of(builder->job, lock->comm)->count;
    if (builder->members_seen > MEMBERS_MAX) {
        return builder->unknown;
    }

    size_t count = ucsd_find_lock_holders(builder->job, rank, lock, holders, HOLDERS_MAX);
    ucsd_vertex_t node = ucsd_graph_add_node(&builder->graph, UCSD_NODE_NEEDS_ANY);
    for (size_t i = 0; i < count; i++) {
        ucsd_graph_add_edge(&builder->graph, node, (ucsd_vertex_t)holders[i]);
    }
    if (lock->peer >= 0 && lock->peer < builder->job->rank_count && lock->peer != rank) {
        ucsd_graph_add_edge(&builder->graph, node, (ucsd_vertex_t)lock->peer);
    }
    if (count == 0 || count == HOLDERS_MAX) {
        ucsd_graph_add_edge(&builder->graph, node, builder->unknown);
    }
    return node;
}

static ucsd_vertex_t target_of(builder_t *builder, int rank, const ucsd_operation_t *operation)
{
    bool is_message =
        operation->kind == UCSD_OPERATION_SEND || operation->kind == UCSD_OPERATION_RECEIVE;

    if (operation->kind == UCSD_OPERATION_LOCK) {
        return make_lock(builder, rank, operation);
    }
    if (is_message && operation->peer >= 0 && operation->peer < builder->job->rank_count) {
        return (ucsd_vertex_t)operation->peer;
    }
    if (operation->kind == UCSD_OPERATION_UNKNOWN ||
        (is_message && operation->peer != UCSD_WILDCARD) ||
        (operation->kind != UCSD_OPERATION_FINALIZE &&
         (operation->comm == 0 || (!is_message && operation->number == 0)))) {
        return builder->unknown;
    }

    const uint64_t key[] = {operation->comm, operation->number,
                            is_message ? 0 : (uint64_t)operation->call, (uint64_t)operation->peer};
    uintptr_t *slot =
        (uintptr_t *)ucsd_table_slot(&builder->shared, &builder->arena, key, sizeof(key));
    *slot = *slot ?: 1 + (uintptr_t)make_shared(builder, operation);
    return (ucsd_vertex_t)(*slot - 1);
}

/*
 * A rank that needs all of its operations stays for as long as one of them is certainly incomplete.
 * Without such a one, we know only that some operation holds it up, as if it waited for any.
 */
static void link_rank(builder_t *builder, int number)
{
    const ucsd_rank_t *rank = &builder->job->ranks[number];
    const ucsd_wait_t *wait = &rank->waiters->wait;
    const ucsd_outlook_t *outlooks = ucsd_messages_assess(&builder->messages, number);
    size_t counts[UCSD_OUTLOOK_COUNT] = {0};

    for (size_t i = 0; i < wait->count; i++) {
        counts[outlooks[i]]++;
    }

    bool needs_all = wait->until == UCSD_UNTIL_ALL && counts[UCSD_OUTLOOK_NEVER_SENT] > 0;
    for (size_t i = 0; i < wait->count; i++) {
        if (needs_all ? outlooks[i] == UCSD_OUTLOOK_NEVER_SENT
                      : ucsd_may_hold_up(wait, outlooks, i)) {
            ucsd_graph_add_edge(&builder->graph, (ucsd_vertex_t)number,
                                target_of(builder, number, &wait->operations[i]));
        }
    }

    bool may_end_unaided =
        !needs_all && counts[UCSD_OUTLOOK_UNDER_WAY] + counts[UCSD_OUTLOOK_UNKNOWN] > 0;
    bool is_free = !rank->is_still || wait->is_polling || wait->is_one_of_many ||
                   wait->until == UCSD_UNTIL_UNKNOWN || may_end_unaided;
    *ucsd_graph_flags(&builder->graph, (ucsd_vertex_t)number) =
        (is_free ? UCSD_NODE_FREE : 0) | (needs_all ? 0 : UCSD_NODE_NEEDS_ANY);
}

ucsd_graph_t ucsd_wait_graph(ucsd_job_t *job)
{
    builder_t builder = {.job = job, .graph = ucsd_graph_create(), .messages.job = job};

    for (int rank = 0; rank < job->rank_count; rank++) {
        ucsd_graph_add_node(&builder.graph, UCSD_NODE_FREE);
    }
    builder.unknown = ucsd_graph_add_node(&builder.graph, UCSD_NODE_FREE);
    for (int rank = 0; rank < job->rank_count; rank++) {
        const ucsd_rank_t *state = &job->ranks[rank];

        if (state->waiters != NULL && state->ending == NULL && !state->is_stopped) {
            link_rank(&builder, rank);
        }
    }
    ucsd_messages_release(&builder.messages);
    ucsd_arena_release(&builder.arena);
    ucsd_graph_seal(&builder.graph);
    return builder.graph;
}
