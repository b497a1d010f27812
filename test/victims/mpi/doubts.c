/*
 * Jobs of four ranks that look like deadlocks and are none, or are and look otherwise. A slow rank
 * is slow for ever. The argument names one.
 */
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define WORLD   MPI_COMM_WORLD
#define IGNORED MPI_STATUS_IGNORE
#define MANY    300 /* more requests than readers are shown of one wait */
#define LARGE   (12 << 20)

/* NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): these requests end in unusual ways */

static int rank;
static int word;
static int words[MANY];
static MPI_Request requests[MANY];
static MPI_Status statuses[MANY];

static void be_slow(void)
{
    for (;;) {
        pause(); /* @frame be_slow */
    }
}

static void receive(int from, int tag, MPI_Comm comm)
{
    MPI_Recv(&word, 1, MPI_INT, from, tag, comm, IGNORED); /* @frame receive */
}

static void send_word(int to, int tag, MPI_Comm comm)
{
    MPI_Send(&word, 1, MPI_INT, to, tag, comm);
}

static MPI_Comm make_pair(int first, int second)
{
    MPI_Comm pair = MPI_COMM_NULL;
    MPI_Group world;
    MPI_Group group;

    MPI_Comm_group(WORLD, &world);
    MPI_Group_incl(world, 2, (int[]){first, second}, &group);
    if (rank == first || rank == second) {
        MPI_Comm_create_group(WORLD, group, 0, &pair);
    }
    return pair;
}

/* Two communicators with one parent, tag, size and first member. */
static void similar_groups(void)
{
    make_pair(0, 1);

    MPI_Comm pair = make_pair(0, 2);
    if (rank == 0) {
        be_slow();
    } else if (rank == 2) {
        MPI_Barrier(pair);
    } else if (rank == 1) {
        receive(2, 0, WORLD);
    }
}

/* The last request has the handle of a receive from rank 1 that is long complete. */
static void reused_handle(void)
{
    MPI_Comm part;
    MPI_Comm copy;

    MPI_Comm_split(WORLD, rank % 2, rank, &part);
    for (int i = 0; i < MANY && rank == 1; i++) {
        send_word(0, 5, WORLD);
    }
    if (rank == 0) {
        for (int i = 0; i < MANY; i++) {
            MPI_Irecv(&words[i], 1, MPI_INT, 1, 5, WORLD, &requests[i]);
        }
        MPI_Waitall(MANY, requests, statuses);
        MPI_Comm_idup(part, &copy, requests);
        MPI_Wait(requests, IGNORED);
    } else if (rank == 1) {
        receive(0, 0, WORLD);
    } else if (rank == 2) {
        be_slow();
    }
}

static int clean_up(MPI_Comm comm, int key, void *value, void *state)
{
    be_slow();
    return MPI_SUCCESS;
}

static void slow_callback(void)
{
    int key;

    if (rank == 0) {
        MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, clean_up, &key, NULL);
        MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
    } else if (rank == 1) {
        receive(0, 0, WORLD);
    }
    MPI_Finalize();
}

static void *receive_from_rank_3(void *arg)
{
    receive(3, 0, WORLD);
    return arg;
}

static void second_thread(void)
{
    pthread_t thread;

    if (rank == 3) {
        receive(0, 0, WORLD);
    } else if (rank == 0) {
        pthread_create(&thread, NULL, receive_from_rank_3, NULL);
        pthread_join(thread, NULL);
    }
}

/* For two ranks. Rank 0 sends when the file "go" exists; by then its link is slow. */
static void in_flight(const char *how)
{
    char *data = calloc(1, LARGE);

    MPI_Sendrecv_replace(&word, 1, MPI_INT, 1 - rank, 0, 1 - rank, 0, WORLD, IGNORED);
    printf("connected %d\n", rank);
    fflush(stdout);
    while (access("go", F_OK) != 0) {
        usleep(10000);
    }
    if (rank == 0 && strcmp(how, "buffered") == 0) {
        MPI_Buffer_attach(malloc(2UL * LARGE), 2 * LARGE);
        MPI_Bsend(data, LARGE, MPI_CHAR, 1, 0, WORLD);
    } else if (rank == 0) {
        MPI_Isend(data, LARGE, MPI_CHAR, 1, 0, WORLD, requests);
        MPI_Request_free(requests);
    }
    MPI_Recv(data, LARGE, MPI_CHAR, 1 - rank, 0, WORLD, IGNORED);
    free(data);
}

