/*
 * Each rank sends to the next fifty times a second, so that a fault of the network always meets a
 * message. It says when it is under way, and ends after argv[1] rounds, or never.
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    int rank;
    int size;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);

    long rounds = argc > 1 ? strtol(argv[1], NULL, 10) : -1;
    long received = 0;
    for (long sent = 0; sent != rounds || received != rounds; usleep(20000)) {
        long message = sent;
        int has_come = 1;

        if (sent != rounds) {
            MPI_Send(&message, 1, MPI_LONG, (rank + 1) % size, 0, MPI_COMM_WORLD);
            sent++;
        }
        while (MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &has_come, MPI_STATUS_IGNORE) ==
                   MPI_SUCCESS &&
               has_come) {
            MPI_Recv(&message, 1, MPI_LONG, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            if (++received == 20) {
                printf("rank %d is under way as pid %d\n", rank, getpid());
                fflush(stdout);
            }
        }
    }
    printf("rank %d is done\n", rank);
    return MPI_Finalize();
}
