/* Four ranks get stuck, each time in another corner of MPI. The first argument says where. */
#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define WORLD   MPI_COMM_WORLD
#define IGNORED MPI_STATUS_IGNORE

/* NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): it cannot follow these requests */

static int rank;
static int data[64];

static void announce(void)
{
    printf("rank %d is pid %d\n", rank, getpid());
    fflush(stdout);
}

static void send_to(int peer, int tag, MPI_Comm comm)
{
    MPI_Send(data, 1, MPI_INT, peer, tag, comm);
}

static void receive(int peer, int tag, MPI_Comm comm)
{
    MPI_Recv(data, 1, MPI_INT, peer, tag, comm, IGNORED);
}

static void wrong_destination(void)
{
    send_to(rank == 1 ? 3 : (rank + 1) % 4, 7, WORLD);
    receive((rank + 3) % 4, 7, WORLD);
}

static void wrong_source(void)
{
    send_to((rank + 1) % 4, 7, WORLD);
    receive(rank == 2 ? 0 : (rank + 3) % 4, 7, WORLD);
}

static void reversed_ring(void)
{
    send_to((rank + 1) % 4, 7, WORLD);
    receive((rank + 1) % 4, 7, WORLD);
}

/* Rank 3's message is unreceived only because its turn has not come. */
static void skipped_send(void)
{
    for (int source = 1; source < 4 && rank == 0; source++) {
        receive(source, 7, WORLD);
    }
    if (rank % 2 == 1) {
        send_to(0, 7, WORLD);
    }
}

static void wrong_tag_for_any_source(void)
{
    if (rank == 0) {
        receive(MPI_ANY_SOURCE, 2, WORLD);
    } else {
        send_to(0, 1, WORLD);
    }
}

static void probes_and_never_receives(void)
{
    if (rank == 0) {
        send_to(1, 7, WORLD);
    }
    for (int is_there; rank == 1; usleep(1000)) {
        MPI_Iprobe(0, 7, WORLD, &is_there, IGNORED);
    }
}

/* Rank 2 expects data from rank 1, which has none for it. */
static void counts_do_not_pair(void)
{
    int sent[4] = {0};
    int received[4] = {0, rank == 2};
    const int places[4] = {0};

    MPI_Alltoallv(data, sent, places, MPI_INT, data + 1, received, places, MPI_INT, WORLD);
}

static void other_derived_type(void)
{
    MPI_Datatype type;

    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    MPI_Type_contiguous(rank == 1 ? 2 : 3, MPI_INT, &type);
    MPI_Type_commit(&type);
    MPI_Allgather(MPI_IN_PLACE, 0, MPI_INT, data, 1, type, WORLD);
    MPI_Type_free(&type);
    if (rank == 0) {
        receive(1, 0, WORLD);
    }
}

/* Between the even and the odd ranks. */
static MPI_Comm make_bridge(int tag)
{
    MPI_Comm half;
    MPI_Comm bridge;

    MPI_Comm_split(WORLD, rank % 2, rank, &half);
    MPI_Intercomm_create(half, 0, WORLD, 1 - rank % 2, tag, &bridge); /* @frame make_bridge */
    return bridge;
}

static void cycle_across_groups(void)
{
    MPI_Comm bridge = make_bridge(5);

    if (rank >= 2) {
        receive(1, 7, bridge);
    }
}

static void skipped_across_groups(void)
{
    MPI_Comm bridge = make_bridge(5);

    if (rank != 3) {
        MPI_Barrier(bridge);
    }
}

static void leaders_differ_in_tag(void)
{
    make_bridge(5 + rank % 2);
}

static void cycle_on_merged_copy(void)
{
    MPI_Comm merged;
    MPI_Comm copy;
    MPI_Request request;

    MPI_Intercomm_merge(make_bridge(5), rank % 2, &merged); /* ranks 0, 2, 1, 3 */
    MPI_Comm_idup(merged, &copy, &request);
    MPI_Wait(&request, IGNORED);
    if (rank < 2) {
        receive(rank == 0 ? 2 : 0, 7, copy);
    }
}

static void skipped_neighbours(void)
{
    MPI_Comm ring;

    MPI_Cart_create(WORLD, 1, (int[]){4}, (int[]){1}, 0, &ring);
    if (rank != 2) {
        MPI_Neighbor_allgather(data, 1, MPI_INT, data + 1, 1, MPI_INT, ring);
    }
}

