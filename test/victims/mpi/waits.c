/* Each function is one way for a job to wait for ever, or to fail in MPI. The argument names it. */
#include <dlfcn.h>
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define WORLD   MPI_COMM_WORLD
#define IGNORED MPI_STATUS_IGNORE
#define LARGE   (4 << 20)

static int rank;
static int size;
static int word;

static void receive(int from, int tag, MPI_Comm comm)
{
    MPI_Recv(&word, 1, MPI_INT, from, tag, comm, IGNORED); /* @frame receive */
}

static void compute(void)
{
    for (;;) {
        pause(); /* @frame compute */
    }
}

/* Ranks 1, 2 and 4, which are on three nodes. */
static int next_in_cycle(void)
{
    return rank == 1 ? 2 : rank == 2 ? 4 : rank == 4 ? 1 : MPI_PROC_NULL;
}

static void receive_cycle(void)
{
    receive(next_in_cycle(), 7, WORLD);
}

static void request_cycle(void)
{
    MPI_Request request;

    MPI_Irecv(&word, 1, MPI_INT, next_in_cycle(), 7, WORLD, &request);
    MPI_Wait(&request, IGNORED); /* @frame request_cycle */
}

static void persistent_cycle(void)
{
    MPI_Request request;

    MPI_Recv_init(&word, 1, MPI_INT, next_in_cycle(), 7, WORLD, &request);
    MPI_Start(&request);
    MPI_Wait(&request, IGNORED); /* NOLINT(clang-analyzer-optin.mpi.MPI-Checker): it is started */
}

/* The odd ranks in reverse, so ranks 0 and 1 of that are 5 and 3 of the world. */
static void split_cycle(void)
{
    MPI_Comm half;
    int local;

    MPI_Comm_split(WORLD, rank % 2, -rank, &half);
    MPI_Comm_set_name(half, "half");
    MPI_Comm_rank(half, &local);
    if (rank % 2 == 1 && local < 2) {
        receive(1 - local, 7, half);
    }
    MPI_Barrier(half);
}

static void head_to_head(void)
{
    static char data[LARGE];

    if (rank == 0 || rank == 5) {
        MPI_Send(data, LARGE, MPI_BYTE, 5 - rank, 3, WORLD); /* @frame head_to_head */
        MPI_Recv(data, LARGE, MPI_BYTE, 5 - rank, 3, WORLD, IGNORED);
    }
}

static void mismatch(void)
{
    if (rank == 2) {
        MPI_Bcast(&word, 1, MPI_INT, 0, WORLD);
    } else {
        MPI_Allreduce(MPI_IN_PLACE, &word, 1, MPI_INT, MPI_SUM, WORLD);
    }
}

static void early_finalize(void)
{
    if (rank == 4) {
        receive(3, 7, WORLD);
    }
    MPI_Finalize();
}

static void straggler(void)
{
    if (rank == 3) {
        compute();
    }
}

/* Rank 0 waits for rank 1 or any other, and rank 3 may yet send. */
static void wildcard_with_straggler(void)
{
    if (rank < 2) {
        receive(rank == 0 ? MPI_ANY_SOURCE : 0, 7, WORLD);
    }
    straggler();
}

static void wildcard_for_nobody(void)
{
    receive(rank == 0 ? MPI_ANY_SOURCE : 0, 7, WORLD);
}

/* Rank 0 waits for ranks 1 and 3; rank 1 waits for it, and rank 3 computes. */
static void wait_for_two(int needs_all)
{
    MPI_Request requests[2];
    int words[2];

    if (rank == 0) {
        MPI_Irecv(&words[0], 1, MPI_INT, 1, 7, WORLD, &requests[0]);
        MPI_Irecv(&words[1], 1, MPI_INT, 3, 7, WORLD, &requests[1]);
        if (!needs_all) {
            MPI_Waitany(2, requests, &word, IGNORED);
        }
        MPI_Waitall(2, requests, (MPI_Status[2]){0});
    } else if (rank == 1) {
        receive(0, 7, WORLD);
    }
    straggler();
}

static void wait_any(void)
{
    wait_for_two(0);
}

static void wait_all(void)
{
    wait_for_two(1);
}

