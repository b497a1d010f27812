/*
 * The messages that could still match a receive are at most those sent, less those received. Sends
 * are counted early and receives late, so every doubt makes that number larger.
 */
#include "analyze/messages.h"

#include "base/text.h"

#define UNBOUNDED INT64_MAX

/** Some of the messages to one rank on one communicator. UCSD_WILDCARD widens the selection. */
typedef struct {
    uint64_t comm;
    int destination;
    int source;
    int tag_class;
} selection_t;

void ucsd_messages_release(ucsd_messages_t *messages)
{
    ucsd_arena_release(&messages->arena);
}

const ucsd_wait_t *ucsd_wait_of(const ucsd_job_t *job, int rank)
{
    return rank >= 0 && rank < job->rank_count && job->ranks[rank].waiters != NULL
               ? &job->ranks[rank].waiters->wait
               : NULL;
}

bool ucsd_is_in_finalize(const ucsd_job_t *job, int rank)
{
    const ucsd_wait_t *wait = ucsd_wait_of(job, rank);

    return wait != NULL && wait->count > 0 && wait->operations->kind == UCSD_OPERATION_FINALIZE;
}

int ucsd_class_of(const ucsd_operation_t *operation)
{
    return ucsd_mpi_tag_class(operation->notice, operation->tag);
}

bool ucsd_is_of_notices(int tag_class)
{
    return tag_class >= UCSD_MPI_TAG_CLASSES;
}

static bool covers(int selector, int value)
{
    return selector == UCSD_WILDCARD || selector == value;
}

/* No wildcard takes a notice. */
static bool covers_class(int selector, int tag_class)
{
    return selector == tag_class || (selector == UCSD_WILDCARD && !ucsd_is_of_notices(tag_class));
}

const ucsd_list_t *ucsd_members_of(const ucsd_job_t *job, uint64_t comm)
{
    static const ucsd_list_t none;

    return ucsd_table_find(&job->index.communicators, &comm, sizeof(comm)) ?: &none;
}

static bool is_member(const ucsd_job_t *job, uint64_t comm, int rank)
{
    UCSD_FOR_EACH (ucsd_members_t, members, ucsd_members_of(job, comm)) {
        if (ucsd_rank_set_has(&members->ranks, rank)) {
            return true;
        }
    }
    return false;
}

static bool are_all_members_seen(const ucsd_job_t *job, uint64_t comm)
{
    size_t seen = 0;

    UCSD_FOR_EACH (ucsd_members_t, members, ucsd_members_of(job, comm)) {
        seen += ucsd_rank_set_size(&members->ranks);
        if (seen == (size_t)members->membership.size) {
            return true;
        }
    }
    return false;
}

static void add_tally(ucsd_mpi_tally_t *sum, ucsd_mpi_tally_t part)
{
    sum->count += part.count;
    sum->tags += part.tags;
}

/* Returns false if the source may have sent more. */
static bool sum_sent(const ucsd_job_t *job, selection_t selection, ucsd_mpi_tally_t *sum_p)
{
    const ucsd_rank_t *source = &job->ranks[selection.source];
    const ucsd_progress_t *progress = &source->progress;

    *sum_p = (ucsd_mpi_tally_t){0};
    for (size_t i = 0; i < progress->channel_count; i++) {
        const ucsd_channel_t channel = ucsd_channel_at(progress, i);

        if (channel.comm == selection.comm && channel.peer == UCSD_NO_PEER) {
            return false;
        }
        if (channel.comm == selection.comm && channel.peer == selection.destination &&
            covers_class(selection.tag_class, channel.tag_class)) {
            add_tally(sum_p, channel.sent);
        }
    }
    return source->has_progress && (progress->gaps & UCSD_GAP_LOST_COUNT) == 0 &&
           ((progress->gaps & UCSD_GAP_FORGOTTEN_SENDS) == 0 ||
            is_member(job, selection.comm, selection.source));
}

/* The receives that can have taken only messages of the selection. */
static ucsd_mpi_tally_t sum_received(const ucsd_job_t *job, selection_t selection)
{
    const ucsd_progress_t *progress = &job->ranks[selection.destination].progress;
    ucsd_mpi_tally_t sum = {0};

    for (size_t i = 0; i < progress->channel_count; i++) {
        const ucsd_channel_t channel = ucsd_channel_at(progress, i);

        if (channel.comm == selection.comm && covers(selection.source, channel.peer) &&
            covers_class(selection.tag_class, channel.tag_class)) {
            add_tally(&sum, channel.received);
        }
    }
    return sum;
}

