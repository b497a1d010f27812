/* Fails before or in MPI_Init, in the way that the argument names. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int is_rank_1(void)
{
    const char *rank = getenv("PMIX_RANK") ?: getenv("PMI_RANK");

    return rank != NULL && strcmp(rank, "1") == 0;
}

static void read_options(const char *way)
{
    if (strcmp(way, "one") == 0 && is_rank_1()) {
        fputs("error: this node has no params.ini\n", stderr);
        exit(2); /* @frame read_options */
    }
}

int main(int argc, char **argv)
{
    const char *way = argv[1];
    int rank;

    read_options(way);
    if (strcmp(way, "usage") == 0 || strcmp(way, "help") == 0) {
        puts("usage: case MESH");
        return strcmp(way, "usage") == 0;
    }
    if (strcmp(way, "call") == 0) {
        MPI_Comm_rank(MPI_COMM_WORLD, &rank); /* @frame call */
    }
    MPI_Init(&argc, &argv); /* @frame init */
    if (strcmp(way, "twice") == 0) {
        MPI_Init(&argc, &argv); /* @frame twice */
    }
    MPI_Finalize();
    return 0;
}
