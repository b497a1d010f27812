/* The rank named by the argument faults while the others wait for it. -1 is a healthy job. */
#include <fcntl.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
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
    store_halo(rank == strtol(argv[1], NULL, 10) ? NULL : &cell); /* @frame main */
    MPI_Allreduce(&cell, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    if (rank == 0) {
        printf("sum %.1f\n", sum);
    }
    meet();
    MPI_Finalize();
    return 0;
}
