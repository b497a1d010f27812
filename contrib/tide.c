/* The demo's program. Its table of cells has no entry for rank 2, which therefore crashes. */
#include <mpi.h>
#include <stddef.h>

typedef struct {
    double height[5];
    double flux;
} cell_t;

static cell_t cell;
cell_t *grid[4] = {&cell, &cell, NULL, &cell};

static inline void store_halo(int index, double flux)
{
    cell_t *halo = grid[index % 4];
    halo->flux = flux;
}

__attribute__((noinline)) static void exchange(int rank)
{
    double flux = rank;

    MPI_Allreduce(MPI_IN_PLACE, &flux, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    store_halo(rank, flux);
    MPI_Barrier(MPI_COMM_WORLD);
}

int main(int argc, char **argv)
{
    int rank;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    exchange(rank);
    MPI_Finalize();
    return 0;
}
