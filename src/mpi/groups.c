/*
 * The world ranks of a group. MPI forbids a call to mix the objects of two sessions, or of a
 * session and MPI_Init, so a group is compared with the world of the session that it comes from.
 */
#include "mpi/track.h"

#include <pthread.h>
#include <stdlib.h>

/* Open MPI translates ranks by comparing each with each, and this many take some tens of ms. */
#define COMPARISONS_MAX (1L << 26)

/* Of the sessions that are open. While there is one, that sum is its handle. */
static uint64_t session_sum;
static int session_count;
static pthread_mutex_t session_lock = PTHREAD_MUTEX_INITIALIZER;

static void count_session(uint64_t session, int step)
{
    pthread_mutex_lock(&session_lock);
    session_count += step;
    session_sum += (uint64_t)step * session;
    pthread_mutex_unlock(&session_lock);
}

/* The group must be freed. A session's costs memory for each rank, so it is not made before need.
 */
static bool get_world(uint64_t session, MPI_Group *world_p)
{
    int result = session == 0 ? REAL(Comm_group)(MPI_COMM_WORLD, world_p)
                              : REAL(Group_from_session_pset)((MPI_Session)(uintptr_t)session,
                                                              "mpi://WORLD", world_p);

    if (result == MPI_SUCCESS) {
        REAL(Group_rank)(*world_p, &ucsd_mpi_state->world_rank);
        REAL(Group_size)(*world_p, &ucsd_mpi_state->world_size);
    }
    return result == MPI_SUCCESS;
}

void ucsd_mpi_remember_session(uint64_t session)
{
    MPI_Group world;

    count_session(session, 1);
    if (session == 0 && get_world(0, &world)) {
        REAL(Group_free)(&world);
    }
}

void ucsd_mpi_forget_session(uint64_t session)
{
    count_session(session, -1);
}

bool ucsd_mpi_find_only_session(uint64_t *session_p)
{
    pthread_mutex_lock(&session_lock);
    bool is_only = session_count == 1;
    *session_p = session_sum;
    pthread_mutex_unlock(&session_lock);
    return is_only;
}

int *ucsd_mpi_translate(MPI_Group part, int count, MPI_Group whole)
{
    int *ranks = calloc((size_t)count, sizeof(*ranks));
    int *found = calloc((size_t)count, sizeof(*found));
    bool is_known = ranks != NULL && found != NULL;

    for (int i = 0; is_known && i < count; i++) {
        ranks[i] = i;
    }
    is_known =
        is_known && REAL(Group_translate_ranks)(part, count, ranks, whole, found) == MPI_SUCCESS;
    for (int i = 0; is_known && i < count; i++) {
        is_known = found[i] >= 0;
    }
    free(ranks);
    if (!is_known) {
        free(UCSD_TAKE(found));
    }
    return found;
}

int *ucsd_mpi_translate_to_world(MPI_Group part, uint64_t session, int *count_p)
{
    MPI_Group world;

    if (!get_world(session, &world)) {
        return NULL;
    }
    REAL(Group_size)(part, count_p);
    if (ucsd_mpi_is_open_mpi && (int64_t)*count_p * ucsd_mpi_state->world_size > COMPARISONS_MAX) {
        *count_p = 1;
    }

    int *members = ucsd_mpi_translate(part, *count_p, world);
    REAL(Group_free)(&world);
    return members;
}