/* Neighbours of the straggler still list requests, long complete, on those that wait for them. */
static void halo_with_straggler(void)
{
    for (int step = 0;; step++) {
        const int sides[] = {(rank + 1) % size, (rank + size - 1) % size};
        MPI_Request requests[2];
        int words[2];

        if (step == 10) {
            straggler();
        }
        for (int i = 0; i < 2; i++) {
            MPI_Irecv(&words[i], 1, MPI_INT, sides[i], 7, WORLD, &requests[i]);
        }
        for (int i = 0; i < 2; i++) {
            MPI_Send(&step, 1, MPI_INT, sides[i], 7, WORLD);
        }
        MPI_Waitall(2, requests, (MPI_Status[2]){0});
    }
}

static void polling_cycle(void)
{
    for (int has_come = next_in_cycle() == MPI_PROC_NULL; !has_come;) {
        MPI_Iprobe(next_in_cycle(), 7, WORLD, &has_come, IGNORED);
    }
}

static void *compute_in_thread(void *arg)
{
    compute();
    return arg;
}

/* The other thread of rank 2 is free to send. */
static void threaded_cycle(void)
{
    pthread_t thread;

    if (rank == 2) {
        pthread_create(&thread, NULL, compute_in_thread, NULL);
    }
    receive_cycle();
}

static void stopped(void)
{
    if (rank == 3) {
        raise(SIGSTOP);
    }
}

static void killed(void)
{
    if (rank == 3) {
        raise(SIGKILL);
    }
}

static void exited(void)
{
    if (rank == 3) {
        exit(3);
    }
}

static void truncated(void)
{
    int words[4] = {0};

    if (rank == 0) {
        MPI_Send(words, 4, MPI_INT, 3, 7, WORLD);
    } else if (rank == 3) {
        receive(0, 7, WORLD);
    }
}

/* What UCX logs when a send meets a reset, and no more; that order cannot be forced for real. */
static void fail_after_send(int class)
{
    const int diag = 3;
    void *libucs = dlopen("libucs.so.0", RTLD_LAZY);
    void (*dispatch)(const char *, unsigned, const char *, int, int *, const char *, ...) =
        dlsym(libucs, "ucs_log_dispatch");

    if (rank == 3) {
        dispatch("tcp_ep.c", 1, "send", diag, dlsym(libucs, "ucs_global_opts"),
                 "tcp_ep 0x1 (state=CONNECTED): send(999) failed: Connection reset by remote peer");
        MPI_Comm_call_errhandler(WORLD, class);
    }
}

static void lost_send(void)
{
    fail_after_send(MPI_ERR_INTERN);
}

static void bad_tag_after_send(void)
{
    fail_after_send(MPI_ERR_TAG);
}

static void bad_type(void)
{
    if (rank == 3) {
        MPI_Type_size(MPI_DATATYPE_NULL, &(int){0});
    }
}

static void aborted(void)
{
    if (rank == 3) {
        MPI_Abort(WORLD, 42); /* @frame aborted */
    }
}

int main(int argc, char **argv)
{
#define WAY(function)                                                                              \
    {                                                                                              \
#function, function                                                                        \
    }
    static const struct {
        const char *name;
        void (*run)(void);
    } ways[] = {WAY(receive_cycle),
                WAY(request_cycle),
                WAY(persistent_cycle),
                WAY(split_cycle),
                WAY(head_to_head),
                WAY(mismatch),
                WAY(early_finalize),
                WAY(straggler),
                WAY(wildcard_with_straggler),
                WAY(wildcard_for_nobody),
                WAY(wait_any),
                WAY(wait_all),
                WAY(halo_with_straggler),
                WAY(polling_cycle),
                WAY(threaded_cycle),
                WAY(stopped),
                WAY(killed),
                WAY(exited),
                WAY(truncated),
                WAY(lost_send),
                WAY(bad_tag_after_send),
                WAY(bad_type),
                WAY(aborted)};
    int level = strcmp(argv[1], "threaded_cycle") == 0 || argc > 2 ? MPI_THREAD_MULTIPLE
                                                                   : MPI_THREAD_SINGLE;

    MPI_Init_thread(&argc, &argv, level, &level);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    MPI_Barrier(WORLD);
    printf("started %d\n", rank);
    fflush(stdout);
    for (size_t i = 0; i < sizeof(ways) / sizeof(*ways); i++) {
        if (strcmp(ways[i].name, argv[1]) == 0) {
            ways[i].run();
        }
    }
    MPI_Barrier(WORLD); /* @frame main */
    MPI_Finalize();
    return 0;
}
