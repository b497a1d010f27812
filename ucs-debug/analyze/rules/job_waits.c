/* Verdicts from the wait-for graph. A deadlock is claimed only where it is certain. */
#include "analyze/rules/job_waits.h"

#include "analyze/activity_lines.h"
#include "analyze/messages.h"
#include "analyze/odd_rank.h"
#include "analyze/parting.h"
#include "analyze/verdict.h"
#include "analyze/wait_graph.h"
#include "protocol/asks.h"

#define DESCRIBED_MAX  8
#define ACTIVITIES_MAX 2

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

/* A rank's wait, less the requests that are complete or on their way while others are not. */
static ucsd_wait_t open_part_of_wait(ucsd_messages_t *messages, int rank, ucsd_arena_t *arena)
{
    const ucsd_wait_t *whole = ucsd_wait_of(messages->job, rank);
    const ucsd_outlook_t *outlooks = ucsd_messages_assess(messages, rank);
    ucsd_wait_t wait = *whole;

    wait.operations = UCSD_NEW_ARRAY(arena, ucsd_operation_t, whole->count);
    wait.count = 0;
    for (size_t i = 0; i < whole->count; i++) {
        if (ucsd_may_hold_up(whole, outlooks, i)) {
            wait.operations[wait.count++] = whole->operations[i];
        }
    }
    return wait;
}

/* Equal for ranks that have the same wait, and the same part of it open. */
static uint64_t hash_open_part(ucsd_messages_t *messages, int rank)
{
    const ucsd_wait_t *wait = ucsd_wait_of(messages->job, rank);

    return wait == NULL || wait->count < 2
               ? 0
               : ucsd_hash(UCSD_HASH_SEED, ucsd_messages_assess(messages, rank),
                           wait->count * sizeof(ucsd_outlook_t));
}

static const char *describe_wait(ucsd_job_t *job, int rank)
{
    UCSD_AUTO(ucsd_messages_release) ucsd_messages_t messages = {.job = job};
    ucsd_wait_t wait = open_part_of_wait(&messages, rank, &job->arena);

    return ucsd_wait_describe(&wait, &job->arena);
}

/* The MPI function in a rank's stack, if the layer does not see that one and it may wait. */
static const char *unseen_call_of(const ucsd_rank_t *rank)
{
    const ucsd_trace_t *trace = rank->group != NULL ? &rank->group->trace : NULL;

    if (rank->waiters != NULL || trace == NULL || trace->count == 0 || !trace->frames->is_folded) {
        return NULL;
    }

    const char *function = trace->frames->function ?: "";
    return (ucsd_starts_with(function, "MPI") || ucsd_starts_with(function, "PMPI")) &&
                   !ucsd_mpi_call_is_local(function)
               ? function
               : NULL;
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
    if (unseen_call_of(rank) != NULL) {
        return ucsd_strf(&job->arena, "%s in %s, in %s", is, unseen_call_of(rank), place);
    }
    if (rank->waiters == NULL) {
        return ucsd_strf(&job->arena, "%s %sin %s", is,
                         rank->group->trace.frames->is_folded ? "" : "outside MPI, ", place);
    }

    /* When a Python program has ended, mpi4py finalizes with no frame of the program's left. */
    const ucsd_wait_t *wait = &rank->waiters->wait;
    const char *call = describe_wait(job, ucsd_rank_set_first(ranks));
    bool has_place = strcmp(call, place) != 0;
    return ucsd_strf(&job->arena, "%s %s%s%s",
                     wait->is_polling ? ucsd_agree(ranks, "polls with", "poll with")
                                      : ucsd_agree(ranks, "waits in", "wait in"),
                     call, has_place ? ", in " : "", has_place ? place : "");
}

