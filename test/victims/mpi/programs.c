/*
 * Plays correct MPI programs, one for each seed: programs FIRST_SEED COUNT.
 *
 * Every rank draws the same steps from the seed, and plays its part in each. A step needs only that
 * the steps before it end, and no buffering, so no program can deadlock. In each program one rank
 * is slow at one place: it prints "slow SEED RANK", and goes on when the file "go.SEED" exists.
 */
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define WORLD     MPI_COMM_WORLD
#define IGNORED   MPI_STATUS_IGNORE
#define STEPS     12
#define COMMS_MAX (STEPS + 1)
#define RANKS_MAX 16
#define BURST_MAX 300
#define LARGE     (1 << 18)

/* NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): it cannot follow these requests */

/* A rank that is no member of a communicator makes the same draws, and no call. */
typedef struct {
    MPI_Comm comm;
    int rank, size;
    int from, to; /* two different ranks */
    int tag, bytes;
    unsigned way;
} step_t;

static uint64_t state;
static int seed;
static int world_rank;
static int countdown; /* of the places at which this rank may be slow; negative if it is not */
static char in[LARGE], out[LARGE];
static MPI_Request requests[BURST_MAX];
static MPI_Status statuses[BURST_MAX];

static unsigned draw(unsigned limit)
{
    state = state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (unsigned)(state >> 33) % limit;
}

static void be_slow(void)
{
    char name[32];

    printf("slow %d %d\n", seed, world_rank);
    fflush(stdout);
    snprintf(name, sizeof(name), "go.%d", seed);
    while (access(name, F_OK) != 0) {
        usleep(1000);
    }
}

static void delay(void)
{
    if (countdown-- == 0) {
        be_slow();
    } else if (random() % 8 == 0) {
        usleep((unsigned)random() % 500);
    }
}

static void send_somehow(const step_t *step)
{
    switch (step->way % 5) {
    case 0:
        MPI_Send(in, step->bytes, MPI_CHAR, step->to, step->tag, step->comm);
        break;
    case 1:
        MPI_Ssend(in, step->bytes, MPI_CHAR, step->to, step->tag, step->comm);
        break;
    case 2:
        MPI_Bsend(in, step->bytes, MPI_CHAR, step->to, step->tag, step->comm);
        break;
    case 3:
        MPI_Isend(in, step->bytes, MPI_CHAR, step->to, step->tag, step->comm, requests);
        MPI_Request_free(requests);
        break;
    default:
        MPI_Send_init(in, step->bytes, MPI_CHAR, step->to, step->tag, step->comm, requests);
        MPI_Start(requests);
        delay();
        MPI_Wait(requests, IGNORED);
        MPI_Request_free(requests);
    }
}

/* Each step has a tag of its own, so a wildcard source cannot take a later step's message. */
static void receive_somehow(const step_t *step)
{
    int source = step->way / 5 % 3 == 0 ? MPI_ANY_SOURCE : step->from;
    int tag = step->way / 5 % 3 == 1 ? MPI_ANY_TAG : step->tag;
    MPI_Message message;
    int flag = 0;

    switch (step->way / 15 % 4) {
    case 0:
        MPI_Recv(out, LARGE, MPI_CHAR, source, tag, step->comm, IGNORED);
        break;
    case 1:
        MPI_Probe(source, tag, step->comm, IGNORED);
        delay();
        MPI_Recv(out, LARGE, MPI_CHAR, source, tag, step->comm, IGNORED);
        break;
    case 2:
        MPI_Mprobe(source, tag, step->comm, &message, IGNORED);
        delay();
        MPI_Imrecv(out, LARGE, MPI_CHAR, &message, requests);
        MPI_Wait(requests, IGNORED);
        break;
    default:
        MPI_Irecv(out, LARGE, MPI_CHAR, source, tag, step->comm, requests);
        while (!flag) {
            MPI_Test(requests, &flag, IGNORED);
        }
    }
}

static void one_message(const step_t *step)
{
    if (step->rank == step->from) {
        send_somehow(step);
    } else if (step->rank == step->to) {
        receive_somehow(step);
    }
}

