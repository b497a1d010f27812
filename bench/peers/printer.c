/* The worst case for remembering a rank's output: one short line for each system call. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    long count = strtol(argv[1], NULL, 10);

    MPI_Init(&argc, &argv);
    for (long step = 0; step < count; step++) {
        printf("step %ld: residual %g\n", step, 1.0 / (double)(step + 1));
        fflush(stdout);
    }
    return MPI_Finalize();
}
