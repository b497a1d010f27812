/*
 * Ranks pass messages of argv[1] bytes round a ring for ever, and say so once they are under way.
 * With a second argument they wait, before the first message, until that file exists.
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void exchange(char *data, int size, int to, int from)
{
    MPI_Comm world = MPI_COMM_WORLD;
    MPI_Status status;

    MPI_Sendrecv_replace(data, size, MPI_BYTE, to, 0, from, 0, world, &status); // @frame exchange
}

static void announce(const char *what, int rank)
{
    printf("%s %d\n", what, rank);
    fflush(stdout);
}

int main(int argc, char **argv)
{
    int bytes = (int)strtol(argv[1], NULL, 10);
    char *buffer = calloc(1, (size_t)bytes);
    int rank;
    int size;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    announce("started", rank);
    while (argc > 2 && access(argv[2], F_OK) != 0) {
        usleep(10000);
    }
    for (long round = 0;; round++) {
        exchange(buffer, bytes, (rank + 1) % size, (rank + size - 1) % size); /* @frame main */
        if (round == 5) {
            announce("exchanging", rank);
        }
    }
}