static void file_without_root(void)
{
    MPI_File file;

    MPI_File_open(WORLD, "field.dat", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
    if (rank != 0) {
        MPI_File_set_size(file, 4096);
    }
}

/* In a ring, rank 1 sends tag 12 where rank 2 waits for tag 11. */
static void wrong_tag(void)
{
    int left = (rank + 3) % 4;

    MPI_Irecv(&words[0], 1, MPI_INT, left, 10 + left, WORLD, &requests[0]);
    MPI_Issend(&word, 1, MPI_INT, (rank + 1) % 4, rank == 1 ? 12 : 10 + rank, WORLD, &requests[1]);
    MPI_Waitall(2, requests, statuses);
}

static void receive_cycle(MPI_Comm comm)
{
    if (rank < 2) {
        receive(1 - rank, 0, comm);
    }
}

/* Ranks 0 and 1 exchange messages in every way that is counted, and then wait for one more. */
static void cycle_after_traffic(void)
{
    MPI_Message message;
    int other = 1 - rank;

    if (rank >= 2) {
        return;
    }
    for (int i = 0; i < MANY; i++) {
        MPI_Irecv(&words[i], 1, MPI_INT, i % 2 == 0 ? other : MPI_ANY_SOURCE,
                  i % 3 == 0 ? MPI_ANY_TAG : i, WORLD, &requests[i]);
        send_word(other, i, WORLD);
    }
    MPI_Waitall(MANY, requests, statuses);

    MPI_Irecv(words, 1, MPI_INT, other, 999, WORLD, requests);
    MPI_Cancel(requests);
    MPI_Wait(requests, IGNORED);

    MPI_Isend(&rank, 1, MPI_INT, other, 0, WORLD, requests);
    MPI_Request_free(requests);
    MPI_Mprobe(other, 0, WORLD, &message, IGNORED);
    MPI_Mrecv(words, 1, MPI_INT, &message, IGNORED);

    MPI_Send_init(&rank, 1, MPI_INT, other, 0, WORLD, &requests[0]);
    MPI_Recv_init(words, 1, MPI_INT, other, 0, WORLD, &requests[1]);
    for (int i = 0; i < 3; i++) {
        MPI_Startall(2, requests);
        MPI_Waitall(2, requests, statuses);
    }
    MPI_Sendrecv_replace(&word, 1, MPI_INT, other, 0, other, 0, WORLD, IGNORED);
    receive_cycle(WORLD);
}

/* More communicators come and go than the tables hold; the cycle is on a fresh one. */
static void cycle_after_many_comms(void)
{
    MPI_Comm pair = make_pair(0, 1);
    MPI_Comm copy;

    for (int i = 0; i < MANY && rank < 2; i++) {
        MPI_Comm_dup(pair, &copy);
        for (int tag = 0; tag < 16; tag++) {
            MPI_Sendrecv_replace(&word, 1, MPI_INT, rank, tag, rank, tag, copy, IGNORED);
        }
        MPI_Comm_free(&copy);
    }
    receive_cycle(pair);
}

/* The unreceived message is counted together with the awaited one. */
static void cycle_with_a_stray(void)
{
    if (rank < 2) {
        MPI_Isend(&rank, 1, MPI_INT, 1 - rank, 1600, WORLD, requests);
    }
    receive_cycle(WORLD);
}

/* NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker) */

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } ways[] = {{"similar_groups", similar_groups},
                {"reused_handle", reused_handle},
                {"slow_callback", slow_callback},
                {"second_thread", second_thread},
                {"file_without_root", file_without_root},
                {"wrong_tag", wrong_tag},
                {"cycle_after_traffic", cycle_after_traffic},
                {"cycle_after_many_comms", cycle_after_many_comms},
                {"cycle_with_a_stray", cycle_with_a_stray}};
    int level = strcmp(argv[1], "second_thread") == 0 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE;

    MPI_Init_thread(&argc, &argv, level, &level);
    MPI_Comm_rank(WORLD, &rank);
    for (size_t i = 0; i < sizeof(ways) / sizeof(*ways); i++) {
        if (strcmp(ways[i].name, argv[1]) == 0) {
            ways[i].run();
        }
    }
    if (strcmp(argv[1], "in_flight") == 0) {
        in_flight(argv[2]);
    }
    MPI_Barrier(WORLD);
    return MPI_Finalize();
}
