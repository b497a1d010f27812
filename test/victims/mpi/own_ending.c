/* The last rank ends by its own doing while the others wait: by _exit, or by signal argv[1]. */
#include <mpi.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    int signo = (int)strtol(argv[1], NULL, 10);
    int rank;
    int size;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == size - 1) {
        if (signo != 0) {
            signal(signo, SIG_DFL);
            raise(signo);
        }
        _exit(3);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Finalize();
}
