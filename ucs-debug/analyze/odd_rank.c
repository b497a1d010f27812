#include "analyze/odd_rank.h"

#include "analyze/messages.h"
#include "analyze/parting.h"
#include "analyze/verdict.h"

/* How many ranks, communicators or channels are looked at, so that a huge job stays quick. */
#define EXAMINED_MAX 64

static const char *phrase(ucsd_job_t *job, ucsd_rank_set_t *ranks)
{
    return ucsd_rank_set_phrase(ranks, &job->arena);
}

void ucsd_accuse(ucsd_job_t *job, ucsd_rank_set_t *suspects, const char *deed)
{
    ucsd_verdict_t *verdict = &job->verdict;

    verdict->suspects = *suspects;
    verdict->summary = SAY(job, "%s%s %s",
                           verdict->kind == UCSD_VERDICT_DEADLOCK ? "deadlock: "
                           : verdict->kind == UCSD_VERDICT_HANG   ? "hang: "
                                                                  : "",
                           ucsd_job_who(job, &verdict->suspects), deed);
}

static const char *place_of(ucsd_job_t *job, ucsd_rank_set_t *ranks)
{
    const char *place = ucsd_job_place(job, ucsd_rank_set_first(ranks));

    return place != NULL ? SAY(job, ", in %s", place) : "";
}

/* The first of the collectives that a rank waits for, or NULL. */
static const ucsd_operation_t *collective_of(const ucsd_job_t *job, int rank)
{
    const ucsd_wait_t *wait = ucsd_wait_of(job, rank);

    for (size_t i = 0; wait != NULL && i < wait->count; i++) {
        if (wait->operations[i].is_awaited && wait->operations[i].number != 0) {
            return &wait->operations[i];
        }
    }
    return NULL;
}

/* The different collectives that the verdict's ranks wait for. */
static ucsd_list_t list_collectives(ucsd_job_t *job)
{
    ucsd_list_t collectives = {0};
    ucsd_table_t seen = {0};

    UCSD_FOR_EACH_RANK (rank, &job->verdict.ranks) {
        const ucsd_operation_t *collective = collective_of(job, rank);

        if (collective != NULL && collectives.count < EXAMINED_MAX &&
            ucsd_table_add(&seen, &job->arena, (uint64_t[]){collective->comm, collective->number},
                           2 * sizeof(uint64_t))) {
            ucsd_list_add(&collectives, &job->arena, collective);
        }
    }
    return collectives;
}

static const char *describe_contents(ucsd_job_t *job, const ucsd_past_call_t *call)
{
    return call->type != NULL ? SAY(job, "%ld %s", call->count, call->type)
                              : SAY(job, "%ld of a type of %d bytes", call->count, call->type_size);
}

/* What follows the odd ranks in a sentence. */
static const char *describe_mismatch(ucsd_job_t *job, ucsd_parting_t *parting)
{
    const ucsd_past_call_t *odd = parting->odd.call;
    const ucsd_past_call_t *usual = parting->usual.call;
    const char *others = phrase(job, &parting->usual.ranks);
    const char *where = SAY(job, "collective #%lu on %s", parting->number, parting->comm_name);
    const char *what = "operation";
    const char *contrast;

    switch (parting->difference) {
    case UCSD_DIFFERS_IN_CALL:
        return SAY(job, "%s %s while %s %s %s, as %s",
                   ucsd_agree(&parting->odd.ranks, "calls", "call"), odd->call, others,
                   ucsd_agree(&parting->usual.ranks, "calls", "call"), usual->call, where);
    case UCSD_DIFFERS_IN_ROOT:
        what = "root";
        contrast = SAY(job, "%d against %d", odd->root, usual->root);
        break;
    case UCSD_DIFFERS_IN_SIZE:
        what = odd->count != usual->count ? "count" : "size of datatype";
        contrast =
            SAY(job, "%s against %s", describe_contents(job, odd), describe_contents(job, usual));
        break;
    default:
        contrast = SAY(job, "%s against %s", odd->op, usual->op);
        break;
    }
    return SAY(job, "%s %s a different %s than %s: %s, in %s",
               ucsd_agree(&parting->odd.ranks, "gives", "give"), odd->call, what, others, contrast,
               where);
}

static void explain_mismatch(ucsd_job_t *job, ucsd_parting_t *parting)
{
    size_t lines = job->verdict.details.count;
    const char *place = ucsd_past_call_place(job, parting->odd.call);

    ucsd_explain_parting(job, parting);
    if (job->verdict.details.count == lines && place[0] != '\0') {
        ucsd_verdict_add(job, "The call of %s is%s.", phrase(job, &parting->odd.ranks),
                         place + strlen(","));
    }
}

static bool find_awaited_mismatch(ucsd_job_t *job, ucsd_parting_t *parting)
{
    ucsd_list_t collectives = list_collectives(job);

    UCSD_FOR_EACH (const ucsd_operation_t, collective, &collectives) {
        if (ucsd_find_mismatch(job, collective->comm, collective->number, parting)) {
            return true;
        }
    }
    return false;
}

