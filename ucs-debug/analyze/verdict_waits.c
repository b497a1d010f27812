/* Verdicts from the wait-for graph. A deadlock is claimed only where it is certain. */
#include "analyze/verdict.h"
#include "analyze/wait_graph.h"

#define DESCRIBED_MAX 8

static ucsd_rank_set_t ranks_with(ucsd_job_t *job, const ucsd_graph_t *graph, uint8_t flag)
{
    ucsd_rank_set_t ranks = {0};

    for (int rank = 0; rank < job->rank_count; rank++) {
        if ((*ucsd_graph_flags(graph, (ucsd_vertex_t)rank) & flag) != 0) {
            ucsd_rank_set_add(&ranks, &job->arena, rank);
        }
    }
    return ranks;
}

static const char *describe_state(ucsd_job_t *job, ucsd_rank_set_t *ranks)
{
    const ucsd_rank_t *rank = &job->ranks[ucsd_rank_set_first(ranks)];
    const char *place = ucsd_job_place(job, ucsd_rank_set_first(ranks));
    const char *is = ucsd_agree(ranks, "is", "are");

    if (place == NULL) {
        return "could not be read";
    }
    if (rank->is_stopped) {
        return ucsd_strf(&job->arena, "%s stopped by a signal, in %s", is, place);
    }
    if (rank->waiters == NULL) {
        return ucsd_strf(&job->arena, "%s %sin %s", is,
                         rank->group->trace.frames->is_folded ? "" : "outside MPI, ", place);
    }

    const ucsd_wait_t *wait = &rank->waiters->wait;
    return ucsd_strf(&job->arena, "%s %s, in %s",
                     wait->is_polling ? ucsd_agree(ranks, "polls with", "poll with")
                                      : ucsd_agree(ranks, "waits in", "wait in"),
                     ucsd_wait_describe(wait, &job->arena), place);
}

/* The first few sets of ranks that are at one place and wait alike. Returns whether that is all. */
static bool split_alike(ucsd_job_t *job, ucsd_rank_set_t *ranks, ucsd_list_t *parts,
                        ucsd_rank_set_t *rest)
{
    ucsd_table_t index = {0};

    UCSD_FOR_EACH_RANK (number, ranks) {
        const ucsd_rank_t *rank = &job->ranks[number];
        const uint64_t key[] = {(uint64_t)rank->waiters, (uint64_t)rank->group, rank->is_stopped};
        ucsd_rank_set_t *part = ucsd_table_find(&index, key, sizeof(key));

        if (part == NULL && parts->count < DESCRIBED_MAX) {
            part = *ucsd_table_slot(&index, &job->arena, key, sizeof(key)) =
                UCSD_NEW(&job->arena, ucsd_rank_set_t);
            ucsd_list_add(parts, &job->arena, part);
        }
        ucsd_rank_set_add(part ?: rest, &job->arena, number);
    }
    return rest->count == 0;
}

static void describe_ranks(ucsd_job_t *job, ucsd_rank_set_t *ranks)
{
    ucsd_rank_set_t rest = {0};
    ucsd_list_t parts = {0};
    bool is_all = split_alike(job, ranks, &parts, &rest);

    UCSD_FOR_EACH (ucsd_rank_set_t, part, &parts) {
        ucsd_verdict_add(job, "  %s %s", ucsd_job_who(job, part), describe_state(job, part));
    }
    if (!is_all) {
        ucsd_verdict_add(job, "  and %s more", ucsd_rank_set_phrase(&rest, &job->arena));
    }
}

