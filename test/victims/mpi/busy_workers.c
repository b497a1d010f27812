/*
 * A healthy job of three ranks. Rank 0 waits in one call, while the others use one kind of call
 * after another, each for longer than the time-out. The arguments name the kinds.
 */
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define WORLD   MPI_COMM_WORLD
#define IGNORED MPI_STATUS_IGNORE
#define STEPS   60

static int rank;
static int word;
static MPI_Comm pair;

static void pause_briefly(void)
{
    usleep(50000);
}

static void neighbours(void)
{
    const MPI_Datatype types[] = {MPI_INT, MPI_INT};
    const MPI_Aint offsets[] = {0, sizeof(int)};
    const int counts[] = {1, 1};
    int in[2] = {0};
    int out[2];
    MPI_Comm line;

    MPI_Cart_create(pair, 1, (int[]){2}, (int[]){0}, 0, &line);
    for (int step = 0; step < STEPS; step++, pause_briefly()) {
        MPI_Neighbor_alltoallw(in, counts, offsets, types, out, counts, offsets, types, line);
    }
}

static void one_sided(void)
{
    MPI_Win window;
    int *base;

    MPI_Win_allocate(sizeof(int), sizeof(int), MPI_INFO_NULL, pair, &base, &window);
    MPI_Win_lock_all(0, window);
    for (int step = 0; step < STEPS; step++, pause_briefly()) {
        MPI_Accumulate(&rank, 1, MPI_INT, 0, 0, 1, MPI_INT, MPI_SUM, window);
    }
    MPI_Win_unlock_all(window);
    MPI_Win_free(&window);
}

static void files(void)
{
    MPI_File file;

    MPI_File_open(pair, "busy.dat", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
    for (int step = 0; step < STEPS; step++, pause_briefly()) {
        if (step % 2 == 0) {
            MPI_File_write_ordered(file, &word, 1, MPI_INT, IGNORED);
        } else {
            MPI_File_write_all_begin(file, &word, 1, MPI_INT);
            MPI_File_write_all_end(file, &word, IGNORED);
        }
    }
    MPI_File_close(&file);
}

static void *listen_for_stop(void *arg)
{
    MPI_Recv(&(int){0}, 1, MPI_INT, rank, 1, WORLD, IGNORED);
    return arg;
}

/* All ranks do this one, and nobody's work waits. */
static void listener(void)
{
    pthread_t thread;

    pthread_create(&thread, NULL, listen_for_stop, NULL);
    for (int step = 0; step < STEPS; step++) {
        pause_briefly();
    }
    MPI_Send(&word, 1, MPI_INT, rank, 1, WORLD);
    pthread_join(thread, NULL);
}

int main(int argc, char **argv)
{
    int level = strcmp(argv[1], "listener") == 0 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE;

    MPI_Init_thread(&argc, &argv, level, &level);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_split(WORLD, rank > 0, rank, &pair);
    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i], "listener") == 0) {
            listener();
        } else if (rank > 0 && strcmp(argv[i], "neighbours") == 0) {
            neighbours();
        } else if (rank > 0 && strcmp(argv[i], "one_sided") == 0) {
            one_sided();
        } else if (rank > 0) {
            files();
        }
    }
    MPI_Barrier(WORLD);
    MPI_Finalize();
    if (rank == 0) {
        puts("finished");
    }
    return 0;
}