/* The first few sets of ranks that are at one place and wait alike. Returns whether that is all. */
static bool split_alike(ucsd_job_t *job, ucsd_rank_set_t *ranks, ucsd_list_t *parts,
                        ucsd_rank_set_t *rest)
{
    UCSD_AUTO(ucsd_messages_release) ucsd_messages_t messages = {.job = job};
    ucsd_table_t index = {0};

    UCSD_FOR_EACH_RANK (number, ranks) {
        const ucsd_rank_t *rank = &job->ranks[number];
        const uint64_t key[] = {(uint64_t)rank->waiters, (uint64_t)rank->group, rank->is_stopped,
                                hash_open_part(&messages, number)};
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

/* Returns false if no rank is found to wait for a message that has been sent. */
static bool explain_message_under_way(ucsd_job_t *job)
{
    UCSD_AUTO(ucsd_messages_release) ucsd_messages_t messages = {.job = job};
    size_t seen = 0;

    UCSD_FOR_EACH_RANK (rank, &job->verdict.ranks) {
        const ucsd_wait_t *wait = ucsd_wait_of(job, rank);

        if (wait == NULL || seen++ >= DESCRIBED_MAX) {
            continue;
        }

        const ucsd_outlook_t *outlooks = ucsd_messages_assess(&messages, rank);
        for (size_t i = 0; i < wait->count; i++) {
            const ucsd_operation_t *receive = &wait->operations[i];

            if (receive->kind == UCSD_OPERATION_RECEIVE && receive->peer >= 0 &&
                outlooks[i] == UCSD_OUTLOOK_UNDER_WAY && ucsd_may_hold_up(wait, outlooks, i)) {
                ucsd_verdict_add(job, "Rank %d has sent rank %d a message that may be on its way.",
                                 receive->peer, rank);
                return true;
            }
        }
    }
    return false;
}

static void name_deadlock(ucsd_job_t *job)
{
    ucsd_verdict_t *verdict = &job->verdict;
    ucsd_rank_set_t finished = {0};
    bool all_send = true;

    UCSD_FOR_EACH_RANK (rank, &verdict->ranks) {
        const ucsd_wait_t *wait = ucsd_wait_of(job, rank);

        all_send &= wait->operations->kind == UCSD_OPERATION_SEND && wait->count == 1;
        if (ucsd_is_in_finalize(job, rank)) {
            ucsd_rank_set_add(&finished, &job->arena, rank);
        }
    }

    verdict->cause = finished.count > 0 ? "early-finalize" : all_send ? "send-cycle" : NULL;
    if (!ucsd_blame_mismatch(job) && !ucsd_blame_near_miss(job) && !ucsd_blame_lone_root(job)) {
        if (finished.count > 0) {
            ucsd_blame_finalize(job, &finished);
        } else if (!ucsd_blame_absence(job)) {
            verdict->summary = ucsd_strf(
                &job->arena, "deadlock: %s %s", ucsd_rank_set_phrase(&verdict->ranks, &job->arena),
                ucsd_agree(&verdict->ranks, "waits for itself", "wait for each other"));
        }
        ucsd_explain_unreceived(job);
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

/* The call, if what it waits for is not followed; else NULL. */
static const char *unfollowed_call_of(const ucsd_rank_t *rank)
{
    if (!is_waiting(rank)) {
        return unseen_call_of(rank);
    }

    const ucsd_wait_t *wait = &rank->waiters->wait;
    for (size_t i = 0; i < wait->count; i++) {
        if (wait->operations[i].is_awaited &&
            (wait->operations[i].kind == UCSD_OPERATION_UNKNOWN || wait->operations[i].comm == 0)) {
            return wait->call;
        }
    }
    return NULL;
}

static void describe_activities(ucsd_job_t *job, const ucsd_list_t *parts)
{
    UCSD_FOR_EACH (ucsd_rank_set_t, part, parts) {
        if (part_index < ACTIVITIES_MAX) {
            ucsd_verdict_add_activity(job, ucsd_rank_set_first(part));
        }
    }
}

static void blame_awaited(ucsd_job_t *job, ucsd_rank_set_t ranks, bool are_awaited)
{
    ucsd_verdict_t *verdict = &job->verdict;
    ucsd_rank_set_t rest = {0};
    ucsd_list_t parts = {0};

    verdict->ranks = ranks;
    bool is_one_place = split_alike(job, &verdict->ranks, &parts, &rest) && parts.count == 1;
    const char *who = ucsd_job_who(job, &verdict->ranks);
    const char *state =
        is_one_place ? describe_state(job, &verdict->ranks) : "are in different places";
    verdict->summary =
        are_awaited ? ucsd_strf(&job->arena, "hang: the job waits for %s, which %s", who, state)
                    : ucsd_strf(&job->arena, "hang: %s %s; whom the others wait for is not known",
                                who, state);
    if (!is_one_place) {
        describe_ranks(job, &verdict->ranks);
    }
    describe_activities(job, &parts);
}

static bool is_awaited(const ucsd_graph_t *graph, int rank)
{
    return ucsd_graph_degree(&graph->backward, (ucsd_vertex_t)rank) > 0;
}

/* Returns false if every rank is inside MPI, or if a cycle waits for none of the others. */
static bool name_ranks_outside(ucsd_job_t *job, const ucsd_graph_t *graph, bool has_cycle)
{
    ucsd_rank_set_t awaited = {0};
    ucsd_rank_set_t outside = {0};

    for (int number = 0; number < job->rank_count; number++) {
        const ucsd_rank_t *rank = &job->ranks[number];

        if (rank->is_stopped || (rank->waiters == NULL && unseen_call_of(rank) == NULL)) {
            ucsd_rank_set_add(&outside, &job->arena, number);
            if (is_awaited(graph, number)) {
                ucsd_rank_set_add(&awaited, &job->arena, number);
            }
        }
    }
    if (awaited.count == 0 && (outside.count == 0 || has_cycle)) {
        return false;
    }
    blame_awaited(job, awaited.count > 0 ? awaited : outside, awaited.count > 0);
    return true;
}

/* Nobody is known to wait for anybody, as when a rank has freed what the others are using. */
static const char *describe_hang_inside(ucsd_job_t *job)
{
    ucsd_rank_set_t rest = {0};
    ucsd_list_t parts = {0};

    split_alike(job, &job->verdict.ranks, &parts, &rest);
    UCSD_FOR_EACH (ucsd_rank_set_t, part, &parts) {
        if (parts.count == 2 && 2 * ucsd_rank_set_size(part) < (size_t)job->rank_count) {
            return ucsd_strf(&job->arena, "hang: every rank is inside MPI, but only %s %s",
                             ucsd_job_who(job, part), describe_state(job, part));
        }
    }
    return "hang: every rank is inside MPI, and none can be shown to hold up the others";
}

/* No rank is outside MPI, and there is no cycle. Returns whether it has singled out some ranks. */
static bool name_hang_without_cycle(ucsd_job_t *job, const ucsd_graph_t *graph)
{
    ucsd_rank_set_t awaited = {0};
    const char *unfollowed = NULL;

    for (int rank = 0; rank < job->rank_count; rank++) {
        const char *call = unfollowed_call_of(&job->ranks[rank]);

        unfollowed = unfollowed ?: call;
        if (call != NULL && is_awaited(graph, rank)) {
            ucsd_rank_set_add(&awaited, &job->arena, rank);
        }
    }
    if (awaited.count > 0 && 2 * ucsd_rank_set_size(&awaited) <= (size_t)job->rank_count) {
        blame_awaited(job, awaited, true);
        return true;
    }

    ucsd_rank_set_add_range(&job->verdict.ranks, &job->arena, 0, job->rank_count - 1);
    job->verdict.summary =
        unfollowed != NULL
            ? ucsd_strf(&job->arena,
                        "hang: every rank is inside MPI, and what %s waits for is not known",
                        unfollowed)
            : describe_hang_inside(job);
    return false;
}

/* A rank that waits in MPI is no part of a deadlock only because its other threads may act. */
static void describe_free_threads(ucsd_job_t *job)
{
    size_t described = 0;

    UCSD_FOR_EACH_RANK (rank, &job->verdict.ranks) {
        const ucsd_wait_t *wait = ucsd_wait_of(job, rank);

        if (wait != NULL && wait->is_one_of_many && described++ < ACTIVITIES_MAX) {
            ucsd_verdict_add_activity(job, rank);
        }
    }
}

/* A thread that waits in MPI with a lock held shuts out the one that would end its wait. */
static void name_cycle(ucsd_job_t *job)
{
    ucsd_verdict_t *verdict = &job->verdict;
    const char *all = ucsd_rank_set_phrase(&verdict->ranks, &job->arena);
    ucsd_rank_set_t locked = {0};

    UCSD_FOR_EACH_RANK (rank, &verdict->ranks) {
        if (job->ranks[rank].progress.activity != NULL && ucsd_has_thread_behind_lock(job, rank)) {
            ucsd_rank_set_add(&locked, &job->arena, rank);
        }
    }
    verdict->suspects = locked;
    verdict->summary =
        locked.count > 0
            ? ucsd_strf(&job->arena,
                        "hang: in %s one thread waits in MPI while another waits for a lock, and "
                        "%s may be waiting for each other",
                        ucsd_job_who(job, &locked), all)
            : ucsd_strf(&job->arena,
                        "hang: %s may be waiting for each other, but could still go on", all);
}

static void name_hang(ucsd_job_t *job, ucsd_graph_t *graph)
{
    ucsd_verdict_t *verdict = &job->verdict;

    ucsd_graph_find_knots(graph, 0);
    verdict->ranks = ranks_with(job, graph, UCSD_NODE_IN_KNOT);
    bool has_cycle = verdict->ranks.count > 0;
    if (name_ranks_outside(job, graph, has_cycle)) {
        ucsd_look_behind_failure(job);
        return;
    }
    if (has_cycle) {
        name_cycle(job);
    } else if (name_hang_without_cycle(job, graph)) {
        return;
    }

    /* While a message is on its way, a rank that lacks a call may only be late. */
    if (!ucsd_blame_mismatch(job) && !ucsd_blame_near_miss(job) &&
        !explain_message_under_way(job)) {
        if (has_cycle) {
            ucsd_blame_absence(job);
        }
        ucsd_explain_unreceived(job);
    }
    describe_ranks(job, &verdict->ranks);
    describe_free_threads(job);
}

static int smallest_first(const void *left, const void *right)
{
    ucsd_rank_set_t *a = (ucsd_rank_set_t *)left;
    ucsd_rank_set_t *b = (ucsd_rank_set_t *)right;

    return UCSD_COMPARE(ucsd_rank_set_size(a), ucsd_rank_set_size(b))
               ?: UCSD_COMPARE(ucsd_rank_set_first(a), ucsd_rank_set_first(b));
}

/* Nobody waits for anybody in MPI, so the ranks that are where fewest are come first. */
static void name_blocked_job(ucsd_job_t *job)
{
    ucsd_verdict_t *verdict = &job->verdict;
    ucsd_rank_set_t rest = {0};
    ucsd_list_t parts = {0};

    verdict->kind = UCSD_VERDICT_HANG;
    ucsd_rank_set_add_range(&verdict->ranks, &job->arena, 0, job->rank_count - 1);
    split_alike(job, &verdict->ranks, &parts, &rest);
    ucsd_list_sort(&parts, smallest_first);
    verdict->suspects = *(ucsd_rank_set_t *)parts.items[0];
    verdict->summary =
        ucsd_strf(&job->arena, "hang: %s %s; the whole job is blocked, and uses no CPU",
                  ucsd_job_who(job, &verdict->suspects), describe_state(job, &verdict->suspects));
    if (parts.count > 1) {
        describe_ranks(job, &verdict->ranks);
    }
    describe_activities(job, &parts);
    if (job->still_for > 0) {
        ucsd_verdict_add(job, "No rank has run for %ld s.",
                         (job->still_for + UCSD_SECOND / 2) / UCSD_SECOND);
    }
}

static ucsd_rank_set_t find_deadlock(ucsd_job_t *job, ucsd_graph_t *graph)
{
    ucsd_graph_find_dead(graph);
    ucsd_graph_find_knots(graph, UCSD_NODE_DEAD);
    return ranks_with(job, graph, UCSD_NODE_IN_KNOT);
}

ucsd_rank_set_t ucsd_find_deadlock(ucsd_job_t *job)
{
    /* A rank that was not read must be in the graph, where it is free to do anything. */
    if (job->size > 0) {
        ucsd_job_rank(job, job->size - 1);
    }

    UCSD_AUTO(ucsd_graph_release) ucsd_graph_t graph = ucsd_wait_graph(job);
    return find_deadlock(job, &graph);
}

bool ucsd_judge_waits(ucsd_job_t *job)
{
    bool has_moved = false;
    bool is_stuck = false;
    bool are_all_asleep = job->rank_count > 0;

    for (int rank = 0; rank < job->rank_count; rank++) {
        has_moved |= job->ranks[rank].has_moved;
        is_stuck |= job->ranks[rank].is_still && is_waiting(&job->ranks[rank]);
        are_all_asleep &= job->ranks[rank].is_still && job->ranks[rank].idle == UCSD_IDLE_ASLEEP;
    }
    if (!is_stuck && are_all_asleep) {
        name_blocked_job(job);
        ucsd_verdict_add_printed_error(job);
        return true;
    }
    if (!is_stuck) {
        return false;
    }

    UCSD_AUTO(ucsd_graph_release) ucsd_graph_t graph = ucsd_wait_graph(job);
    job->verdict.ranks = find_deadlock(job, &graph);
    if (job->verdict.ranks.count > 0) {
        job->verdict.kind = UCSD_VERDICT_DEADLOCK;
        name_deadlock(job);
    } else if (!has_moved) {
        job->verdict.kind = UCSD_VERDICT_HANG;
        name_hang(job, &graph);
        ucsd_verdict_add(job, "No rank has completed an MPI call for %ld s.",
                         (job->still_for + UCSD_SECOND / 2) / UCSD_SECOND);
    }
    ucsd_verdict_add_printed_error(job);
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
    UCSD_AUTO(ucsd_messages_release) ucsd_messages_t messages = {.job = job};
    const ucsd_rank_t *first = &job->ranks[ucsd_rank_set_first(ranks)];
    uint64_t open_part = hash_open_part(&messages, ucsd_rank_set_first(ranks));
    bool are_alike = first->waiters != NULL;
    ucsd_list_t calls = {0};

    UCSD_FOR_EACH_RANK (rank, ranks) {
        const char *call = call_of(&job->ranks[rank]);

        are_alike = are_alike && job->ranks[rank].waiters == first->waiters &&
                    hash_open_part(&messages, rank) == open_part;
        if (calls.count <= 3 && !ucsd_list_has(&calls, call)) {
            ucsd_list_add(&calls, &job->arena, calls.count < 3 ? call : "other calls");
        }
    }
    return are_alike ? describe_wait(job, ucsd_rank_set_first(ranks))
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

/* A program that asks MPI for its errors often crashes on the next line. */
static void describe_returned_error(ucsd_job_t *job, const ucsd_record_t *culprit)
{
    UCSD_FOR_EACH (const ucsd_mpi_thread_view_t, thread, &culprit->mpi->threads) {
        if (thread->error != NULL && culprit->kind == UCSD_VERDICT_CRASH) {
            ucsd_verdict_add(job, "Just before, MPI had returned an error to rank %d: %s.",
                             culprit->identity.rank, thread->error);
            return;
        }
    }
}

void ucsd_describe_others(ucsd_job_t *job)
{
    UCSD_AUTO(ucsd_graph_release) ucsd_graph_t graph = ucsd_wait_graph(job);
    ucsd_rank_set_t behind = {0};
    ucsd_rank_set_t inside = {0};
    ucsd_rank_set_t outside = {0};
    size_t all = 0;

    if (!job->keeps_threads) {
        ucsd_keep_threads_of_verdict(job);
    }
    if (job->verdict.kind != UCSD_VERDICT_NONE && job->verdict.culprit != NULL &&
        job->verdict.culprit->mpi != NULL) {
        describe_returned_error(job, job->verdict.culprit);
        ucsd_look_behind_failure(job);
    }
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