/* Whether a receive from any source, or with any tag, may have taken one of the selection. */
static bool has_wildcard_receives(const ucsd_job_t *job, selection_t selection)
{
    const ucsd_progress_t *progress = &job->ranks[selection.destination].progress;

    for (size_t i = 0; i < progress->channel_count; i++) {
        const ucsd_channel_t channel = ucsd_channel_at(progress, i);

        if (channel.comm == selection.comm && !ucsd_is_of_notices(selection.tag_class) &&
            (channel.peer == UCSD_WILDCARD || channel.tag_class == UCSD_WILDCARD)) {
            return true;
        }
    }
    return false;
}

static uintptr_t *total_of(ucsd_messages_t *messages, uint64_t comm, int destination, int tag_class)
{
    const uint64_t key[] = {comm, (uint64_t)destination, (uint64_t)tag_class};

    return (uintptr_t *)ucsd_table_slot(&messages->totals, &messages->arena, key, sizeof(key));
}

static void find_totals(ucsd_messages_t *messages)
{
    const ucsd_job_t *job = messages->job;

    messages->has_totals = true;
    for (const ucsd_rank_t *rank = job->ranks; rank < job->ranks + job->rank_count; rank++) {
        messages->gaps |= rank->has_progress ? rank->progress.gaps : UCSD_GAP_FORGOTTEN_SENDS;
        for (size_t i = 0; i < rank->progress.channel_count; i++) {
            const ucsd_channel_t channel = ucsd_channel_at(&rank->progress, i);

            if (channel.peer == UCSD_NO_PEER) {
                *ucsd_table_slot(&messages->incomplete, &messages->arena, &channel.comm,
                                 sizeof(channel.comm)) = messages;
            } else if (channel.sent.count != 0 && !ucsd_is_of_notices(channel.tag_class)) {
                *total_of(messages, channel.comm, channel.peer, channel.tag_class) +=
                    channel.sent.count;
                *total_of(messages, channel.comm, channel.peer, UCSD_WILDCARD) +=
                    channel.sent.count;
            }
        }
    }
}

static bool sum_sent_by_all(ucsd_messages_t *messages, selection_t selection,
                            ucsd_mpi_tally_t *sum_p)
{
    if (!messages->has_totals) {
        find_totals(messages);
    }
    sum_p->count =
        (uint32_t)*total_of(messages, selection.comm, selection.destination, selection.tag_class);
    return (messages->gaps & UCSD_GAP_LOST_COUNT) == 0 &&
           ucsd_table_find(&messages->incomplete, &selection.comm, sizeof(selection.comm)) ==
               NULL &&
           ((messages->gaps & UCSD_GAP_FORGOTTEN_SENDS) == 0 ||
            are_all_members_seen(messages->job, selection.comm));
}

/* More receives than sends prove that some sends bypassed the layer. */
static int64_t count_unreceived(ucsd_messages_t *messages, selection_t selection)
{
    ucsd_mpi_tally_t sent;
    bool is_known = selection.source == UCSD_WILDCARD ? sum_sent_by_all(messages, selection, &sent)
                                                      : sum_sent(messages->job, selection, &sent);

    if (!is_known) {
        return UNBOUNDED;
    }

    int32_t difference = (int32_t)(sent.count - sum_received(messages->job, selection).count);
    return difference >= 0 ? difference : UNBOUNDED;
}

/* Which message a wildcard took is not recorded, but a wider selection includes it. */
static int64_t bound_unreceived(ucsd_messages_t *messages, selection_t selection)
{
    int64_t bound = count_unreceived(messages, selection);

    if (bound == 0 || bound == UNBOUNDED || !has_wildcard_receives(messages->job, selection)) {
        return bound;
    }

    const selection_t wider[] = {
        {selection.comm, selection.destination, selection.source, UCSD_WILDCARD},
        {selection.comm, selection.destination, UCSD_WILDCARD, selection.tag_class},
        {selection.comm, selection.destination, UCSD_WILDCARD, UCSD_WILDCARD}};
    for (size_t i = 0; i < UCSD_COUNT(wider); i++) {
        int64_t other = count_unreceived(messages, wider[i]);
        bound = UCSD_MIN(bound, other);
    }
    return bound;
}

/* If exactly one message of a source and a class is unreceived, the sums of tags give its tag. */
static bool find_only_tag(const ucsd_job_t *job, selection_t selection, int *tag_p)
{
    ucsd_mpi_tally_t received = sum_received(job, selection);
    ucsd_mpi_tally_t sent;

    if (selection.source < 0 || selection.tag_class < 0 || has_wildcard_receives(job, selection) ||
        !sum_sent(job, selection, &sent) || sent.count - received.count != 1) {
        return false;
    }
    *tag_p = (int)(sent.tags - received.tags);
    return true;
}

