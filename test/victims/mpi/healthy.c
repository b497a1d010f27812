/* Jobs that must end as they do without us. The argument names one. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD

static int rank;

/* For five seconds rank 0 is in one call, while ranks 1 and 2 pass a word to and fro. */
static void idle_master(void)
{
    int word = 0;

    if (rank == 0) {
        MPI_Recv(&word, 1, MPI_INT, MPI_ANY_SOURCE, 1, WORLD, MPI_STATUS_IGNORE);
        printf("result %d\n", word);
        return;
    }
    for (int task = 0; task < 50; task++) {
        word += usleep(100000) == 0; /* nothing of ours may cut it short */
        MPI_Sendrecv_replace(&word, 1, MPI_INT, 3 - rank, 0, 3 - rank, 0, WORLD, MPI_STATUS_IGNORE);
    }
    if (rank == 1) {
        MPI_Send(&word, 1, MPI_INT, 0, 1, WORLD);
    }
}

/* Rank 0 waits for a word that rank 1 sends when the file "go" exists. */
static void gated(void)
{
    printf("waiting %d\n", getpid());
    fflush(stdout);
    while (rank == 1 && access("go", F_OK) != 0) {
        usleep(10000);
    }
    MPI_Bcast(&(int){0}, 1, MPI_INT, 1, WORLD);
}

static void count_error(MPI_Comm *comm, int *code, ...)
{
    puts("own handler");
}

static void handlers(void)
{
    MPI_Errhandler handler;
    MPI_Comm copy;

    MPI_Comm_dup(WORLD, &copy);
    MPI_Comm_get_errhandler(copy, &handler);
    printf("fatal at first: %d\n", handler == MPI_ERRORS_ARE_FATAL);
    MPI_Errhandler_free(&handler);
    MPI_Comm_set_errhandler(copy, MPI_ERRORS_RETURN);
    printf("returned: %d\n", MPI_Send(&rank, 1, MPI_INT, 99, 0, copy) != MPI_SUCCESS);
    MPI_Comm_create_errhandler(count_error, &handler);
    MPI_Comm_set_errhandler(copy, handler);
    MPI_Send(&rank, 1, MPI_INT, 99, 0, copy);
    MPI_Errhandler_free(&handler);
    MPI_Comm_free(&copy);
}

/* It crashes in a forked child, then in a program that it starts. */
static void children(void)
{
    fflush(stdout);
    if (rank == 0 && fork() == 0) {
        *(volatile int *)NULL = 1; /* NOLINT(clang-analyzer-core.NullDereference) */
    }
    printf("status %d\n", rank == 0 && system("./helper") != 0);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    (strcmp(argv[1], "idle_master") == 0 ? idle_master
     : strcmp(argv[1], "gated") == 0     ? gated
     : strcmp(argv[1], "handlers") == 0  ? handlers
                                         : children)();
    MPI_Finalize();
    return 0;
}