static void halo(const step_t *step)
{
    const int sides[] = {(step->rank + 1) % step->size, (step->rank + step->size - 1) % step->size};

    for (int i = 0; i < 2; i++) {
        MPI_Irecv(out + i * LARGE / 2, LARGE / 2, MPI_CHAR, sides[i], step->tag, step->comm,
                  &requests[i]);
        delay();
        MPI_Isend(in, step->bytes / 2, MPI_CHAR, sides[i], step->tag, step->comm, &requests[2 + i]);
    }
    for (int i = 0, index; i < 4 && step->way % 2 == 0; i++) {
        MPI_Waitany(4, requests, &index, IGNORED);
    }
    MPI_Waitall(4, requests, statuses);
}

static void shift(const step_t *step)
{
    MPI_Sendrecv(in, step->bytes, MPI_CHAR, (step->rank + 1) % step->size, step->tag, out, LARGE,
                 MPI_CHAR, (step->rank + step->size - 1) % step->size, step->tag, step->comm,
                 IGNORED);
}

static void burst(const step_t *step)
{
    int count = 1 + (int)(step->way % BURST_MAX);

    for (int i = 0; i < count; i++) {
        requests[i] = MPI_REQUEST_NULL;
        if (step->rank == step->from) {
            MPI_Isend(in, 1, MPI_CHAR, step->to, step->tag, step->comm, &requests[i]);
        } else if (step->rank == step->to) {
            MPI_Irecv(out + i, 1, MPI_CHAR, step->from, step->tag, step->comm, &requests[i]);
        }
        if (i == count / 2) {
            delay();
        }
    }
    MPI_Waitall(count, requests, statuses);
}

static void cancelled(const step_t *step)
{
    MPI_Irecv(out, 1, MPI_CHAR, step->from, step->tag, step->comm, requests);
    MPI_Cancel(requests);
    delay();
    MPI_Wait(requests, IGNORED);
}

static void collective(const step_t *step)
{
    switch (step->way % 6) {
    case 0:
        MPI_Barrier(step->comm);
        break;
    case 1:
        MPI_Bcast(out, step->bytes, MPI_CHAR, step->from, step->comm);
        break;
    case 2:
        MPI_Allreduce(in, out, 8, MPI_BYTE, MPI_BOR, step->comm);
        break;
    case 3:
        MPI_Gather(in, 8, MPI_CHAR, out, 8, MPI_CHAR, step->from, step->comm);
        break;
    case 4:
        MPI_Scan(in, out, 8, MPI_BYTE, MPI_BOR, step->comm);
        break;
    default:
        MPI_Ibarrier(step->comm, &requests[BURST_MAX - 1]);
        one_message(step);
        MPI_Wait(&requests[BURST_MAX - 1], IGNORED);
    }
}

static int send_from_callback(MPI_Comm comm, int key, void *step, void *unused)
{
    delay();
    send_somehow(step);
    return MPI_SUCCESS;
}

/* The sender sends from inside MPI_Comm_free. */
static void callback(const step_t *step)
{
    MPI_Comm own;
    int key;

    if (step->rank == step->from) {
        MPI_Comm_dup(MPI_COMM_SELF, &own);
        MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, send_from_callback, &key, NULL);
        MPI_Comm_set_attr(own, key, (void *)step);
        MPI_Comm_free(&own);
        MPI_Comm_free_keyval(&key);
    } else if (step->rank == step->to) {
        receive_somehow(step);
    }
}

/* Between the even and the odd ranks. */
static void across(const step_t *step)
{
    const int side = step->rank % 2;
    step_t message = *step;
    MPI_Comm half;
    MPI_Comm merged;

    MPI_Comm_split(step->comm, side, step->rank, &half);
    delay();
    MPI_Intercomm_create(half, 0, step->comm, 1 - side, step->tag, &message.comm);

    /* From rank 0 of one side to rank 0 of the other. */
    message.from = message.to = 0;
    if (step->rank == step->from % 2) {
        send_somehow(&message);
    } else if (step->rank == 1 - step->from % 2) {
        receive_somehow(&message);
    }
    delay();
    MPI_Bcast(out, step->bytes, MPI_CHAR,
              side == 1         ? 0
              : step->rank == 0 ? MPI_ROOT
                                : MPI_PROC_NULL,
              message.comm);
    delay();
    MPI_Allreduce(in, out, 8, MPI_BYTE, MPI_BOR, message.comm);
    MPI_Intercomm_merge(message.comm, side, &merged);
    delay();
    MPI_Barrier(merged);
    MPI_Comm_free(&merged);
    MPI_Comm_free(&message.comm);
    MPI_Comm_free(&half);
}