/* The ranks that wait for @a collective and for nothing else. False if a member has yet to call it.
 */
static bool find_left_behind(ucsd_job_t *job, const ucsd_operation_t *collective,
                             ucsd_rank_set_t *behind)
{
    size_t gone = 0;

    UCSD_FOR_EACH (ucsd_members_t, members, ucsd_members_of(job, collective->comm)) {
        if (members->membership.collectives < collective->number) {
            return false;
        }
        UCSD_FOR_EACH_RANK (rank, &members->ranks) {
            const ucsd_operation_t *own = collective_of(job, rank);

            if (own == NULL || own->comm != collective->comm || own->number != collective->number) {
                gone++;
            } else if (ucsd_wait_of(job, rank)->count == 1) {
                ucsd_rank_set_add(behind, &job->arena, rank);
            }
        }
    }
    return gone > 0 && behind->count > 0;
}

static bool blame_left_behind(ucsd_job_t *job)
{
    ucsd_list_t collectives = list_collectives(job);

    UCSD_FOR_EACH (const ucsd_operation_t, collective, &collectives) {
        ucsd_rank_set_t behind = {0};

        if (find_left_behind(job, collective, &behind)) {
            ucsd_accuse(job, &behind,
                        SAY(job, "%s still in %s #%lu on %s%s, which the other ranks have left",
                            ucsd_agree(&behind, "is", "are"), collective->call, collective->number,
                            ucsd_comm_name(job, collective->comm), place_of(job, &behind)));
            ucsd_verdict_add(
                job, "Try: unless the data are still on their way, check that each count that "
                     "it receives is one that is sent; a count of 0 may send nothing.");
            return true;
        }
    }
    return false;
}

bool ucsd_blame_mismatch(ucsd_job_t *job)
{
    ucsd_parting_t parting;

    if (!find_awaited_mismatch(job, &parting)) {
        return job->verdict.kind == UCSD_VERDICT_HANG && blame_left_behind(job);
    }
    job->verdict.cause = "collective-mismatch";
    ucsd_accuse(job, &parting.odd.ranks, describe_mismatch(job, &parting));
    explain_mismatch(job, &parting);
    return true;
}

static uint64_t id_of(const ucsd_list_t *comm)
{
    return ((const ucsd_members_t *)comm->items[0])->membership.comm;
}

void ucsd_look_behind_failure(ucsd_job_t *job)
{
    ucsd_verdict_t *verdict = &job->verdict;
    ucsd_parting_t parting;
    bool is_in_it = find_awaited_mismatch(job, &parting);
    bool is_found = is_in_it;

    for (size_t i = 0; i < UCSD_MIN(job->memberships.count, EXAMINED_MAX) && !is_found; i++) {
        is_found = ucsd_find_mismatch(job, id_of(job->memberships.items[i]), 0, &parting);
    }
    if (!is_found) {
        return;
    }

    const char *deed = describe_mismatch(job, &parting);
    if (is_in_it && verdict->kind == UCSD_VERDICT_MPI_ERROR) {
        ucsd_list_t details = verdict->details;

        verdict->details = (ucsd_list_t){0};
        ucsd_verdict_add(job, "As a result, %s.", verdict->summary);
        UCSD_FOR_EACH (const char, line, &details) {
            ucsd_verdict_add(job, "%s", line);
        }
        ucsd_accuse(job, &parting.odd.ranks, deed);
    } else {
        ucsd_verdict_add(job, "The collectives do not match: %s %s.",
                         phrase(job, &parting.odd.ranks), deed);
    }
    explain_mismatch(job, &parting);
}

/* Of the collectives that are awaited, the one that sets the fewest ranks apart. */
static bool find_absence(ucsd_job_t *job, ucsd_parting_t *best)
{
    ucsd_list_t collectives = list_collectives(job);
    size_t least = SIZE_MAX;

    UCSD_FOR_EACH (const ucsd_operation_t, collective, &collectives) {
        ucsd_parting_t parting;
        int absent = ucsd_first_absent(job, collective, &job->verdict.ranks);

        if (absent < 0 || !ucsd_find_missed(job, collective->comm, absent, &parting)) {
            continue;
        }

        /* That few ranks lack a call says more than that few make one. */
        size_t weight = 2 * ucsd_rank_set_size(&parting.odd.ranks) + (parting.odd.call != NULL);
        if (weight < least) {
            least = weight;
            *best = parting;
        }
    }
    return least != SIZE_MAX;
}

