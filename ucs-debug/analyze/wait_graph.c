/*
 * A collective is one node, with an edge to each member that has not joined it; so is a wildcard,
 * with an edge to each member of its communicator. That keeps the graph linear in the ranks.
 */
#include "analyze/wait_graph.h"

/* Ranks that run ahead through broadcasts are each at another number. */
#define COLLECTIVES_PER_COMM_MAX 16

/* Over all collectives. Past either limit a wait is unknown, and so no part of a deadlock. */
#define MEMBERS_MAX (32 << 20)

typedef struct {
    ucsd_job_t *job;
    ucsd_graph_t graph;
    ucsd_arena_t arena;
    ucsd_vertex_t unknown;  /* stands for all that we cannot see, and is free */
    ucsd_table_t shared;    /* 1 + the node of a collective or a wildcard */
    ucsd_table_t instances; /* how many collectives of a communicator have a node */
    bool *is_matched;       /* by rank: a message that it awaits has both of its ends posted */
    size_t members_seen;
} builder_t;

static const ucsd_wait_t *wait_of(const builder_t *builder, int rank)
{
    const ucsd_job_t *job = builder->job;

    return rank >= 0 && rank < job->rank_count && job->ranks[rank].waiters != NULL
               ? &job->ranks[rank].waiters->wait
               : NULL;
}

#define FOR_EACH_OPERATION(at, wait)                                                               \
    for (const ucsd_operation_t *(at) = (wait) != NULL ? (wait)->operations : NULL;                \
         (at) != NULL && (at) < (wait)->operations + (wait)->count; (at)++)

/* Such a message is slow, or the network has lost it; the program is not at fault. */
static void find_matches(builder_t *builder, int sender)
{
    FOR_EACH_OPERATION(send, wait_of(builder, sender))
    {
        const ucsd_wait_t *other =
            send->kind == UCSD_OPERATION_SEND ? wait_of(builder, send->peer) : NULL;

        FOR_EACH_OPERATION(receive, other)
        {
            if (receive->kind == UCSD_OPERATION_RECEIVE &&
                (receive->comm == send->comm || receive->comm == 0) &&
                (receive->peer == sender || receive->peer < 0) &&
                (receive->tag == send->tag || receive->tag < 0)) {
                builder->is_matched[sender] |= send->is_awaited;
                builder->is_matched[send->peer] |= receive->is_awaited;
            }
        }
    }
}

/* Which of a call's requests are complete cannot be seen, unless the message was never sent. */
static bool was_never_sent(const builder_t *builder, const ucsd_operation_t *receive)
{
    const ucsd_job_t *job = builder->job;

    if (receive->kind != UCSD_OPERATION_RECEIVE || receive->peer < 0 ||
        receive->peer >= job->rank_count || !job->ranks[receive->peer].has_progress) {
        return false;
    }

    const uint64_t *sent = job->ranks[receive->peer].progress.sent;
    unsigned index = ucsd_mpi_sent_index(receive->own_rank, UCSD_MAX(receive->tag, 0));
    return (sent[index / 64] >> index % 64 & (receive->tag < 0 ? 0xffff : 1)) == 0;
}

static bool is_in_finalize(const builder_t *builder, int rank)
{
    const ucsd_wait_t *wait = wait_of(builder, rank);

    return wait != NULL && wait->count > 0 && wait->operations->kind == UCSD_OPERATION_FINALIZE;
}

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

static bool has_other_root(const builder_t *builder, int rank, const ucsd_operation_t *collective)
{
    const ucsd_wait_t *wait = wait_of(builder, rank);
    const ucsd_operation_t *own = wait != NULL && wait->count > 0 ? wait->operations : NULL;

    return own != NULL && own->comm == collective->comm && own->number == collective->number &&
           own->peer >= 0 && collective->peer >= 0 && own->peer != collective->peer;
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
            if (is_awaited || has_other_root(builder, rank, operation)) {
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
        if (!is_in_finalize(builder, rank)) {
            ucsd_graph_add_edge(&builder->graph, node, (ucsd_vertex_t)rank);
        }
    }
    return node;
}

static ucsd_vertex_t target_of(builder_t *builder, const ucsd_operation_t *operation)
{
    bool is_message =
        operation->kind == UCSD_OPERATION_SEND || operation->kind == UCSD_OPERATION_RECEIVE;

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
 * A rank that waits for all of several requests is held up by at least one of them. Unless we know
 * of one, it is certain to stay only if none of them can complete, as if it waited for any.
 */
static void link_rank(builder_t *builder, int number)
{
    const ucsd_rank_t *rank = &builder->job->ranks[number];
    const ucsd_wait_t *wait = &rank->waiters->wait;
    bool knows_one = false;

    FOR_EACH_OPERATION(operation, wait)
    {
        knows_one |= wait->until == UCSD_UNTIL_ALL && operation->is_awaited &&
                     was_never_sent(builder, operation);
    }
    FOR_EACH_OPERATION(operation, wait)
    {
        if (operation->is_awaited && (!knows_one || was_never_sent(builder, operation))) {
            ucsd_graph_add_edge(&builder->graph, (ucsd_vertex_t)number,
                                target_of(builder, operation));
        }
    }

    bool is_free = !rank->is_still || rank->is_stopped || wait->is_polling ||
                   wait->is_one_of_many || wait->until == UCSD_UNTIL_UNKNOWN ||
                   (builder->is_matched[number] && !knows_one);
    *ucsd_graph_flags(&builder->graph, (ucsd_vertex_t)number) =
        (is_free ? UCSD_NODE_FREE : 0) | (knows_one ? 0 : UCSD_NODE_NEEDS_ANY);
}

ucsd_graph_t ucsd_wait_graph(ucsd_job_t *job)
{
    builder_t builder = {.job = job, .graph = ucsd_graph_create()};

    builder.is_matched = UCSD_NEW_ARRAY(&builder.arena, bool, (size_t)job->rank_count);
    for (int rank = 0; rank < job->rank_count; rank++) {
        ucsd_graph_add_node(&builder.graph, UCSD_NODE_FREE);
        find_matches(&builder, rank);
    }
    builder.unknown = ucsd_graph_add_node(&builder.graph, UCSD_NODE_FREE);
    for (int rank = 0; rank < job->rank_count; rank++) {
        const ucsd_rank_t *state = &job->ranks[rank];

        if (state->waiters != NULL && state->ending == NULL && !state->is_stopped) {
            link_rank(&builder, rank);
        }
    }
    ucsd_arena_release(&builder.arena);
    ucsd_graph_seal(&builder.graph);
    return builder.graph;
}