static void name_deadlock(ucsd_job_t *job)
{
    ucsd_verdict_t *verdict = &job->verdict;
    const ucsd_operation_t *collective = NULL;
    ucsd_rank_set_t finished = {0};
    bool is_mismatch = false;
    bool all_send = true;

    UCSD_FOR_EACH_RANK (rank, &verdict->ranks) {
        const ucsd_operation_t *operation = job->ranks[rank].waiters->wait.operations;

        all_send &=
            operation->kind == UCSD_OPERATION_SEND && job->ranks[rank].waiters->wait.count == 1;
        if (operation->kind == UCSD_OPERATION_FINALIZE) {
            ucsd_rank_set_add(&finished, &job->arena, rank);
        } else if (operation->number != 0) {
            collective = collective ?: operation;
            is_mismatch |=
                operation->comm == collective->comm && operation->number == collective->number &&
                (operation->call != collective->call || operation->peer != collective->peer);
        }
    }

    const char *who = ucsd_rank_set_phrase(&verdict->ranks, &job->arena);
    if (is_mismatch) {
        verdict->cause = "collective-mismatch";
        verdict->summary =
            ucsd_strf(&job->arena, "deadlock: %s call different collectives as #%lu on %s", who,
                      collective->number, collective->comm_name ?: "one communicator");
    } else if (finished.count > 0) {
        verdict->cause = "early-finalize";
        verdict->summary =
            ucsd_strf(&job->arena, "deadlock: %s %s in MPI_Finalize while others wait for %s",
                      ucsd_job_who(job, &finished), ucsd_agree(&finished, "is", "are"),
                      ucsd_agree(&finished, "it", "them"));
    } else {
        verdict->cause = all_send ? "send-cycle" : NULL;
        verdict->summary =
            ucsd_strf(&job->arena, "deadlock: %s %s", who,
                      ucsd_agree(&verdict->ranks, "waits for itself", "wait for each other"));
    }
    describe_ranks(job, &verdict->ranks);
    if (all_send) {
        ucsd_verdict_add(job, "Try: a send may block until it is received; use MPI_Sendrecv, or "
                              "post MPI_Irecv first.");
    }
}

static bool is_waiting(const ucsd_rank_t *rank)
{
    return rank->waiters != NULL && !rank->is_stopped;
}

/* Those that others wait for and that do not wait themselves; if none is known, all that do not. */
static ucsd_rank_set_t find_stragglers(ucsd_job_t *job, const ucsd_graph_t *graph)
{
    ucsd_rank_set_t awaited = {0};
    ucsd_rank_set_t outside = {0};

    for (int rank = 0; rank < job->rank_count; rank++) {
        if (!is_waiting(&job->ranks[rank])) {
            ucsd_rank_set_add(&outside, &job->arena, rank);
            if (ucsd_graph_degree(&graph->backward, (ucsd_vertex_t)rank) > 0) {
                ucsd_rank_set_add(&awaited, &job->arena, rank);
            }
        }
    }
    return awaited.count > 0 ? awaited : outside;
}

static void name_hang(ucsd_job_t *job, ucsd_graph_t *graph)
{
    ucsd_verdict_t *verdict = &job->verdict;
    ucsd_rank_set_t rest = {0};
    ucsd_list_t parts = {0};

    verdict->ranks = find_stragglers(job, graph);
    if (verdict->ranks.count > 0) {
        bool is_one_place = split_alike(job, &verdict->ranks, &parts, &rest) && parts.count == 1;

        verdict->summary = ucsd_strf(
            &job->arena, "hang: the job waits for %s, which %s", ucsd_job_who(job, &verdict->ranks),
            is_one_place ? describe_state(job, &verdict->ranks) : "do not wait in MPI");
        if (!is_one_place) {
            describe_ranks(job, &verdict->ranks);
        }
        return;
    }

    ucsd_graph_find_knots(graph, 0);
    verdict->ranks = ranks_with(job, graph, UCSD_NODE_IN_KNOT);
    if (verdict->ranks.count > 0) {
        verdict->summary =
            ucsd_strf(&job->arena, "hang: %s may be waiting for each other, but could still go on",
                      ucsd_rank_set_phrase(&verdict->ranks, &job->arena));
    } else {
        ucsd_rank_set_add_range(&verdict->ranks, &job->arena, 0, job->rank_count - 1);
        verdict->summary =
            "hang: every rank is inside MPI, and none can be shown to wait for another";
    }
    describe_ranks(job, &verdict->ranks);
}

bool ucsd_judge_waits(ucsd_job_t *job)
{
    bool has_moved = false;
    bool is_stuck = false;

    for (int rank = 0; rank < job->rank_count; rank++) {
        has_moved |= job->ranks[rank].has_moved;
        is_stuck |= job->ranks[rank].is_still && is_waiting(&job->ranks[rank]);
    }
    if (!is_stuck) {
        return false;
    }

    UCSD_AUTO(ucsd_graph_release) ucsd_graph_t graph = ucsd_wait_graph(job);
    ucsd_graph_find_dead(&graph);
    ucsd_graph_find_knots(&graph, UCSD_NODE_DEAD);
    job->verdict.ranks = ranks_with(job, &graph, UCSD_NODE_IN_KNOT);
    if (job->verdict.ranks.count > 0) {
        job->verdict.kind = UCSD_VERDICT_DEADLOCK;
        name_deadlock(job);
    } else if (!has_moved) {
        job->verdict.kind = UCSD_VERDICT_HANG;
        name_hang(job, &graph);
        ucsd_verdict_add(job, "No rank has completed an MPI call for %ld s.",
                         (job->still_for + UCSD_SECOND / 2) / UCSD_SECOND);
    }
    return job->verdict.kind != UCSD_VERDICT_NONE;
}