static size_t count_alike(const ucsd_wait_t *wait, const ucsd_operation_t *receive)
{
    size_t count = 0;

    for (const ucsd_operation_t *at = wait->operations; at < wait->operations + wait->count; at++) {
        count += at->is_awaited && at->kind == UCSD_OPERATION_RECEIVE &&
                 at->comm == receive->comm && at->peer == receive->peer &&
                 at->tag == receive->tag && at->notice == receive->notice;
    }
    return count;
}

static ucsd_outlook_t assess_receive(ucsd_messages_t *messages, int rank,
                                     const ucsd_operation_t *receive)
{
    const ucsd_wait_t *wait = ucsd_wait_of(messages->job, rank);
    selection_t selection = {receive->comm, rank, receive->peer, ucsd_class_of(receive)};
    int64_t unreceived = bound_unreceived(messages, selection);
    int tag;

    if (unreceived == UNBOUNDED) {
        return UCSD_OUTLOOK_UNKNOWN;
    }
    if (unreceived == 0 ||
        (wait->until == UCSD_UNTIL_ALL && (size_t)unreceived < count_alike(wait, receive)) ||
        (find_only_tag(messages->job, selection, &tag) && tag != receive->tag)) {
        return UCSD_OUTLOOK_NEVER_SENT;
    }

    /* After wildcards the bound may be too high, so it does not show that there is a message. */
    return has_wildcard_receives(messages->job, selection) ? UCSD_OUTLOOK_UNKNOWN
                                                           : UCSD_OUTLOOK_UNDER_WAY;
}

static bool has_posted_receive(const ucsd_wait_t *wait, uint64_t comm, unsigned notice, int source,
                               int tag)
{
    for (size_t i = 0; wait != NULL && i < wait->count; i++) {
        const ucsd_operation_t *at = &wait->operations[i];

        if (at->kind == UCSD_OPERATION_RECEIVE && (at->comm == comm || at->comm == 0) &&
            at->notice == notice && (at->peer == source || at->peer < 0) && covers(at->tag, tag)) {
            return true;
        }
    }
    return false;
}

/* A matched probe has taken its message, and from whom is not recorded. */
static bool has_matched_probe(const ucsd_wait_t *wait)
{
    for (size_t i = 0; wait != NULL && i < wait->count; i++) {
        if (strcmp(wait->operations[i].call, "MPI_Imrecv") == 0) {
            return true;
        }
    }
    return false;
}

static ucsd_outlook_t assess_send(ucsd_messages_t *messages, int rank, const ucsd_operation_t *send)
{
    static const char *const buffered[] = {"MPI_Bsend", "MPI_Ibsend", "MPI_Bsend_init", NULL};
    const ucsd_wait_t *other = ucsd_wait_of(messages->job, send->peer);
    selection_t selection = {send->comm, send->peer, rank, ucsd_class_of(send)};
    uint32_t gaps = messages->job->ranks[send->peer].progress.gaps;

    if (ucsd_is_one_of(send->call, buffered) ||
        has_posted_receive(other, send->comm, send->notice, rank, send->tag) ||
        bound_unreceived(messages, selection) == 0) {
        return UCSD_OUTLOOK_UNDER_WAY;
    }
    return (gaps & (UCSD_GAP_UNSEEN_RECEIVES | UCSD_GAP_LOST_COUNT)) != 0 ||
                   has_matched_probe(other)
               ? UCSD_OUTLOOK_UNKNOWN
               : UCSD_OUTLOOK_NEEDS_PEER;
}

static ucsd_outlook_t assess(ucsd_messages_t *messages, int rank, const ucsd_operation_t *operation)
{
    bool has_peer = operation->peer >= 0 && operation->peer < messages->job->rank_count;

    if (!operation->is_awaited) {
        return UCSD_OUTLOOK_NOT_AWAITED;
    }
    switch (operation->kind) {
    case UCSD_OPERATION_RECEIVE:
        return operation->comm != 0 && (has_peer || operation->peer == UCSD_WILDCARD)
                   ? assess_receive(messages, rank, operation)
                   : UCSD_OUTLOOK_UNKNOWN;
    case UCSD_OPERATION_SEND:
        return operation->comm != 0 && has_peer ? assess_send(messages, rank, operation)
                                                : UCSD_OUTLOOK_UNKNOWN;
    case UCSD_OPERATION_LOCK:
        /* After that call the rank may have the lock, and those who seem to may be queuing. */
        return ucsd_starts_with(operation->call, "MPI_Win_lock") ? UCSD_OUTLOOK_NEEDS_PEER
                                                                 : UCSD_OUTLOOK_UNKNOWN;
    case UCSD_OPERATION_UNKNOWN:
        return UCSD_OUTLOOK_UNKNOWN;
    default:
        return UCSD_OUTLOOK_NEEDS_PEER;
    }
}