static MPI_Win make_window(void)
{
    MPI_Win window;

    MPI_Win_create(data, sizeof(data), 1, MPI_INFO_NULL, WORLD, &window);
    return window;
}

static MPI_Group group_of(int member)
{
    MPI_Group world;
    MPI_Group group;

    MPI_Comm_group(WORLD, &world);
    MPI_Group_incl(world, 1, &member, &group);
    return group;
}

static void forgotten_unlock(void)
{
    MPI_Win window = make_window();

    if (rank == 1) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 3, 0, window);
        MPI_Put(&rank, 1, MPI_INT, 3, 0, 1, MPI_INT, window);
        MPI_Win_flush(3, window);
    }
    MPI_Barrier(WORLD);
    if (rank == 3) {
        MPI_Win_lock(MPI_LOCK_SHARED, 3, 0, window);
    }
}

/* The second time, rank 2 leaves its access epoch open. */
static void forgotten_complete(void)
{
    MPI_Win window = make_window();

    for (int round = 0; round < 2; round++) {
        MPI_Win_post(group_of((rank + 3) % 4), 0, window);
        MPI_Win_start(group_of((rank + 1) % 4), 0, window);
        if (rank != 2 || round == 0) {
            MPI_Win_complete(window);
        }
        MPI_Win_wait(window);
    }
}

#if MPI_VERSION >= 4
static void skipped_start(void)
{
    MPI_Request request;

    MPI_Allreduce_init(MPI_IN_PLACE, data, 1, MPI_INT, MPI_SUM, WORLD, MPI_INFO_NULL, &request);
    for (int round = 0; round < (rank == 1 ? 2 : 3); round++) {
        MPI_Start(&request);
        MPI_Wait(&request, IGNORED);
    }
}

/* The second time, one partition is never ready. */
static void unready_partition(void)
{
    MPI_Request request;

    if (rank == 1) {
        MPI_Psend_init(data, 4, 1, MPI_INT, 2, 7, WORLD, MPI_INFO_NULL, &request);
    } else if (rank == 2) {
        MPI_Precv_init(data, 4, 1, MPI_INT, 1, 7, WORLD, MPI_INFO_NULL, &request);
    }
    for (int round = 0; round < 2 && (rank == 1 || rank == 2); round++) {
        MPI_Start(&request);
        if (rank == 1) {
            MPI_Pready_range(0, 3 - round, request);
        }
        MPI_Wait(&request, IGNORED);
    }
}

static void large_count_cycle(void)
{
    if (rank < 2) {
        MPI_Recv_c(data, 1, MPI_INT, 1 - rank, 7, WORLD, IGNORED);
    }
}
#endif

#ifdef MPI_SESSION_NULL
/* Without MPI_Init. */
static void session_cycle(void)
{
    MPI_Session session;
    MPI_Group group;
    MPI_Comm comm;

    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "all", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Comm_rank(comm, &rank);
    announce();
    if (rank < 2) {
        receive(1 - rank, 7, comm);
    }
    MPI_Barrier(comm);
}
#endif

/* NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker) */

int main(int argc, char **argv)
{
    /* clang-format off */
#define WAY(name) {#name, name}
    static const struct {
        const char *name;
        void (*run)(void);
    } ways[] = {
        WAY(wrong_destination), WAY(wrong_source), WAY(reversed_ring), WAY(skipped_send),
        WAY(wrong_tag_for_any_source), WAY(probes_and_never_receives), WAY(counts_do_not_pair),
        WAY(other_derived_type), WAY(cycle_across_groups), WAY(skipped_across_groups),
        WAY(leaders_differ_in_tag), WAY(cycle_on_merged_copy), WAY(skipped_neighbours),
        WAY(forgotten_unlock), WAY(forgotten_complete),
#if MPI_VERSION >= 4
        WAY(skipped_start), WAY(unready_partition), WAY(large_count_cycle),
#endif
    };
    /* clang-format on */

#ifdef MPI_SESSION_NULL
    if (strcmp(argv[1], "session_cycle") == 0) {
        session_cycle();
    }
#endif
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    announce();
    for (size_t i = 0; i < sizeof(ways) / sizeof(*ways); i++) {
        if (strcmp(argv[1], ways[i].name) == 0) {
            ways[i].run();
        }
    }
    MPI_Barrier(WORLD);
    return MPI_Finalize();
}
