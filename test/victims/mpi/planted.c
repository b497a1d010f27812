/*
 * A random series of steps from the seed in the first argument. One rank makes one mistake in it,
 * and prints its number and the mistake first. An MPI may let some mistakes pass.
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#define STEPS        12
#define WORLD        MPI_COMM_WORLD
#define IGNORED      MPI_STATUS_IGNORE
#define COUNT(array) ((int)(sizeof(array) / sizeof(*(array))))

/* NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): it cannot follow these requests */

typedef enum {
    NONE,
    SKIPS,
    REPEATS,
    LEAVES_EARLY,
    OTHER_CALL,
    OTHER_COMM,
    OTHER_COUNT,
    OTHER_ROOT,
    OTHER_TAG,
    OTHER_SOURCE,
    OTHER_DESTINATION,
    SKIPS_SEND,
    LEAVES_OPEN
} mistake_t;

static int data[1024];
static int rank, size;
static MPI_Comm copy, ring, bridge;
static MPI_Win window;
static MPI_Group left_group, right_group;

static int after(int distance)
{
    return (rank + distance + size) % size;
}

static void sum(mistake_t mistake)
{
    if (mistake == OTHER_CALL) {
        MPI_Barrier(WORLD);
    } else {
        MPI_Allreduce(MPI_IN_PLACE, data, mistake == OTHER_COUNT ? 2 : 1, MPI_INT, MPI_SUM,
                      mistake == OTHER_COMM ? copy : WORLD);
    }
}

static void collect(mistake_t mistake)
{
    MPI_Allgather(MPI_IN_PLACE, 0, MPI_INT, data, mistake == OTHER_COUNT ? 3 : 2, MPI_INT, WORLD);
}

static void broadcast(mistake_t mistake)
{
    MPI_Bcast(data, 4, MPI_INT, mistake == OTHER_ROOT, WORLD);
}

static void shift(mistake_t mistake)
{
    if (mistake != SKIPS_SEND) {
        MPI_Send(data, 1, MPI_INT, after(mistake == OTHER_DESTINATION ? 2 : 1),
                 mistake == OTHER_TAG ? 4 : 3, WORLD);
    }
    MPI_Recv(data, 1, MPI_INT, after(mistake == OTHER_SOURCE ? -2 : -1), 3, WORLD, IGNORED);
    MPI_Barrier(WORLD);
}

static void report(mistake_t mistake)
{
    for (int i = 1; i < size && rank == 0 && mistake != SKIPS_SEND; i++) {
        MPI_Recv(data, 1, MPI_INT, MPI_ANY_SOURCE, 5, WORLD, IGNORED);
    }
    if (rank != 0 && mistake != SKIPS_SEND) {
        MPI_Send(data, 1, MPI_INT, 0, 5, WORLD);
    }
    MPI_Barrier(WORLD);
}

static void neighbours(mistake_t mistake)
{
    MPI_Neighbor_allgather(data, 1, MPI_INT, data + 1, 1, MPI_INT, ring);
}

static void across(mistake_t mistake)
{
    MPI_Barrier(bridge);
}

static void overlapped(mistake_t mistake)
{
    MPI_Request request;

    MPI_Iallreduce(MPI_IN_PLACE, data, 1, MPI_INT, MPI_MAX, copy, &request);
    MPI_Wait(&request, IGNORED);
}

static void epoch(mistake_t mistake)
{
    MPI_Win_post(left_group, 0, window);
    MPI_Win_start(right_group, 0, window);
    if (mistake != LEAVES_OPEN) {
        MPI_Win_complete(window);
    }
    MPI_Win_wait(window);
    MPI_Barrier(WORLD);
}

#if MPI_VERSION >= 4
static MPI_Request persistent;

static void restart(mistake_t mistake)
{
    MPI_Start(&persistent);
    MPI_Wait(&persistent, IGNORED);
}
#endif

/* NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker) */

static const struct {
    void (*step)(mistake_t mistake);
    mistake_t mistake;
    const char *name;
} plants[] = {
/* clang-format off */
#define PLANT(step, mistake) {step, mistake, #step " " #mistake}
    PLANT(sum, SKIPS), PLANT(sum, REPEATS), PLANT(sum, LEAVES_EARLY), PLANT(sum, OTHER_CALL),
    PLANT(sum, OTHER_COMM), PLANT(sum, OTHER_COUNT), PLANT(collect, SKIPS),
    PLANT(collect, OTHER_COUNT), PLANT(broadcast, SKIPS), PLANT(broadcast, OTHER_ROOT),
    PLANT(shift, OTHER_TAG), PLANT(shift, OTHER_SOURCE), PLANT(shift, OTHER_DESTINATION),
    PLANT(shift, SKIPS_SEND), PLANT(shift, LEAVES_EARLY), PLANT(report, SKIPS_SEND),
    PLANT(neighbours, SKIPS), PLANT(across, SKIPS), PLANT(overlapped, SKIPS),
    PLANT(overlapped, REPEATS), PLANT(epoch, LEAVES_OPEN),
#if MPI_VERSION >= 4
    PLANT(restart, SKIPS), PLANT(restart, REPEATS),
#endif
    /* clang-format on */
};

static void set_up(void)
{
    MPI_Group world;
    MPI_Comm half;

    MPI_Comm_dup(WORLD, &copy);
    MPI_Cart_create(WORLD, 1, &size, (int[]){1}, 0, &ring);
    MPI_Comm_split(WORLD, rank % 2, rank, &half);
    MPI_Intercomm_create(half, 0, WORLD, 1 - rank % 2, 0, &bridge);
    MPI_Win_create(data, sizeof(data), 1, MPI_INFO_NULL, WORLD, &window);
    MPI_Comm_group(WORLD, &world);
    MPI_Group_incl(world, 1, (int[]){after(-1)}, &left_group);
    MPI_Group_incl(world, 1, (int[]){after(1)}, &right_group);
#if MPI_VERSION >= 4
    MPI_Allreduce_init(MPI_IN_PLACE, data, 1, MPI_INT, MPI_SUM, WORLD, MPI_INFO_NULL, &persistent);
#endif
}

static int pick(unsigned *state, int limit)
{
    return rand_r(state) / 16 % limit;
}

int main(int argc, char **argv)
{
    unsigned state = (unsigned)strtoul(argv[1], NULL, 10) * 2654435761U;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    set_up();

    int culprit = pick(&state, size);
    int planted = pick(&state, COUNT(plants));
    int when = pick(&state, STEPS);
    if (rank == culprit) {
        printf("planted in %d: %s\n", rank, plants[planted].name);
        fflush(stdout);
    }
    MPI_Barrier(WORLD);
    for (int number = 0; number < STEPS; number++) {
        int which = number == when ? planted : pick(&state, COUNT(plants));
        mistake_t mistake = rank == culprit && number == when ? plants[which].mistake : NONE;

        if (mistake == LEAVES_EARLY) {
            return MPI_Finalize();
        }
        for (int i = 0; i < (mistake == SKIPS ? 0 : mistake == REPEATS ? 2 : 1); i++) {
            plants[which].step(mistake);
        }
    }
    MPI_Win_free(&window);
    return MPI_Finalize();
}
