/* A library that finalizes MPI as it is unloaded. */
#include <mpi.h>

__attribute__((destructor)) static void finalize(void)
{
    int is_finalized;

    MPI_Finalized(&is_finalized);
    if (!is_finalized) {
        MPI_Finalize();
    }
}
