#include "analyze/odd_rank.h"

#include "analyze/messages.h"
#include "analyze/parting.h"
#include "analyze/verdict.h"

/* How many ranks, communicators or channels are looked at, so that a huge job stays quick. */
#define EXAMINED_MAX 64

#define SAY(job, ...) ucsd_strf(&(job)->arena, __VA_ARGS__)

static const char *phrase(ucsd_job_t *job, ucsd_rank_set_t *ranks)
{
    return ucsd_rank_set_phrase(ranks, &job->arena);
}

static void accuse(ucsd_job_t *job, ucsd_rank_set_t *suspects, const char *deed)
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
        contrast = SAY(job, "%ld %s against %ld %s", odd->count, odd->type ?: "elements",
                       usual->count, usual->type ?: "elements");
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

bool ucsd_blame_mismatch(ucsd_job_t *job)
{
    ucsd_parting_t parting;

    if (!find_awaited_mismatch(job, &parting)) {
        return false;
    }
    job->verdict.cause = "collective-mismatch";
    accuse(job, &parting.odd.ranks, describe_mismatch(job, &parting));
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
        accuse(job, &parting.odd.ranks, deed);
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
            accuse(job, &parting.odd.ranks,
                   SAY(job, "%s %s on a different communicator than %s: on %s, not on %s",
                       ucsd_agree(&parting.odd.ranks, "calls", "call"), own->call,
                       phrase(job, &parting.usual.ranks), own->comm_name ?: "another one",
                       parting.comm_name));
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
        accuse(job, odd,
               SAY(job, "%s called %s on %s%s, and %s %s not", ucsd_agree(odd, "has", "have"),
                   parting.odd.call->call, parting.comm_name,
                   ucsd_past_call_place(job, parting.odd.call), others,
                   ucsd_agree(&parting.usual.ranks, "has", "have")));
    } else {
        accuse(job, odd,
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
        accuse(job, &rest,
               SAY(job, "waits in %s%s, while all other ranks have gone on to MPI_Finalize",
                   ucsd_wait_describe(wait, &job->arena), place_of(job, &rest)));
    } else {
        accuse(job, finished,
               SAY(job, "%s in MPI_Finalize while others wait for %s",
                   ucsd_agree(finished, "is", "are"), ucsd_agree(finished, "it", "them")));
    }
    if (find_absence(job, &parting)) {
        ucsd_explain_parting(job, &parting);
    }
}

static const char *describe_tag(ucsd_job_t *job, int tag)
{
    return tag >= 0 ? SAY(job, " with tag %d", tag) : "";
}

/* What sets a message of the peer of @a receive apart from the one that is awaited, or NULL. */
static const char *describe_near_miss(ucsd_messages_t *messages, int rank,
                                      const ucsd_operation_t *receive)
{
    ucsd_job_t *job = messages->job;
    const ucsd_progress_t *sender = &job->ranks[receive->peer].progress;
    ucsd_unreceived_t stray;
    int tag;

    if (ucsd_messages_find_stray(messages, rank, receive, &tag)) {
        return SAY(job,
                   "different tags: rank %d has sent rank %d a message with tag %d, but rank %d "
                   "waits for tag %d",
                   receive->peer, rank, tag, rank, receive->tag);
    }
    for (size_t i = 0; i < sender->channel_count; i++) {
        const ucsd_channel_t *channel = &sender->channels[i];

        if (channel->peer == rank && channel->comm != receive->comm &&
            ucsd_messages_find_unreceived(messages, receive->peer, channel, &stray) &&
            stray.source == receive->peer && stray.tag == receive->tag) {
            return SAY(job,
                       "different communicators: rank %d has sent rank %d a message%s on %s, but "
                       "rank %d waits for it on %s",
                       receive->peer, rank, describe_tag(job, stray.tag),
                       ucsd_comm_name(job, stray.comm), rank, ucsd_comm_name(job, receive->comm));
        }
    }
    return NULL;
}

bool ucsd_blame_near_miss(ucsd_job_t *job)
{
    UCSD_AUTO(ucsd_messages_release) ucsd_messages_t messages = {.job = job};

    UCSD_FOR_EACH_RANK (rank, &job->verdict.ranks) {
        const ucsd_wait_t *wait = ucsd_wait_of(job, rank);
        const ucsd_outlook_t *outlooks =
            wait != NULL ? ucsd_messages_assess(&messages, rank) : NULL;

        for (size_t i = 0; wait != NULL && i < wait->count; i++) {
            const ucsd_operation_t *receive = &wait->operations[i];
            const char *miss = outlooks[i] == UCSD_OUTLOOK_NEVER_SENT && receive->peer >= 0
                                   ? describe_near_miss(&messages, rank, receive)
                                   : NULL;
            ucsd_rank_set_t pair = {0};

            if (miss != NULL) {
                ucsd_rank_set_add(&pair, &job->arena, rank);
                ucsd_rank_set_add(&pair, &job->arena, receive->peer);
                accuse(job, &pair, SAY(job, "%s %s", ucsd_agree(&pair, "uses", "use"), miss));
                return true;
            }
        }
    }
    return false;
}

/* The verdict shows such a send anyway. */
static bool is_sending(const ucsd_job_t *job, int rank, const ucsd_channel_t *channel)
{
    const ucsd_wait_t *wait = ucsd_wait_of(job, rank);

    for (size_t i = 0; wait != NULL && i < wait->count; i++) {
        const ucsd_operation_t *send = &wait->operations[i];

        if (send->is_awaited && send->kind == UCSD_OPERATION_SEND && send->peer == channel->peer) {
            return true;
        }
    }
    return false;
}

void ucsd_explain_unreceived(ucsd_job_t *job)
{
    UCSD_AUTO(ucsd_messages_release) ucsd_messages_t messages = {.job = job};
    size_t examined = 0;

    for (int rank = 0; rank < job->rank_count && examined < (size_t)EXAMINED_MAX * EXAMINED_MAX;
         rank++) {
        const ucsd_progress_t *sender = &job->ranks[rank].progress;
        bool is_blamed = ucsd_rank_set_has(&job->verdict.ranks, rank);

        for (size_t i = 0; i < sender->channel_count; i++) {
            const ucsd_channel_t *channel = &sender->channels[i];
            ucsd_unreceived_t left;

            if (!is_blamed && !ucsd_rank_set_has(&job->verdict.ranks, channel->peer)) {
                continue;
            }
            examined++;
            if (!is_sending(job, rank, channel) &&
                ucsd_messages_find_unreceived(&messages, rank, channel, &left)) {
                ucsd_verdict_add(
                    job, "Rank %d has not received %s%s that %s sent it on %s.", channel->peer,
                    left.count == 1 ? "a message" : SAY(job, "%ld messages", left.count),
                    describe_tag(job, left.tag),
                    left.source >= 0 ? SAY(job, "rank %d", left.source) : "other ranks",
                    ucsd_comm_name(job, left.comm));
                return;
            }
        }
    }
}
