/*
 * What the MPI layer adds to an 8-byte ping-pong. Batches through the layer and past it alternate
 * within one job, since separate jobs differ by far more. With an argument, "wrapped" or "bare",
 * it makes a fixed number of calls of that kind, for callgrind to count: sends and receives on one
 * rank, or collectives on two if "collective" follows.
 */
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PAIRS         2001
#define ROUND_TRIPS   500
#define COUNTED_CALLS 100000
#define TARGET        1.03

typedef struct {
    __typeof__(MPI_Send) *send;
    __typeof__(MPI_Recv) *receive;
    __typeof__(MPI_Bcast) *broadcast;
} path_t;

__attribute__((noinline)) static double batch(const path_t *path, int rank, int peer, int count)
{
    double word = 0;
    double start = MPI_Wtime();

    for (int i = 0; i < count; i++) {
        if (rank == 0) {
            path->send(&word, 1, MPI_DOUBLE, peer, 0, MPI_COMM_WORLD);
        }
        path->receive(&word, 1, MPI_DOUBLE, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        if (rank != 0) {
            path->send(&word, 1, MPI_DOUBLE, peer, 0, MPI_COMM_WORLD);
        }
    }
    return (MPI_Wtime() - start) / count / 2;
}

/* Of no data, so that no rank waits and the MPI's own count is the same each time. */
__attribute__((noinline)) static void batch_of_collectives(const path_t *path, int count)
{
    for (int i = 0; i < count; i++) {
        path->broadcast(&i, 0, MPI_INT, 0, MPI_COMM_WORLD);
    }
}

static int compare(const void *left, const void *right)
{
    return (*(const double *)left > *(const double *)right) -
           (*(const double *)left < *(const double *)right);
}

static double median(double *values)
{
    qsort(values, PAIRS, sizeof(*values), compare);
    return values[PAIRS / 2];
}

int main(int argc, char **argv)
{
    static double bare_times[PAIRS];
    static double ratios[PAIRS];
    const path_t wrapped = {MPI_Send, MPI_Recv, MPI_Bcast};
    const path_t bare = {dlsym(RTLD_DEFAULT, "PMPI_Send"), dlsym(RTLD_DEFAULT, "PMPI_Recv"),
                         dlsym(RTLD_DEFAULT, "PMPI_Bcast")};
    int rank;

    if (wrapped.send == bare.send) {
        fputs("run this under ucs-debug\n", stderr);
        return EXIT_FAILURE;
    }

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (argc > 2) {
        batch_of_collectives(&wrapped, 1);
        batch_of_collectives(strcmp(argv[1], "bare") == 0 ? &bare : &wrapped, COUNTED_CALLS);
        return MPI_Finalize();
    }
    if (argc > 1) {
        batch(&wrapped, 0, MPI_PROC_NULL, 1);
        batch(strcmp(argv[1], "bare") == 0 ? &bare : &wrapped, 0, MPI_PROC_NULL, COUNTED_CALLS / 2);
        return MPI_Finalize();
    }

    for (int pair = 0; pair < PAIRS; pair++) {
        double first = batch(pair % 2 == 0 ? &bare : &wrapped, rank, 1 - rank, ROUND_TRIPS);
        double second = batch(pair % 2 == 0 ? &wrapped : &bare, rank, 1 - rank, ROUND_TRIPS);

        bare_times[pair] = pair % 2 == 0 ? first : second;
        ratios[pair] = pair % 2 == 0 ? second / first : first / second;
    }
    if (rank == 0) {
        printf(
            "one way, bare: %.0f ns; with the layer and the watchdog: %.3f of that (target %.2f)\n",
            median(bare_times) * 1e9, median(ratios), TARGET);
    }
    return MPI_Finalize();
}
