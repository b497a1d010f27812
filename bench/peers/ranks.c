/* A job to take stacks of: each rank prints its pid, and waits for one that waits for its input. */
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    int rank;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    printf("%d\n", getpid());
    fflush(stdout);
    if (rank == 0) {
        getchar();
    }
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Finalize();
}
