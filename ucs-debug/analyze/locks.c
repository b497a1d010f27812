#include "analyze/locks.h"

#include "analyze/messages.h"
#include "base/ranks.h"

static bool includes(const char *targets, int target)
{
    return targets != NULL && (target == UCSD_WILDCARD || strcmp(targets, UCSD_ALL_LOCKED) == 0 ||
                               (target >= 0 && ucsd_ranks_contain(targets, (uint64_t)target)));
}

size_t ucsd_find_lock_holders(const ucsd_job_t *job, int rank, const ucsd_operation_t *lock,
                              int *holders, size_t capacity)
{
    size_t count = 0;

    UCSD_FOR_EACH (ucsd_members_t, members, ucsd_members_of(job, lock->comm)) {
        if (!includes(members->membership.exclusive_locks, lock->peer) &&
            !(lock->is_exclusive && includes(members->membership.shared_locks, lock->peer))) {
            continue;
        }
        UCSD_FOR_EACH_RANK (holder, &members->ranks) {
            if (count == capacity) {
                return count;
            }
            if (holder != rank) {
                holders[count++] = holder;
            }
        }
    }
    return count;
}
