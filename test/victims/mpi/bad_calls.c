/* Four ranks, and the bad call that the first argument names. With a second, errors are returned. */
#include <mpi.h>
#include <string.h>
#include <sys/mman.h>

#define WORLD MPI_COMM_WORLD

static int rank;
static double sent[1000];
static double received[1000];

/* Rank 1 sends too much. An earlier message of that size was in order. */
static void long_message(void)
{
    if (rank == 1) {
        MPI_Send(sent, 300, MPI_DOUBLE, 2, 7, WORLD);
        MPI_Send(sent, 120, MPI_DOUBLE, 2, 7, WORLD);
    } else if (rank == 2) {
        MPI_Recv(received, 300, MPI_DOUBLE, 1, 7, WORLD, MPI_STATUS_IGNORE);
        MPI_Recv(received, 100, MPI_DOUBLE, 1, 7, WORLD, MPI_STATUS_IGNORE);
    }
}

static void long_halo(void)
{
    MPI_Request requests[4];
    MPI_Status statuses[4];
    MPI_Datatype row;
    int left = (rank + 3) % 4;
    int right = (rank + 1) % 4;

    MPI_Type_contiguous(10, MPI_DOUBLE, &row);
    MPI_Type_commit(&row);
    MPI_Irecv(received, 100, MPI_DOUBLE, left, 0, WORLD, &requests[0]);
    MPI_Irecv(received + 100, 200, MPI_DOUBLE, right, 1, WORLD, &requests[1]);
    MPI_Isend(sent, rank == 1 ? 12 : 10, row, right, 0, WORLD, &requests[2]);
    MPI_Isend(sent, 200, MPI_DOUBLE, left, 1, WORLD, &requests[3]);
    MPI_Waitall(4, requests, statuses);
}

static void long_exchange(void)
{
    MPI_Sendrecv(sent, rank == 1 ? 120 : 100, MPI_DOUBLE, (rank + 1) % 4, 0, received, 100,
                 MPI_DOUBLE, (rank + 3) % 4, 0, WORLD, MPI_STATUS_IGNORE);
}

/* On a communicator whose ranks run the other way. */
static void large_share(void)
{
    static const int counts[] = {5, 10, 10, 10};
    static const int offsets[] = {0, 20, 40, 60};
    MPI_Comm reversed;

    MPI_Comm_split(WORLD, 0, -rank, &reversed);
    MPI_Gatherv(sent, rank == 1 ? 12 : counts[3 - rank], MPI_DOUBLE, received, counts, offsets,
                MPI_DOUBLE, 0, reversed);
}

/* The sender may have left the call, and used its counts for something else. */
static void large_swap(void)
{
    static const int rooms[] = {5, 5, 5, 5};
    static const int offsets[] = {0, 20, 40, 60};
    static int counts[] = {5, 5, 5, 5};

    counts[1] = rank == 3 ? 7 : 5;
    MPI_Alltoallv(sent, counts, offsets, MPI_DOUBLE, received, rooms, offsets, MPI_DOUBLE, WORLD);
    memset(counts, 1, sizeof(counts));
}

static void left_out(void)
{
    MPI_Comm some;
    int size;

    MPI_Comm_split(WORLD, rank == 3 ? MPI_UNDEFINED : 0, 0, &some);
    MPI_Comm_size(some, &size);
}

static void in_place_off_root(void)
{
    MPI_Reduce(rank == 1 ? MPI_IN_PLACE : sent, received, 10, MPI_DOUBLE, MPI_SUM, 0, WORLD);
}

static void freed_comm(void)
{
    MPI_Comm comm;

    MPI_Comm_dup(WORLD, &comm);

    MPI_Comm copy = comm;
    MPI_Comm_free(&comm);
    if (rank == 2) {
        MPI_Barrier(copy);
    }
}

static void uncommitted(void)
{
    MPI_Datatype column;

    MPI_Type_vector(4, 1, 2, MPI_DOUBLE, &column);
    if (rank == 2) {
        MPI_Send(sent, 1, column, 0, 0, WORLD);
    }
}

static void leaked_comms(void)
{
    MPI_Comm comm;

    while (rank == 2) {
        MPI_Comm_dup(MPI_COMM_SELF, &comm);
    }
}

static void unreadable_buffer(void)
{
    if (rank == 2) {
        const void *buffer = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

        MPI_Allreduce(buffer, received, 10, MPI_DOUBLE, MPI_SUM, MPI_COMM_SELF);
    }
}

static void small_buffer(void)
{
    double few[10];

    if (rank == 1) {
        MPI_Send(sent, 20, MPI_DOUBLE, 2, 7, WORLD);
    } else if (rank == 2) {
        MPI_Recv(few, 20, MPI_DOUBLE, 1, 7, WORLD, MPI_STATUS_IGNORE);
    }
}

static void wrong_root(void)
{
    MPI_Bcast(sent, 1, MPI_DOUBLE, 4, WORLD);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } ways[] = {{"long_message", long_message},
                {"long_halo", long_halo},
                {"long_exchange", long_exchange},
                {"large_share", large_share},
                {"large_swap", large_swap},
                {"left_out", left_out},
                {"small_buffer", small_buffer},
                {"wrong_root", wrong_root},
                {"in_place_off_root", in_place_off_root},
                {"freed_comm", freed_comm},
                {"uncommitted", uncommitted},
                {"leaked_comms", leaked_comms},
                {"unreadable_buffer", unreadable_buffer}};

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    if (argc > 2) {
        MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    }
    for (size_t i = 0; i < sizeof(ways) / sizeof(*ways); i++) {
        if (strcmp(argv[1], ways[i].name) == 0) {
            ways[i].run();
        }
    }
    if (argc > 2 && rank == 2) {
        MPI_Abort(WORLD, 1);
    }
    MPI_Barrier(WORLD);
    MPI_Finalize();
    return 0;
}
