// Rank 1 catches an exception and gives up, with its message still in the buffer of std::cout.
#include <mpi.h>

#include <iostream>
#include <stdexcept>

static void save()
{
    throw std::runtime_error("the folder is gone"); // @frame save
}

int main(int argc, char **argv)
{
    int rank;

    std::ios::sync_with_stdio(false);
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    try {
        if (rank == 1) {
            save();
        }
    } catch (const std::exception &) {
        std::cout << "saving failed\n";
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
}
