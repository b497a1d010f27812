/*
 * Rank 0 waits while rank 1 makes calls for four seconds.
 * The words in the argument change that:
 *   log     each rank sends its stderr to a file of its own
 *   chatty  rank 1 prints 6 MB first
 *   spawn   a spawned child makes the calls
 *   stuck   both wait for ever
 *   apart   all compute for four seconds, without any MPI call
 */
#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static void talk(MPI_Comm talkers)
{
    for (int round = 0; round < 80; round++) {
        if (usleep(50000) != 0) {
            puts("a sleep was cut short");
        }
        if (talkers != MPI_COMM_NULL) {
            MPI_Barrier(talkers);
        }
    }
}

/* Without spinning, which would slow the others on a small machine. */
static void meet(MPI_Comm all)
{
    MPI_Request request;
    int is_done = 0;

    MPI_Ibarrier(all, &request);
    while (MPI_Test(&request, &is_done, MPI_STATUS_IGNORE) == MPI_SUCCESS && !is_done) {
        usleep(5000);
    }
}

/* No message ends it: once two nodes have talked over TCP, MPICH may hang in MPI_Finalize. */
static void poll_until_talked(void)
{
    while (access("talked", F_OK) != 0) {
        MPI_Iprobe(1, 0, MPI_COMM_WORLD, &(int){0}, MPI_STATUS_IGNORE);
        usleep(5000);
    }
}

int main(int argc, char **argv)
{
    const char *words = argv[1];
    MPI_Comm others;
    char name[32];
    int rank;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_get_parent(&others);
    if (others != MPI_COMM_NULL) {
        talk(MPI_COMM_WORLD);
        meet(others);
        MPI_Comm_disconnect(&others);
        return MPI_Finalize();
    }

    if (strstr(words, "log") != NULL) {
        snprintf(name, sizeof(name), "rank%d.err", rank);
        freopen(name, "w", stderr);
    }
    for (int line = 0; strstr(words, "chatty") != NULL && rank == 1 && line < 60000; line++) {
        printf("%99d\n", line);
    }
    fflush(stdout);
    if (strstr(words, "spawn") != NULL) {
        MPI_Comm_spawn(argv[0], argv + 1, 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &others,
                       MPI_ERRCODES_IGNORE);
        meet(others);
        MPI_Comm_disconnect(&others);
    } else if (strstr(words, "stuck") != NULL) {
        MPI_Recv(name, 1, MPI_CHAR, rank ^ 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    } else if (strstr(words, "apart") != NULL) {
        talk(MPI_COMM_NULL);
    } else if (rank > 0) {
        talk(MPI_COMM_SELF);
        fclose(fopen("talked", "w"));
    } else {
        poll_until_talked();
    }
    if (rank == 0) {
        puts("finished");
    }
    return MPI_Finalize();
}
