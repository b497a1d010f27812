/* Four ranks, of which one goes another way. The first argument says how. */
#include <fcntl.h>
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD

static int rank;
static int data[512];

__attribute__((noinline)) static void sum(int count)
{
    MPI_Allreduce(MPI_IN_PLACE, data, count, MPI_INT, MPI_SUM, WORLD); /* @frame sum */
    data[0] = 0;
}

static void skipped_sum(void)
{
    sum(1);
    if (rank != 2) {
        sum(1); /* @frame skipped_sum */
    }
    sum(1);
    sum(1);
}

/* The others fail, since they are sent more than they have room for. */
static void other_count(void)
{
    /* The root goes last, once each of the others is about to enter. */
    MPI_Gather(&rank, 1, MPI_INT, data, 1, MPI_INT, 0, WORLD);
    MPI_Bcast(data, rank == 0 ? 6 : 1, MPI_INT, 0, WORLD);
}

static void other_root(void)
{
    MPI_Gather(&rank, 1, MPI_INT, data, 1, MPI_INT, rank == 3 ? 3 : 0, WORLD);
}

static void other_comm(void)
{
    MPI_Comm heads;
    MPI_Comm workers;

    MPI_Comm_dup(WORLD, &heads);
    MPI_Comm_dup(WORLD, &workers); /* @frame other_comm */
    MPI_Barrier(rank == 3 ? workers : heads);
}

static void message_on_other_comm(void)
{
    MPI_Comm copy;

    MPI_Comm_dup(WORLD, &copy);
    MPI_Comm_set_name(copy, "halo");
    if (rank == 1) {
        MPI_Send(data, 1, MPI_INT, 2, 7, WORLD);
    } else if (rank == 2) {
        MPI_Recv(data, 1, MPI_INT, 1, 7, copy, MPI_STATUS_IGNORE);
    }
}

static void left_over(void)
{
    if (rank == 0) {
        MPI_Send(data, 1, MPI_INT, 1, 5, WORLD);
    }
    if (rank == 1) {
        MPI_Finalize();
        exit(0);
    }
}

static void skipped_fence(void)
{
    MPI_Win window;

    MPI_Win_create(data, sizeof(data), 1, MPI_INFO_NULL, WORLD, &window); /* @frame skipped_fence */
    if (rank != 1) {
        MPI_Win_fence(0, window);
    }
}

static void spins_on_window(void)
{
    MPI_Win window;

    MPI_Win_create(data, sizeof(data), 1, MPI_INFO_NULL, WORLD, &window);
    if (rank == 2) {
        MPI_Win_lock_all(0, window);
    }
    while (rank == 2) {
        MPI_Win_sync(window);
        usleep(1000);
    }
}

static void polls_a_finished_request(void)
{
    MPI_Request requests[2] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
    int is_done = 0;

    MPI_Irecv(data, 1, MPI_INT, rank ^ 1, 9, WORLD, &requests[0]);
    while (!is_done) {
        int is_null;

        MPI_Test(&requests[0], &is_done, MPI_STATUS_IGNORE);
        MPI_Test(&requests[1], &is_null, MPI_STATUS_IGNORE);
        usleep(1000);
    }
}

static void reads_a_fifo(void)
{
    if (rank == 2 && mkfifo("stuck.fifo", 0600) == 0 &&
        read(open("stuck.fifo", O_RDWR), data, 1) < 0) {
        abort();
    }
}

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void *assemble(void *unused)
{
    pthread_mutex_lock(&lock); /* @frame assemble */
    return unused;
}

static void joins_a_stuck_thread(void)
{
    pthread_t thread;

    if (rank == 2) {
        pthread_mutex_lock(&lock);
        pthread_create(&thread, NULL, assemble, NULL);
        pthread_join(thread, NULL);
    }
}

static void rank_out_of_range(void)
{
    MPI_Send(data, 3, MPI_INT, rank == 3 ? 4 : MPI_PROC_NULL, 7, WORLD);
}

static void negative_count(void)
{
    if (rank == 3) {
        MPI_Bcast(data, -2, MPI_INT, 0, WORLD);
    }
}

static void returned_error(void)
{
    MPI_Request request;

    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    if (rank == 1) {
        MPI_Send(data, 300, MPI_INT, 2, 5, WORLD);
    } else if (rank == 2) {
        MPI_Irecv(data, 128, MPI_INT, 1, 5, WORLD, &request);
        if (MPI_Wait(&request, MPI_STATUS_IGNORE) != MPI_SUCCESS) {
            abort();
        }
    }
}

static void frees_early(void)
{
    MPI_Comm comm;

    MPI_Comm_dup(WORLD, &comm);
    if (rank != 1) {
        MPI_Allreduce(MPI_IN_PLACE, data, 1, MPI_INT, MPI_SUM, comm);
    }
    MPI_Comm_free(&comm);
}

/* Rank 0's error is harmless. */
static void complains_and_leaves(void)
{
    if (rank == 0) {
        puts("cannot find a GPU, going on without");
        fflush(stdout);
    } else if (rank == 2) {
        fputs("reading the mesh\nerror: cell 17 is inverted\n", stderr);
        return;
    }
    sum(1);
}

static void sends_no_share(void)
{
    static const int counts[] = {2, 2, 2, 2};
    static const int offsets[] = {2, 4, 6, 8};

    MPI_Gatherv(data, rank == 2 ? 0 : 2, MPI_INT, data + 2, counts, offsets, MPI_INT, 0, WORLD);
}

static void broadcasts_alone(void)
{
    if (rank == 0) {
        MPI_Bcast(data, 1, MPI_INT, 0, WORLD); /* @frame broadcasts_alone */
        MPI_Finalize();
    }
    MPI_Recv(data, 1, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
}

static void aborts_with_0(void)
{
    if (rank == 1) {
        MPI_Abort(WORLD, 0);
    }
}

int main(int argc, char **argv)
{
#define WAY(name)                                                                                  \
    {                                                                                              \
#name, name                                                                                \
    }
    static const struct {
        const char *name;
        void (*run)(void);
    } ways[] = {WAY(skipped_sum),     WAY(other_count),           WAY(other_root),
                WAY(other_comm),      WAY(message_on_other_comm), WAY(left_over),
                WAY(skipped_fence),   WAY(spins_on_window),       WAY(polls_a_finished_request),
                WAY(reads_a_fifo),    WAY(joins_a_stuck_thread),  WAY(rank_out_of_range),
                WAY(negative_count),  WAY(returned_error),        WAY(aborts_with_0),
                WAY(frees_early),     WAY(complains_and_leaves),  WAY(sends_no_share),
                WAY(broadcasts_alone)};

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    for (size_t i = 0; i < sizeof(ways) / sizeof(*ways); i++) {
        if (strcmp(argv[1], ways[i].name) == 0) {
            ways[i].run();
        }
    }
    MPI_Barrier(WORLD);
    MPI_Finalize();
    return 0;
}
