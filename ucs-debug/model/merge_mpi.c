/* Merging the ranks' MPI state. Ranks that wait alike, or have come equally far, share an entry. */
#include "model/merge.h"

static uint64_t intern_and_hash(ucsd_job_t *job, ucsd_wait_t *wait)
{
    wait->call = ucsd_job_text(job, wait->call);

    const uint64_t head[] = {(uint64_t)wait->call, wait->until, wait->is_polling,
                             wait->is_one_of_many};
    uint64_t hash = ucsd_hash(UCSD_HASH_SEED, head, sizeof(head));
    for (ucsd_operation_t *at = wait->operations; at < wait->operations + wait->count; at++) {
        at->call = ucsd_job_text(job, at->call);
        at->comm_name = ucsd_job_text(job, at->comm_name);

        const uint64_t fields[] = {(uint64_t)at->call, at->comm, at->number,
                                   (uint64_t)(uint32_t)at->peer << 32 | (uint32_t)at->tag,
                                   (uint64_t)at->kind << 16 | (uint64_t)at->notice << 8 |
                                       (uint64_t)at->is_exclusive << 1 | at->is_awaited};
        hash = ucsd_hash(hash, fields, sizeof(fields));
    }
    return hash;
}

void ucsd_job_add_wait(ucsd_job_t *job, const ucsd_wait_t *given, ucsd_rank_set_t *ranks)
{
    size_t size = given->count * sizeof(*given->operations);
    ucsd_wait_t wait = *given;

    wait.operations = ucsd_checked(ucsd_arena_copy(&job->scratch, given->operations, size));

    uint64_t key = intern_and_hash(job, &wait);
    void **slot = ucsd_table_slot(&job->index.waiters, &job->arena, &key, sizeof(key));
    ucsd_waiters_t *waiters = *slot;

    if (waiters == NULL) {
        waiters = *slot = UCSD_NEW(&job->arena, ucsd_waiters_t);
        waiters->wait = wait;
        waiters->wait.operations =
            ucsd_checked(ucsd_arena_copy(&job->arena, wait.operations, size));
        ucsd_list_add(&job->waiters, &job->arena, waiters);
    }
    ucsd_arena_reset(&job->scratch);

    /* A rank that was read twice may have moved on, and only its first state counts. */
    UCSD_FOR_EACH_RANK (number, ranks) {
        ucsd_rank_t *rank = ucsd_job_rank(job, number);

        if (rank->waiters == NULL && !rank->has_progress) {
            rank->waiters = waiters;
            ucsd_rank_set_add(&waiters->ranks, &job->arena, number);
        }
    }
}

static ucsd_members_t *find_members(ucsd_job_t *job, ucsd_membership_t membership)
{
    membership.name = ucsd_job_text(job, membership.name);
    membership.history = ucsd_job_text(job, membership.history);
    membership.origin = ucsd_job_text(job, membership.origin);
    membership.exclusive_locks = ucsd_job_text(job, membership.exclusive_locks);
    membership.shared_locks = ucsd_job_text(job, membership.shared_locks);

    const uint64_t key[] = {membership.comm,
                            membership.collectives,
                            membership.latest,
                            (uint64_t)membership.history,
                            (uint64_t)membership.exclusive_locks,
                            (uint64_t)membership.shared_locks};
    void **slot = ucsd_table_slot(&job->index.members, &job->arena, key, sizeof(key));

    if (*slot == NULL) {
        void **comm = ucsd_table_slot(&job->index.communicators, &job->arena, key, sizeof(key[0]));
        ucsd_members_t *members = *slot = UCSD_NEW(&job->arena, ucsd_members_t);

        if (*comm == NULL) {
            ucsd_list_add(&job->memberships, &job->arena,
                          *comm = UCSD_NEW(&job->arena, ucsd_list_t));
        }
        members->membership = membership;
        ucsd_list_add(*comm, &job->arena, members);
    }
    return *slot;
}

void ucsd_job_add_membership(ucsd_job_t *job, const ucsd_membership_t *membership,
                             ucsd_rank_set_t *ranks)
{
    int first = ucsd_rank_set_first(ranks);

    if (first >= 0 && !ucsd_job_rank(job, first)->has_progress) {
        ucsd_job_rank(job, ranks->ranges[ranks->count - 1].last);
        ucsd_rank_set_add_all(&find_members(job, *membership)->ranks, &job->arena, ranks);
    }
}

/* Counts of messages would be most of a large job's memory, if each rank had its own. */
static void keep_channels(ucsd_job_t *job, ucsd_progress_t *progress)
{
    size_t size = progress->channel_count * sizeof(*progress->channels);
    uint32_t shift;

    if (ucsd_progress_find_shift(progress, &job->latest_progress, &shift)) {
        progress->channels = job->latest_progress.channels;
        progress->shift = job->latest_progress.shift + shift;
    } else {
        progress->channels =
            size > 0 ? ucsd_checked(ucsd_arena_copy(&job->arena, progress->channels, size)) : NULL;
        job->latest_progress = *progress;
    }
}

void ucsd_job_add_progress(ucsd_job_t *job, const ucsd_progress_t *progress, int rank)
{
    if (rank >= 0 && rank < job->rank_count && !job->ranks[rank].has_progress) {
        job->ranks[rank].progress = *progress;
        keep_channels(job, &job->ranks[rank].progress);
        job->ranks[rank].progress.activity = ucsd_job_text(job, progress->activity);
        job->ranks[rank].has_progress = true;
    }
}
