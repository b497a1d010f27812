/*
 * Why a rank does not get what it waits for. In a correct program too, messages lie unreceived
 * while their turn has not come, so each finding here asks for more than that one exists.
 */
#include "analyze/locks.h"
#include "analyze/messages.h"
#include "analyze/odd_rank.h"
#include "analyze/parting.h"
#include "analyze/verdict.h"

/* How many channels are looked into, so that a huge job stays quick. */
#define EXAMINED_MAX 4096

/* Some findings go through all ranks' channels, so only this many receives are tried for those. */
#define SEARCHES_MAX 16

/** A receive whose message was never sent. */
typedef struct {
    ucsd_job_t *job;
    ucsd_messages_t *messages;
    int rank;
    ucsd_operation_t receive;
} want_t;

static bool accuse_one(ucsd_job_t *job, int rank, const char *deed)
{
    ucsd_rank_set_t suspect = {0};

    ucsd_rank_set_add(&suspect, &job->arena, rank);
    ucsd_accuse(job, &suspect, deed);
    return true;
}

/* Either end may have the mistake. */
static bool accuse_pair(const want_t *want, int sender, const char *difference)
{
    ucsd_rank_set_t pair = {0};

    ucsd_rank_set_add(&pair, &want->job->arena, want->rank);
    ucsd_rank_set_add(&pair, &want->job->arena, sender);
    ucsd_accuse(want->job, &pair,
                SAY(want->job, "%s %s", ucsd_agree(&pair, "uses", "use"), difference));
    return true;
}

static const char *describe_tag(ucsd_job_t *job, int tag)
{
    return tag >= 0 ? SAY(job, " with tag %d", tag) : "";
}

/* ", in solve (tide.c:12)," or "" */
static const char *place_of(ucsd_job_t *job, int rank)
{
    const char *place = ucsd_job_place(job, rank);

    return place != NULL ? SAY(job, ", in %s,", place) : "";
}

static bool awaits(const ucsd_job_t *job, int rank, ucsd_operation_kind_t kind)
{
    const ucsd_wait_t *wait = ucsd_wait_of(job, rank);

    for (size_t i = 0; wait != NULL && i < wait->count; i++) {
        if (wait->operations[i].is_awaited && wait->operations[i].kind == kind) {
            return true;
        }
    }
    return false;
}

/* It has left the exchange of messages behind, and is not itself waiting for one. */
static bool has_moved_on(const ucsd_job_t *job, int rank)
{
    return (awaits(job, rank, UCSD_OPERATION_FINALIZE) ||
            awaits(job, rank, UCSD_OPERATION_MEETING) ||
            awaits(job, rank, UCSD_OPERATION_COLLECTIVE)) &&
           !awaits(job, rank, UCSD_OPERATION_SEND) && !awaits(job, rank, UCSD_OPERATION_RECEIVE);
}

static bool is_like(const ucsd_channel_t *channel, const ucsd_operation_t *receive)
{
    return channel->comm == receive->comm && !ucsd_is_of_notices(channel->tag_class) &&
           (receive->tag < 0 || channel->tag_class == ucsd_class_of(receive));
}

/* How many messages that are like the wanted one @a source has sent to @a destination, or to any.
 */
static uint64_t count_sent(const want_t *want, int source, int destination)
{
    const ucsd_progress_t *sender = &want->job->ranks[source].progress;
    uint64_t count = 0;

    for (size_t i = 0; i < sender->channel_count; i++) {
        const ucsd_channel_t channel = ucsd_channel_at(sender, i);

        if (is_like(&channel, &want->receive) &&
            (destination == UCSD_WILDCARD || channel.peer == destination)) {
            count += channel.sent.count;
        }
    }
    return count;
}

/* Whether @a source has sent one that is like the wanted one on @a channel, which nobody receives.
 */
static bool is_stray(const want_t *want, int source, const ucsd_channel_t *channel)
{
    ucsd_unreceived_t stray;

    return is_like(channel, &want->receive) &&
           ucsd_messages_find_unreceived(want->messages, source, channel, &stray) &&
           stray.source == source &&
           (stray.tag < 0 || want->receive.tag < 0 || stray.tag == want->receive.tag);
}

static bool blame_tag(const want_t *want)
{
    const ucsd_operation_t *receive = &want->receive;
    int tag;

    if (receive->peer < 0 || !ucsd_messages_find_stray(want->messages, want->rank, receive, &tag)) {
        return false;
    }
    return accuse_pair(
        want, receive->peer,
        receive->notice == UCSD_NOTICE_NONE
            ? SAY(want->job,
                  "different tags: rank %d has sent rank %d a message with tag %d, "
                  "but rank %d waits for tag %d",
                  receive->peer, want->rank, tag, want->rank, receive->tag)
            : SAY(want->job, "different tags in %s: rank %d gives tag %d, but rank %d gives tag %d",
                  receive->call, receive->peer, tag, want->rank, receive->tag));
}