static void neighbours(const step_t *step)
{
    MPI_Comm line;

    MPI_Cart_create(step->comm, 1, &step->size, (int[]){0}, 0, &line);
    delay();
    MPI_Neighbor_alltoall(in, step->bytes / 2, MPI_CHAR, out, step->bytes / 2, MPI_CHAR, line);
    delay();
    MPI_Ineighbor_allgather(in, 8, MPI_CHAR, out, 8, MPI_CHAR, line, requests);
    MPI_Wait(requests, IGNORED);
    MPI_Comm_free(&line);
}

static void put(int target, MPI_Win window)
{
    delay();
    MPI_Put(in, 8, MPI_CHAR, target, (MPI_Aint)world_rank * 8, 8, MPI_CHAR, window);
    delay();
}

/* Each rank writes to the next, and then to the one before. */
static void epochs(const step_t *step, MPI_Win window)
{
    const int sides[] = {(step->rank + 1) % step->size, (step->rank + step->size - 1) % step->size};
    MPI_Group whole;
    MPI_Group target;
    MPI_Group origin;

    MPI_Comm_group(step->comm, &whole);
    for (int i = 0; i < 2; i++) {
        MPI_Group_incl(whole, 1, &sides[i], &target);
        MPI_Group_incl(whole, 1, &sides[1 - i], &origin);
        MPI_Win_post(origin, 0, window);
        MPI_Win_start(target, 0, window);
        put(sides[i], window);
        MPI_Win_complete(window);
        delay();
        MPI_Win_wait(window);
        MPI_Group_free(&target);
        MPI_Group_free(&origin);
    }
    MPI_Group_free(&whole);
}

static void one_sided(const step_t *step)
{
    MPI_Win window;
    void *memory;

    MPI_Win_allocate((MPI_Aint)RANKS_MAX * 8, 1, MPI_INFO_NULL, step->comm, &memory, &window);
    if (step->way % 3 == 0) {
        MPI_Win_fence(0, window);
        put(step->to, window);
        MPI_Win_fence(0, window);
    } else if (step->way % 3 == 1) {
        epochs(step, window);
    } else if (step->rank == step->from) {
        MPI_Win_lock_all(0, window);
        put(step->to, window);
        MPI_Win_flush_all(window);
        MPI_Win_unlock_all(window);
    } else {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, step->to, 0, window);
        put(step->to, window);
        MPI_Win_unlock(step->to, window);
    }
    MPI_Win_free(&window);
}

#if MPI_VERSION >= 4
/* Ranks may start them in different orders. */
static void persistent_collectives(const step_t *step)
{
    MPI_Allreduce_init(in, out, 8, MPI_BYTE, MPI_BOR, step->comm, MPI_INFO_NULL, &requests[0]);
    MPI_Bcast_init(out + 8, 8, MPI_CHAR, step->from, step->comm, MPI_INFO_NULL, &requests[1]);
    for (int round = 0; round < 2; round++) {
        MPI_Start(&requests[step->rank % 2]);
        delay();
        MPI_Start(&requests[1 - step->rank % 2]);
        MPI_Waitall(2, requests, statuses);
    }
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
}

static void partitions(const step_t *step)
{
    if (step->rank == step->from) {
        MPI_Psend_init(in, 2, 8, MPI_CHAR, step->to, step->tag, step->comm, MPI_INFO_NULL,
                       requests);
    } else if (step->rank == step->to) {
        MPI_Precv_init(out, 2, 8, MPI_CHAR, step->from, step->tag, step->comm, MPI_INFO_NULL,
                       requests);
    } else {
        return;
    }
    for (int round = 0; round < 2; round++) {
        MPI_Start(requests);
        for (int i = 0; i < 2 && step->rank == step->from; i++) {
            delay();
            MPI_Pready(i, requests[0]);
        }
        MPI_Wait(requests, IGNORED);
    }
    MPI_Request_free(requests);
}

