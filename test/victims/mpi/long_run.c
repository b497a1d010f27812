/*
 * Takes steps until the file "finish" exists, with little use of the CPU. With the argument "stuck",
 * rank 1 never finishes its first step.
 */
#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static void read_input(void)
{
    for (;;) {
        pause();
    }
}

static int any_rank_says(int own)
{
    MPI_Request request;
    int has_come = 0;
    int any;

    MPI_Iallreduce(&own, &any, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD, &request);
    while (!has_come) {
        usleep(20000);
        MPI_Test(&request, &has_come, MPI_STATUS_IGNORE);
    }
    return any;
}

int main(int argc, char **argv)
{
    int rank;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    printf("started %d\n", rank);
    fflush(stdout);
    if (rank == 1 && strcmp(argv[1], "stuck") == 0) {
        read_input();
    }
    while (!any_rank_says(strcmp(argv[1], "in_time") == 0 && access("finish", F_OK) == 0)) {
    }
    return MPI_Finalize();
}