/* The MPI call that a rank is in: by the layer, else by its stack. */
static const char *call_of(const ucsd_rank_t *rank)
{
    const ucsd_frame_t *frame = rank->group->trace.count > 0 ? rank->group->trace.frames : NULL;

    if (rank->waiters != NULL &&
        (!rank->waiters->wait.is_polling || (frame != NULL && frame->is_folded))) {
        return rank->waiters->wait.call;
    }
    return frame != NULL && frame->is_folded ? frame->function ?: "MPI" : NULL;
}

static const char *describe_calls(ucsd_job_t *job, ucsd_rank_set_t *ranks)
{
    const ucsd_rank_t *first = &job->ranks[ucsd_rank_set_first(ranks)];
    bool are_alike = first->waiters != NULL;
    ucsd_list_t calls = {0};

    UCSD_FOR_EACH_RANK (rank, ranks) {
        const char *call = call_of(&job->ranks[rank]);

        are_alike &= job->ranks[rank].waiters == first->waiters;
        if (calls.count <= 3 && !ucsd_list_has(&calls, call)) {
            ucsd_list_add(&calls, &job->arena, calls.count < 3 ? call : "other calls");
        }
    }
    return are_alike ? ucsd_wait_describe(&first->waiters->wait, &job->arena)
                     : ucsd_list_join(&calls, &job->arena, ", ");
}

static const char *count_phrase(ucsd_job_t *job, ucsd_rank_set_t *ranks, size_t all)
{
    size_t count = ucsd_rank_set_size(ranks);

    if (count == all && job->verdict.kind != UCSD_VERDICT_NONE && job->missing.count == 0) {
        return count == 1 ? "The other rank" : ucsd_strf(&job->arena, "The other %zu ranks", count);
    }

    char *phrase = ucsd_rank_set_phrase(ranks, &job->arena);
    phrase[0] = (char)(phrase[0] == 'r' ? 'R' : phrase[0]);
    return phrase;
}

void ucsd_describe_others(ucsd_job_t *job)
{
    UCSD_AUTO(ucsd_graph_release) ucsd_graph_t graph = ucsd_wait_graph(job);
    ucsd_rank_set_t behind = {0};
    ucsd_rank_set_t inside = {0};
    ucsd_rank_set_t outside = {0};
    size_t all = 0;

    UCSD_FOR_EACH_RANK (rank, &job->verdict.ranks) {
        if (rank < job->rank_count) {
            *ucsd_graph_flags(&graph, (ucsd_vertex_t)rank) |= UCSD_NODE_BEHIND;
        }
    }
    ucsd_graph_spread_back(&graph);
    for (int number = 0; number < job->rank_count; number++) {
        const ucsd_rank_t *rank = &job->ranks[number];
        bool is_behind = (*ucsd_graph_flags(&graph, (ucsd_vertex_t)number) & UCSD_NODE_BEHIND) != 0;

        if (rank->group != NULL && !ucsd_rank_set_has(&job->verdict.ranks, number)) {
            all++;
            if (rank->ending == NULL && job->recorded.kind != UCSD_VERDICT_HANG) {
                ucsd_rank_set_add(call_of(rank) == NULL ? &outside
                                  : is_behind           ? &behind
                                                        : &inside,
                                  &job->arena, number);
            }
        }
    }

    if (behind.count > 0) {
        ucsd_verdict_add(job, "%s %s for %s in %s.", count_phrase(job, &behind, all),
                         ucsd_agree(&behind, "waits", "wait"),
                         ucsd_agree(&job->verdict.ranks, "it", "them"),
                         describe_calls(job, &behind));
    }
    if (inside.count > 0) {
        ucsd_verdict_add(job, "%s %s in %s.", count_phrase(job, &inside, all),
                         ucsd_agree(&inside, "is", "are"), describe_calls(job, &inside));
    }
    if (outside.count > 0 && job->folds && behind.count + inside.count > 0) {
        ucsd_verdict_add(job, "%s %s outside MPI.", count_phrase(job, &outside, all),
                         ucsd_agree(&outside, "is", "are"));
    }
}