static bool blame_comm(const want_t *want)
{
    ucsd_job_t *job = want->job;
    const ucsd_operation_t *receive = &want->receive;
    const ucsd_progress_t *sender = receive->peer >= 0 ? &job->ranks[receive->peer].progress : NULL;
    ucsd_unreceived_t stray;

    for (size_t i = 0; sender != NULL && i < sender->channel_count; i++) {
        const ucsd_channel_t channel = ucsd_channel_at(sender, i);

        if (channel.peer == want->rank && channel.comm != receive->comm &&
            ucsd_messages_find_unreceived(want->messages, receive->peer, &channel, &stray) &&
            stray.source == receive->peer && stray.tag == receive->tag) {
            return accuse_pair(
                want, receive->peer,
                SAY(job,
                    "different communicators: rank %d has sent rank %d a message%s on %s, but "
                    "rank %d waits for it on %s",
                    receive->peer, want->rank, describe_tag(job, stray.tag),
                    ucsd_comm_name(job, stray.comm), want->rank,
                    ucsd_comm_name(job, receive->comm)));
        }
    }
    return false;
}

/* The tag of the only message of a class that @a source has sent the rank in vain; or -1. */
static int find_unwanted_tag(const want_t *want, int source)
{
    const ucsd_progress_t *sender = &want->job->ranks[source].progress;
    ucsd_unreceived_t stray;

    for (size_t i = 0; i < sender->channel_count; i++) {
        const ucsd_channel_t channel = ucsd_channel_at(sender, i);

        if (channel.comm == want->receive.comm && channel.peer == want->rank &&
            channel.sent.count == 1 &&
            ucsd_messages_find_unreceived(want->messages, source, &channel, &stray)) {
            return (int)channel.sent.tags;
        }
    }
    return -1;
}

/* A sender that has also used the right tag may only be one step ahead. */
static bool blame_tag_of_wildcard(const want_t *want)
{
    ucsd_job_t *job = want->job;
    ucsd_rank_set_t senders = {0};
    int tag = -1;

    if (want->receive.peer >= 0 || want->receive.tag < 0) {
        return false;
    }
    for (int source = 0; source < UCSD_MIN(job->rank_count, EXAMINED_MAX); source++) {
        int own = count_sent(want, source, want->rank) == 0 ? find_unwanted_tag(want, source) : -1;

        if (own >= 0 && (tag < 0 || own == tag)) {
            tag = own;
            ucsd_rank_set_add(&senders, &job->arena, source);
        }
    }
    if (tag < 0) {
        return false;
    }

    const char *difference =
        SAY(job, "%s %s sent rank %d a message with tag %d, but rank %d waits for tag %d",
            ucsd_rank_set_phrase(&senders, &job->arena), ucsd_agree(&senders, "has", "have each"),
            want->rank, tag, want->rank, want->receive.tag);
    return ucsd_rank_set_size(&senders) == 1
               ? accuse_pair(want, ucsd_rank_set_first(&senders),
                             SAY(job, "different tags: %s", difference))
               : accuse_one(job, want->rank, SAY(job, "uses a different tag: %s", difference));
}

static size_t count_waiting_for(const ucsd_job_t *job, int source)
{
    size_t count = 0;

    for (int rank = 0; rank < job->rank_count; rank++) {
        const ucsd_wait_t *wait = ucsd_wait_of(job, rank);

        count += wait != NULL && wait->count > 0 &&
                 wait->operations->kind == UCSD_OPERATION_RECEIVE &&
                 wait->operations->peer == source;
    }
    return count;
}

/*
 * A sender that is blocked in its send may be going through a list, of which one rank has skipped
 * its receive. It would then have served others before, or others would be waiting for it.
 */
static bool blame_destination(const want_t *want)
{
    ucsd_job_t *job = want->job;
    int source = want->receive.peer;

    for (size_t i = 0; source >= 0 && i < job->ranks[source].progress.channel_count; i++) {
        const ucsd_channel_t channel = ucsd_channel_at(&job->ranks[source].progress, i);

        if (channel.peer == want->rank || !is_stray(want, source, &channel)) {
            continue;
        }

        bool is_only_send = awaits(job, source, UCSD_OPERATION_SEND) &&
                            count_sent(want, source, UCSD_WILDCARD) == channel.sent.count &&
                            count_waiting_for(job, source) == 1;
        if ((channel.peer == source || has_moved_on(job, channel.peer)) &&
            (has_moved_on(job, source) || is_only_send)) {
            return accuse_one(
                job, source,
                SAY(job,
                    "sends to a different peer: its message%s went to rank %d, which has not "
                    "received it, while rank %d waits for one from rank %d",
                    describe_tag(job, want->receive.tag), channel.peer, want->rank, source));
        }
    }
    return false;
}

