/*
 * The rank named by the argument faults while the others wait for it. -1 is a healthy job, and "all"
 * is every rank. With a second argument they first wait until that file exists.
 */
#include <fcntl.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void store_halo(double *cell)
{
    double flux = 47.5;

    *cell = flux; /* @frame store_halo */
}

/*
 * MPICH 4.0 over UCX's TCP hangs, with or without us, if one rank starts MPI_Finalize while another
 * is still in its last call. So the ranks first meet outside MPI, at a file.
 */
static void meet(void)
{
    int fd = open("arrivals", O_WRONLY | O_CREAT | O_APPEND, 0600);
    int size;

    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (ssize_t written = write(fd, "x", 1); written == 1 && lseek(fd, 0, SEEK_END) % size != 0;) {
        usleep(1000);
    }
    close(fd);
}

int main(int argc, char **argv)
{
    double cell = 0;
    double sum = 0;
    int rank;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Barrier(MPI_COMM_WORLD);
    int faults = strcmp(argv[1], "all") == 0 || rank == strtol(argv[1], NULL, 10);
    if (argc > 2) {
        printf("started %d\n", rank);
        fflush(stdout);
    }
    while (argc > 2 && faults && access(argv[2], F_OK) != 0) {
        usleep(10000);
    }
    store_halo(faults ? NULL : &cell);                                  /* @frame main */
    MPI_Allreduce(&cell, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD); /* @frame reduce */
    if (rank == 0) {
        printf("sum %.1f\n", sum);
    }
    meet();
    MPI_Finalize();
    return 0;
}
