/*
 * After a while, rank 1 takes memory without end ("eat"), takes 200 MiB ("fit"), or ends by a SIGKILL
 * of its own ("kill"). The others wait for it with little use of the CPU.
 */
#include <mpi.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void take(size_t mebibytes)
{
    static char *volatile block;

    for (size_t i = 0; i < mebibytes; i++) {
        block = malloc(1 << 20);
        memset(block, 1, 1 << 20);
    }
}

int main(int argc, char **argv)
{
    MPI_Request request;
    int rank;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 1) {
        sleep(3);
        if (strcmp(argv[1], "kill") == 0) {
            raise(SIGKILL);
        }
        take(strcmp(argv[1], "fit") == 0 ? 200 : (size_t)-1);
    }
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    for (int has_come = 0; !has_come; usleep(20000)) {
        MPI_Test(&request, &has_come, MPI_STATUS_IGNORE);
    }
    return MPI_Finalize();
}