/* The one rank other than the awaited that has sent the rank such a message in vain; or -1. */
static int find_other_source(const want_t *want)
{
    int found = -1;

    for (int source = 0; source < want->job->rank_count; source++) {
        const ucsd_progress_t *sender = &want->job->ranks[source].progress;

        for (size_t i = 0; i < sender->channel_count; i++) {
            const ucsd_channel_t channel = ucsd_channel_at(sender, i);

            if (channel.peer != want->rank || !is_like(&channel, &want->receive) ||
                channel.sent.count == 0) {
                continue;
            }

            /* A rank that hears from several may just be taking them in turn. */
            if ((found >= 0 && found != source) || source == want->receive.peer ||
                !is_stray(want, source, &channel)) {
                return -1;
            }
            found = source;
        }
    }
    return found;
}

/* Whether the awaited rank has the same trouble, as all do in a ring that runs the wrong way. */
static bool is_mirrored(const want_t *want)
{
    const ucsd_wait_t *wait = ucsd_wait_of(want->job, want->receive.peer);

    for (size_t i = 0; wait != NULL && i < wait->count; i++) {
        const want_t other = {want->job, want->messages, want->receive.peer, wait->operations[i]};

        if (other.receive.is_awaited && other.receive.kind == UCSD_OPERATION_RECEIVE &&
            other.receive.peer >= 0) {
            return find_other_source(&other) >= 0;
        }
    }
    return false;
}

static bool blame_source(const want_t *want)
{
    ucsd_job_t *job = want->job;
    int source = want->receive.peer >= 0 ? find_other_source(want) : -1;

    if (source < 0) {
        return false;
    }

    const char *difference =
        SAY(job, "rank %d waits for a message%s from rank %d, but has been sent one by rank %d",
            want->rank, describe_tag(job, want->receive.tag), want->receive.peer, source);
    if (is_mirrored(want)) {
        ucsd_accuse(job, &job->verdict.ranks,
                    SAY(job, "%s from different peers than send to them: %s",
                        ucsd_agree(&job->verdict.ranks, "receives", "receive"), difference));
        return true;
    }
    return (want->receive.peer == want->rank || has_moved_on(job, want->receive.peer)) &&
           accuse_one(job, want->rank, SAY(job, "receives from a different peer: %s", difference));
}

static bool is_member(const want_t *want, int rank)
{
    UCSD_FOR_EACH (ucsd_members_t, members, ucsd_members_of(want->job, want->receive.comm)) {
        if (ucsd_rank_set_has(&members->ranks, rank)) {
            return true;
        }
    }
    return false;
}

/*
 * Where most ranks have sent equally many such messages, those that have sent fewer and gone on.
 * @a destination is the waiting rank, as for a master; or any, as in a ring.
 */
static bool blame_missing_send(const want_t *want, int destination)
{
    ucsd_job_t *job = want->job;
    ucsd_rank_set_t usual = {0};
    ucsd_rank_set_t odd = {0};
    uint64_t most = 0;

    for (int rank = 0; rank < job->rank_count; rank++) {
        uint64_t count = rank != destination ? count_sent(want, rank, destination) : 0;

        most = UCSD_MAX(most, count);
    }
    for (int rank = 0; rank < job->rank_count && most > 0; rank++) {
        bool is_asked = want->receive.peer == UCSD_WILDCARD || want->receive.peer == rank;

        if (rank != destination && count_sent(want, rank, destination) == most) {
            ucsd_rank_set_add(&usual, &job->arena, rank);
        } else if (is_asked && has_moved_on(job, rank) && is_member(want, rank)) {
            ucsd_rank_set_add(&odd, &job->arena, rank);
        }
    }

    /* In a ring, all the others must agree. */
    size_t needed = destination == UCSD_WILDCARD ? (size_t)UCSD_MAX(job->rank_count - 1, 2)
                                                 : ucsd_rank_set_size(&odd) + 1;
    if (odd.count == 0 || ucsd_rank_set_size(&usual) < needed) {
        return false;
    }

    int first = ucsd_rank_set_first(&odd);
    ucsd_accuse(job, &odd,
                SAY(job, "%s gone on to %s%s without sending a message%s that rank %d waits for",
                    ucsd_agree(&odd, "has", "have"), ucsd_wait_of(job, first)->call,
                    place_of(job, first), describe_tag(job, want->receive.tag), want->rank));
    ucsd_verdict_add(job, "Of such messages, rank %d has sent %lu, and %s have each sent %lu.",
                     first, count_sent(want, first, destination),
                     ucsd_rank_set_phrase(&usual, &job->arena), most);
    ucsd_explain_unreceived(job);
    return true;
}