const ucsd_outlook_t *ucsd_messages_assess(ucsd_messages_t *messages, int rank)
{
    const ucsd_wait_t *wait = ucsd_wait_of(messages->job, rank);

    if (wait->count >= messages->capacity) {
        messages->capacity = 2 * wait->count + 1;
        messages->outlooks = UCSD_NEW_ARRAY(&messages->arena, ucsd_outlook_t, messages->capacity);
    }
    for (size_t i = 0; i < wait->count; i++) {
        messages->outlooks[i] = assess(messages, rank, &wait->operations[i]);
    }
    return messages->outlooks;
}

bool ucsd_may_hold_up(const ucsd_wait_t *wait, const ucsd_outlook_t *outlooks, size_t index)
{
    if (outlooks[index] != UCSD_OUTLOOK_UNDER_WAY) {
        return outlooks[index] != UCSD_OUTLOOK_NOT_AWAITED;
    }
    for (size_t i = 0; i < wait->count; i++) {
        if (outlooks[i] != UCSD_OUTLOOK_UNDER_WAY && outlooks[i] != UCSD_OUTLOOK_NOT_AWAITED) {
            return false;
        }
    }
    return true;
}

bool ucsd_messages_find_stray(ucsd_messages_t *messages, int rank, const ucsd_operation_t *receive,
                              int *tag_p)
{
    for (int low_bits = 0; low_bits < UCSD_MPI_TAG_CLASSES; low_bits++) {
        int tag_class = ucsd_mpi_tag_class(receive->notice, low_bits);
        selection_t selection = {receive->comm, rank, receive->peer, tag_class};

        if (find_only_tag(messages->job, selection, tag_p) &&
            ucsd_mpi_tag_class(receive->notice, *tag_p) == tag_class &&
            !has_posted_receive(ucsd_wait_of(messages->job, rank), receive->comm, receive->notice,
                                receive->peer, *tag_p)) {
            return true;
        }
    }
    return false;
}

static bool overlap(int a, int b)
{
    return a < 0 || b < 0 || a == b;
}

bool ucsd_messages_find_unreceived(ucsd_messages_t *messages, int source,
                                   const ucsd_channel_t *channel, ucsd_unreceived_t *found)
{
    const ucsd_wait_t *wait = ucsd_wait_of(messages->job, channel->peer);
    selection_t selection = {channel->comm, channel->peer, source, channel->tag_class};

    /* Only of a rank that waits are the posted receives known. */
    if (wait == NULL || channel->sent.count == 0 || ucsd_is_of_notices(channel->tag_class) ||
        has_matched_probe(wait)) {
        return false;
    }

    /* The count is exact once the selection takes in all that a wildcard may have received. */
    const ucsd_progress_t *receiver = &messages->job->ranks[channel->peer].progress;
    for (size_t i = 0; i < receiver->channel_count; i++) {
        const ucsd_channel_t at = ucsd_channel_at(receiver, i);

        if (at.comm == channel->comm && at.peer == UCSD_NO_PEER) {
            return false;
        }
        if (at.comm == channel->comm && at.peer == UCSD_WILDCARD) {
            selection.source = UCSD_WILDCARD;
        }
        if (at.comm == channel->comm && at.tag_class == UCSD_WILDCARD) {
            selection.tag_class = UCSD_WILDCARD;
        }
    }
    for (const ucsd_operation_t *at = wait->operations; at < wait->operations + wait->count; at++) {
        if (at->kind == UCSD_OPERATION_RECEIVE && (at->comm == channel->comm || at->comm == 0) &&
            overlap(at->peer, selection.source) &&
            overlap(ucsd_class_of(at), selection.tag_class)) {
            return false;
        }
    }

    *found = (ucsd_unreceived_t){channel->comm, selection.source, UCSD_WILDCARD,
                                 count_unreceived(messages, selection)};
    find_only_tag(messages->job, selection, &found->tag);
    return receiver->gaps == 0 && found->count > 0 && found->count != UNBOUNDED;
}
