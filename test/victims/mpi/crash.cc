/* The rank named by the argument faults in a template while the others wait for it. */
#define OMPI_SKIP_MPICXX 1
#include <mpi.h>

#include <string>

namespace tide
{

template <typename T> void store_halo(T *cell)
{
    *cell = T(1); /* @frame store_halo */
}

} // namespace tide

int main(int argc, char **argv)
{
    double cell = 0;
    int rank;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Barrier(MPI_COMM_WORLD);
    tide::store_halo(std::to_string(rank) == argv[1] ? nullptr : &cell); /* @frame main */
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    return 0;
}