static bool blame_missing_call(const want_t *want)
{
    ucsd_job_t *job = want->job;
    const ucsd_operation_t *receive = &want->receive;
    const char *comm = ucsd_comm_name(job, receive->comm);

    if (receive->notice == UCSD_NOTICE_READY && receive->peer == want->rank) {
        return accuse_one(job, want->rank,
                          SAY(job,
                              "waits for a partitioned send on %s, and has not called MPI_Pready "
                              "for all of its partitions",
                              comm));
    }
    return receive->notice != UCSD_NOTICE_LEADER && has_moved_on(job, receive->peer) &&
           accuse_one(job, receive->peer,
                      SAY(job, "has gone on to %s without calling %s for rank %d on %s",
                          ucsd_wait_of(job, receive->peer)->call, ucsd_notice_call(receive->notice),
                          want->rank, comm));
}

static bool blame_sent_otherwise(const want_t *want)
{
    return blame_tag(want) ||
           (want->receive.notice == UCSD_NOTICE_NONE ? blame_comm(want) : blame_missing_call(want));
}

static bool blame_by_search(const want_t *want)
{
    return want->receive.notice == UCSD_NOTICE_NONE &&
           (blame_tag_of_wildcard(want) || blame_destination(want) || blame_source(want) ||
            blame_missing_send(want, want->rank) || blame_missing_send(want, UCSD_WILDCARD));
}

static bool try_receives(ucsd_job_t *job, bool (*blame)(const want_t *want), size_t limit)
{
    UCSD_AUTO(ucsd_messages_release) ucsd_messages_t messages = {.job = job};

    UCSD_FOR_EACH_RANK (rank, &job->verdict.ranks) {
        const ucsd_wait_t *wait = ucsd_wait_of(job, rank);
        const ucsd_outlook_t *outlooks =
            wait != NULL ? ucsd_messages_assess(&messages, rank) : NULL;

        for (size_t i = 0; wait != NULL && i < wait->count; i++) {
            if (outlooks[i] != UCSD_OUTLOOK_NEVER_SENT) {
                continue;
            }
            if (blame(&(want_t){job, &messages, rank, wait->operations[i]})) {
                return true;
            }
            if (--limit == 0) {
                return false;
            }
        }
    }
    return false;
}

/* Of ranks that each hold a lock and wait for another, none is the odd one. */
static bool blame_lock(ucsd_job_t *job)
{
    size_t searches = 0;
    int holder;

    UCSD_FOR_EACH_RANK (rank, &job->verdict.ranks) {
        const ucsd_wait_t *wait = ucsd_wait_of(job, rank);
        const ucsd_operation_t *lock = wait != NULL && wait->count > 0 ? wait->operations : NULL;

        if (lock != NULL && lock->kind == UCSD_OPERATION_LOCK && searches++ < SEARCHES_MAX &&
            ucsd_find_lock_holders(job, rank, lock, &holder, 1) > 0 &&
            ucsd_wait_of(job, holder) != NULL && !awaits(job, holder, UCSD_OPERATION_LOCK)) {
            return accuse_one(
                job, holder,
                SAY(job,
                    "has gone on to %s while it holds a lock on %s, for which rank %d waits in %s",
                    ucsd_wait_of(job, holder)->call, ucsd_comm_name(job, lock->comm), rank,
                    lock->call));
        }
    }
    return false;
}

bool ucsd_blame_near_miss(ucsd_job_t *job)
{
    /* In a huge job, one search costs as much as the rest of the verdict. */
    size_t searches = job->rank_count > EXAMINED_MAX ? 1 : SEARCHES_MAX;

    return try_receives(job, blame_sent_otherwise, SIZE_MAX) ||
           try_receives(job, blame_by_search, searches) || blame_lock(job);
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

    for (int rank = 0; rank < job->rank_count && examined < EXAMINED_MAX; rank++) {
        const ucsd_progress_t *sender = &job->ranks[rank].progress;
        bool is_blamed = ucsd_rank_set_has(&job->verdict.ranks, rank);

        for (size_t i = 0; i < sender->channel_count; i++) {
            const ucsd_channel_t channel = ucsd_channel_at(sender, i);
            ucsd_unreceived_t left;

            if (!is_blamed && !ucsd_rank_set_has(&job->verdict.ranks, channel.peer)) {
                continue;
            }
            examined++;
            if (!is_sending(job, rank, &channel) &&
                ucsd_messages_find_unreceived(&messages, rank, &channel, &left)) {
                ucsd_verdict_add(
                    job, "Rank %d has not received %s%s that %s sent it on %s.", channel.peer,
                    left.count == 1 ? "a message" : SAY(job, "%ld messages", left.count),
                    describe_tag(job, left.tag),
                    left.source >= 0 ? SAY(job, "rank %d", left.source) : "other ranks",
                    ucsd_comm_name(job, left.comm));
                return;
            }
        }
    }
}