static void large_counts(const step_t *step)
{
    if (step->rank == step->from) {
        MPI_Ssend_c(in, step->bytes, MPI_CHAR, step->to, step->tag, step->comm);
    } else if (step->rank == step->to) {
        receive_somehow(step);
    }
    delay();
    MPI_Allreduce_c(in, out, 8, MPI_BYTE, MPI_BOR, step->comm);
}
#endif

/* A copy, a reversed half, or all but one of its members. */
static MPI_Comm derive(const step_t *step)
{
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Group whole;
    MPI_Group part;

    switch (step->way % 3) {
    case 0:
        MPI_Comm_idup(step->comm, &comm, requests);
        MPI_Wait(requests, IGNORED);
        break;
    case 1:
        MPI_Comm_split(step->comm, step->rank % 2, -step->rank, &comm);
        break;
    default:
        MPI_Comm_group(step->comm, &whole);
        MPI_Group_excl(whole, 1, &step->from, &part);
        if (step->rank != step->from) {
            MPI_Comm_create_group(step->comm, part, 0, &comm);
        }
        MPI_Group_free(&part);
        MPI_Group_free(&whole);
    }
    return comm;
}

/* NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker) */

/* Returns false if this rank has no part in it. */
static int draw_step(step_t *step, MPI_Comm comm, int number)
{
    unsigned from = draw(RANKS_MAX);
    unsigned distance = draw(RANKS_MAX);

    *step = (step_t){.comm = comm, .tag = number * 64 + (int)draw(3)};
    step->bytes = draw(3) == 0 ? LARGE : 8;
    step->way = draw(3600);
    if (comm != MPI_COMM_NULL) {
        MPI_Comm_rank(comm, &step->rank);
        MPI_Comm_size(comm, &step->size);
    }
    if (step->size < 2) {
        return 0;
    }
    step->from = (int)from % step->size;
    step->to = (step->from + 1 + (int)distance % (step->size - 1)) % step->size;
    return 1;
}

static void play(int world_size)
{
    /* clang-format off */
    static void (*const kinds[])(const step_t *) = {
        one_message, one_message, one_message, halo, shift, burst, cancelled, callback, collective,
        collective, across, neighbours, one_sided, one_sided,
#if MPI_VERSION >= 4
        persistent_collectives, partitions, large_counts,
#endif
    };
    /* clang-format on */
    const unsigned kind_count = sizeof(kinds) / sizeof(*kinds);
    MPI_Comm comms[COMMS_MAX] = {WORLD};
    unsigned comm_count = 1;
    step_t step;

    state = (uint64_t)seed * UINT64_C(0x9e3779b97f4a7c15);
    srandom((unsigned)(seed * RANKS_MAX + world_rank));
    countdown = (int)draw(2 * STEPS);
    countdown = (int)draw((unsigned)world_size) == world_rank ? countdown : -1;
    for (int number = 0; number < STEPS; number++) {
        unsigned kind = draw(kind_count + 2);
        int has_part = draw_step(&step, comms[draw(comm_count)], number);

        delay();
        if (kind >= kind_count) {
            comms[comm_count++] = has_part ? derive(&step) : MPI_COMM_NULL;
        } else if (has_part) {
            kinds[kind](&step);
        }
    }
    if (countdown >= 0) {
        be_slow();
    }
    MPI_Barrier(WORLD);
    while (--comm_count > 0) {
        if (comms[comm_count] != MPI_COMM_NULL) {
            MPI_Comm_free(&comms[comm_count]);
        }
    }
}

int main(int argc, char **argv)
{
    static char buffer[2 * STEPS * LARGE];
    int first = (int)strtol(argv[1], NULL, 10);
    int count = (int)strtol(argv[2], NULL, 10);
    int size;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &world_rank);
    MPI_Comm_size(WORLD, &size);
    printf("rank %d is pid %d\n", world_rank, getpid());
    fflush(stdout);
    MPI_Buffer_attach(buffer, sizeof(buffer));
    for (seed = first; seed < first + count; seed++) {
        play(size);
    }
    return MPI_Finalize();
}
