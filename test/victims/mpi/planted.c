/*
 * A random series of collectives from the seed in the first argument. One rank makes one mistake in
 * it, and prints its number first.
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#define STEPS 12
#define WORLD MPI_COMM_WORLD

enum {
    SKIPS,
    REPEATS,
    CALLS_ANOTHER,
    LEAVES_EARLY,
    MISTAKES
};

static int data[1024];

__attribute__((noinline)) static void call(int which)
{
    switch (which % 4) {
    case 0:
        MPI_Allreduce(MPI_IN_PLACE, data, 1, MPI_INT, MPI_SUM, WORLD);
        break;
    case 1:
        MPI_Allreduce(MPI_IN_PLACE, data, 8, MPI_INT, MPI_MAX, WORLD);
        break;
    case 2:
        MPI_Allgather(MPI_IN_PLACE, 0, MPI_INT, data, 2, MPI_INT, WORLD);
        break;
    default:
        MPI_Barrier(WORLD);
        break;
    }
}

static int pick(unsigned *state, int limit)
{
    return rand_r(state) / 16 % limit;
}

int main(int argc, char **argv)
{
    unsigned state = (unsigned)strtoul(argv[1], NULL, 10);
    int rank;
    int size;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);

    int culprit = pick(&state, size);
    int mistake = pick(&state, MISTAKES);
    int when = pick(&state, STEPS);
    if (rank == culprit) {
        printf("planted in %d\n", rank);
        fflush(stdout);
    }
    MPI_Barrier(WORLD);
    for (int step = 0; step < STEPS; step++) {
        int which = pick(&state, 4);

        if (rank != culprit || step != when) {
            call(which);
        } else if (mistake == REPEATS) {
            call(which);
            call(which);
        } else if (mistake == CALLS_ANOTHER) {
            call(which + 2);
        } else if (mistake == LEAVES_EARLY) {
            break;
        }
    }
    MPI_Finalize();
    return 0;
}