/* Whether @a rank waits in the very call that others have made on another communicator. */
static bool blame_other_comm(ucsd_job_t *job, int rank)
{
    const ucsd_operation_t *own = collective_of(job, rank);

    for (size_t i = 0; own != NULL && i < UCSD_MIN(job->memberships.count, EXAMINED_MAX); i++) {
        uint64_t comm = id_of(job->memberships.items[i]);
        ucsd_parting_t parting;

        if (comm != own->comm && ucsd_find_missed(job, comm, rank, &parting) &&
            parting.usual.call != NULL && strcmp(parting.usual.call->call, own->call) == 0) {
            job->verdict.cause = "communicator-mismatch";
            ucsd_accuse(job, &parting.odd.ranks,
                        SAY(job, "%s %s on a different communicator than %s: on %s, not on %s",
                            ucsd_agree(&parting.odd.ranks, "calls", "call"), own->call,
                            phrase(job, &parting.usual.ranks), own->comm_name ?: "another one",
                            parting.comm_name));
            return true;
        }
    }
    return false;
}

static void accuse_of_extra_call(ucsd_job_t *job, ucsd_parting_t *parting)
{
    ucsd_rank_set_t *odd = &parting->odd.ranks;

    ucsd_accuse(job, odd,
                SAY(job, "%s called %s on %s%s, and %s %s not", ucsd_agree(odd, "has", "have"),
                    parting->odd.call->call, parting->comm_name,
                    ucsd_past_call_place(job, parting->odd.call),
                    phrase(job, &parting->usual.ranks),
                    ucsd_agree(&parting->usual.ranks, "has", "have")));
}

/* Whether the sender of @a receive, and no other rank, has broadcast or scattered in its place. */
static bool find_lone_root(ucsd_job_t *job, int rank, const ucsd_operation_t *receive,
                           ucsd_parting_t *parting)
{
    if (!ucsd_find_missed(job, receive->comm, rank, parting)) {
        return false;
    }
    if (parting->odd.call == NULL) {
        ucsd_side_t absent = parting->odd;

        parting->odd = parting->usual;
        parting->usual = absent;
    }
    return ucsd_rank_set_size(&parting->odd.ranks) == 1 &&
           ucsd_rank_set_first(&parting->odd.ranks) == receive->peer &&
           (strcmp(parting->odd.call->call, "MPI_Bcast") == 0 ||
            ucsd_starts_with(parting->odd.call->call, "MPI_Scatter"));
}

bool ucsd_blame_lone_root(ucsd_job_t *job)
{
    size_t examined = 0;

    UCSD_FOR_EACH_RANK (rank, &job->verdict.ranks) {
        const ucsd_wait_t *wait = ucsd_wait_of(job, rank);
        ucsd_parting_t parting;

        if (wait != NULL && wait->count == 1 && wait->operations->kind == UCSD_OPERATION_RECEIVE &&
            examined++ < EXAMINED_MAX && find_lone_root(job, rank, wait->operations, &parting)) {
            accuse_of_extra_call(job, &parting);
            ucsd_verdict_add(job, "Try: every rank must call %s; a receive does not match it.",
                             parting.odd.call->call);
            return true;
        }
    }
    return false;
}

bool ucsd_blame_absence(ucsd_job_t *job)
{
    ucsd_parting_t parting;

    if (!find_absence(job, &parting)) {
        return false;
    }

    ucsd_rank_set_t *odd = &parting.odd.ranks;
    const char *others = phrase(job, &parting.usual.ranks);
    if (blame_other_comm(job, ucsd_rank_set_first(odd))) {
        return true;
    }
    if (parting.odd.call != NULL) {
        accuse_of_extra_call(job, &parting);
    } else {
        ucsd_accuse(job, odd,
                    SAY(job, "%s not called %s on %s, as %s %s%s", ucsd_agree(odd, "has", "have"),
                        parting.usual.call->call, parting.comm_name, others,
                        ucsd_agree(&parting.usual.ranks, "has", "have"),
                        ucsd_past_call_place(job, parting.usual.call)));
    }
    ucsd_explain_parting(job, &parting);
    return true;
}

void ucsd_blame_finalize(ucsd_job_t *job, ucsd_rank_set_t *finished)
{
    ucsd_rank_set_t finalizing = {0};
    ucsd_rank_set_t rest = {0};
    ucsd_parting_t parting;

    for (int rank = 0; rank < job->rank_count; rank++) {
        ucsd_rank_set_add(ucsd_is_in_finalize(job, rank) ? &finalizing : &rest, &job->arena, rank);
    }

    const ucsd_wait_t *wait = ucsd_wait_of(job, ucsd_rank_set_first(&rest));
    if (ucsd_rank_set_size(&rest) == 1 && ucsd_rank_set_size(&finalizing) > 1 && wait != NULL) {
        ucsd_accuse(job, &rest,
                    SAY(job, "waits in %s%s, while all other ranks have gone on to MPI_Finalize",
                        ucsd_wait_describe(wait, &job->arena), place_of(job, &rest)));
    } else {
        ucsd_accuse(job, finished,
                    SAY(job, "%s in MPI_Finalize while others wait for %s",
                        ucsd_agree(finished, "is", "are"), ucsd_agree(finished, "it", "them")));
    }
    if (find_absence(job, &parting)) {
        ucsd_explain_parting(job, &parting);
    }
}
