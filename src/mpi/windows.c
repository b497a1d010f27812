/*
 * The locks and epochs of windows. MPI_Win_post counts as a notice to each origin, which the access
 * epoch receives; MPI_Win_complete as one to each target, which the exposure epoch receives.
 */
#include "base/sys.h"
#include "mpi/track.h"

#include <stdlib.h>

/* Programs open epochs on the same few groups again and again, so translations are kept. */
#define GROUPS_KEPT 8

/* A program may also make a group for each epoch. This much work takes Open MPI under 0.1 ms. */
#define COMPARISONS_MAX (1L << 16)

typedef struct {
    uint64_t handle;
    uint64_t groups_freed; /* when it was translated */
    ucsd_mpi_epoch_t members;
} kept_group_t;

typedef struct {
    ucsd_mpi_window_t shown; /* first, since a communicator holds its address */
    kept_group_t groups[GROUPS_KEPT];
    unsigned next_group;
} window_t;

static uint64_t groups_freed;

static window_t *find_window(uint64_t handle)
{
    const ucsd_mpi_comm_t *comm = ucsd_mpi_find_comm(handle);

    return comm != NULL ? (window_t *)comm->window : NULL;
}

void ucsd_mpi_add_window(MPI_Win handle)
{
    UCSD_KEEP_ERRNO();
    ucsd_mpi_comm_t *comm = ucsd_mpi_find_comm(HANDLE(handle));

    if (comm != NULL && (comm->window = (uint64_t)calloc(1, sizeof(window_t))) == 0) {
        comm->has_uncounted_sends = true;
    }
}

void ucsd_mpi_free_window(ucsd_mpi_window_t *window)
{
    for (size_t i = 0; window != NULL && i < GROUPS_KEPT; i++) {
        free((void *)((window_t *)window)->groups[i].members.ranks);
    }
    free(window);
}

/* A lock that finds no room is not shown, and then nobody is said to wait for its holder. */
void ucsd_mpi_add_lock(const ucsd_mpi_entry_t *entry)
{
    window_t *window = find_window(entry->comm);

    for (size_t i = 0; window != NULL && i < UCSD_MPI_LOCKS; i++) {
        ucsd_mpi_lock_t *lock = &window->shown.locks[i];
        bool is_held = false;

        if (!lock->is_held && UCSD_SWAP_IF(lock->is_held, is_held, true)) {
            lock->target = entry->peer;
            lock->is_exclusive = entry->tag != 0;
            return;
        }
    }
}

void ucsd_mpi_drop_lock(const ucsd_mpi_entry_t *entry)
{
    window_t *window = find_window(entry->comm);

    for (size_t i = 0; window != NULL && i < UCSD_MPI_LOCKS; i++) {
        ucsd_mpi_lock_t *lock = &window->shown.locks[i];

        if (lock->is_held && lock->target == entry->peer) {
            lock->target = INT32_MIN; /* so that no other thread takes it for its own */
            UCSD_STORE(lock->is_held, false);
            return;
        }
    }
}

void ucsd_mpi_forget_groups(void)
{
    __atomic_add_fetch(&groups_freed, 1, __ATOMIC_RELAXED);
}

/* Not one whose ranks an open epoch is using. */
static kept_group_t *make_room(window_t *window)
{
    for (;;) {
        kept_group_t *kept = &window->groups[window->next_group++ % GROUPS_KEPT];
        uint64_t ranks = kept->members.ranks;

        if (ranks == 0 ||
            (ranks != window->shown.access.ranks && ranks != window->shown.exposure.ranks)) {
            free((void *)ranks);
            return kept;
        }
    }
}

static ucsd_mpi_epoch_t translate(ucsd_mpi_comm_t *comm, MPI_Group group)
{
    MPI_Group whole;
    int *ranks = NULL;
    int count = 0;

    REAL(Group_size)(group, &count);
    if (count > 0 && (!ucsd_mpi_is_open_mpi || (int64_t)count * comm->size <= COMPARISONS_MAX) &&
        REAL(Win_get_group)((MPI_Win)(uintptr_t)comm->handle, &whole) == MPI_SUCCESS) {
        ranks = ucsd_mpi_translate(group, count, whole);
        REAL(Group_free)(&whole);
    }
    comm->has_uncounted_sends |= count > 0 && ranks == NULL;
    return (ucsd_mpi_epoch_t){(uint64_t)ranks, ranks != NULL ? count : 0};
}

/* A null group is left for the program's own call to complain of. */
static ucsd_mpi_epoch_t members_of(window_t *window, MPI_Win handle, MPI_Group group)
{
    UCSD_KEEP_ERRNO();
    uint64_t freed = UCSD_LOAD(groups_freed);

    for (const kept_group_t *kept = window->groups; kept < window->groups + GROUPS_KEPT; kept++) {
        if (kept->handle == HANDLE(group) && kept->groups_freed == freed) {
            return kept->members;
        }
    }
    if (HANDLE(group) == 0 || group == MPI_GROUP_NULL) {
        return (ucsd_mpi_epoch_t){0};
    }

    kept_group_t *kept = make_room(window);
    *kept =
        (kept_group_t){HANDLE(group), freed, translate(ucsd_mpi_find_comm(HANDLE(handle)), group)};
    return kept->members;
}

static void count_notices(MPI_Win handle, ucsd_mpi_epoch_t epoch, ucsd_mpi_notice_t notice,
                          bool is_send)
{
    for (int i = 0; i < epoch.count; i++) {
        ucsd_mpi_count_notice(HANDLE(handle), notice, ((const int *)epoch.ranks)[i], 0, is_send);
    }
}

/* Notices are about to be sent on it. */
static window_t *find_senders_window(MPI_Win handle)
{
    window_t *window = find_window(HANDLE(handle));

    if (window == NULL) {
        ucsd_mpi_state->has_forgotten_sends = true;
    }
    return window;
}

void ucsd_mpi_open_access(MPI_Win handle, MPI_Group targets)
{
    window_t *window = find_window(HANDLE(handle));

    if (window != NULL) {
        window->shown.access = members_of(window, handle, targets);
    }
}

void ucsd_mpi_announce_completion(MPI_Win handle)
{
    window_t *window = find_senders_window(handle);

    if (window != NULL) {
        count_notices(handle, window->shown.access, UCSD_NOTICE_COMPLETE, true);
    }
}

void ucsd_mpi_close_access(MPI_Win handle)
{
    window_t *window = find_window(HANDLE(handle));

    if (window != NULL) {
        count_notices(handle, window->shown.access, UCSD_NOTICE_POST, false);
        window->shown.access = (ucsd_mpi_epoch_t){0};
    }
}

void ucsd_mpi_open_exposure(MPI_Win handle, MPI_Group origins)
{
    window_t *window = find_senders_window(handle);

    if (window != NULL) {
        window->shown.exposure = members_of(window, handle, origins);
        count_notices(handle, window->shown.exposure, UCSD_NOTICE_POST, true);
    }
}

void ucsd_mpi_close_exposure(MPI_Win handle)
{
    window_t *window = find_window(HANDLE(handle));

    if (window != NULL) {
        count_notices(handle, window->shown.exposure, UCSD_NOTICE_COMPLETE, false);
        window->shown.exposure = (ucsd_mpi_epoch_t){0};
    }
}
