/* Communicators: ids that their members agree on without a message, and their world ranks. */
#include "base/text.h"
#include "mpi/track.h"

#include <stdlib.h>

#define WORLD_ID 1

/* Open MPI translates ranks by comparing each with each, and this many take some tens of ms. */
#ifdef OPEN_MPI
#define COMPARISONS_MAX (1L << 26)
#else
#define COMPARISONS_MAX INT64_MAX
#endif

static int world_size;

static ucsd_mpi_comm_t *take_place(MPI_Comm handle)
{
    ucsd_mpi_comm_t *comm = &ucsd_mpi_state->comms[ucsd_mpi_home(HANDLE(handle), UCSD_MPI_COMMS)];

    for (int i = 0; i < UCSD_MPI_PROBES; i++, comm++) {
        uint64_t none = 0;

        if (UCSD_SWAP_IF(comm->handle, none, HANDLE(handle))) {
            comm->serial = __atomic_add_fetch(&ucsd_mpi_state->comm_serial, 1, __ATOMIC_RELAXED);
            REAL(Comm_rank)(handle, &comm->rank);
            REAL(Comm_size)(handle, &comm->size);
            return comm;
        }
    }
    return NULL;
}

void ucsd_mpi_drop_comm(MPI_Comm handle)
{
    ucsd_mpi_comm_t *comm = HANDLE(handle) != 0 ? find_comm(handle) : NULL;

    if (comm != NULL) {
        void *members = (void *)comm->members;

        *comm = (ucsd_mpi_comm_t){.handle = comm->handle};
        UCSD_STORE(comm->handle, 0);
        free(members);
    }
}

void ucsd_mpi_name_comm(MPI_Comm handle, const char *name)
{
    ucsd_mpi_comm_t *comm = find_comm(handle);

    if (comm != NULL) {
        ucsd_format(comm->name, sizeof(comm->name), "%s", name);
    }
}

/* The world ranks of the first @a count members, or NULL. */
static int *translate(MPI_Comm handle, int count)
{
    int *ranks = calloc((size_t)count, sizeof(*ranks));
    int *members = calloc((size_t)count, sizeof(*members));
    MPI_Group group;
    MPI_Group world;

    if (ranks == NULL || members == NULL) {
        free(UCSD_TAKE(members));
    } else {
        for (int i = 0; i < count; i++) {
            ranks[i] = i;
        }
        REAL(Comm_group)(handle, &group);
        REAL(Comm_group)((MPI_Comm)(uintptr_t)ucsd_mpi_state->world, &world);
        REAL(Group_translate_ranks)(group, count, ranks, world, members);
        REAL(Group_free)(&group);
        REAL(Group_free)(&world);
    }
    free(ranks);
    return members;
}

/* Returns the world rank of its first member, which tells it from others made by the same call. */
static int learn_members(ucsd_mpi_comm_t *comm, MPI_Comm handle, const ucsd_mpi_comm_t *original)
{
    if (original != NULL) {
        size_t size = (size_t)comm->size * sizeof(int);
        void *copy = original->members != 0 ? malloc(size) : NULL;

        comm->members = copy != NULL ? (uint64_t)memcpy(copy, (void *)original->members, size) : 0;
        comm->is_like_world = original->is_like_world;
        comm->is_untranslated = !comm->is_like_world && copy == NULL;
        return 0;
    }

    bool is_affordable = (int64_t)comm->size * world_size <= COMPARISONS_MAX;
    int *members = translate(handle, is_affordable ? comm->size : 1);
    int leader = members != NULL ? members[0] : -1;
    comm->is_untranslated = !is_affordable || members == NULL;
    if (comm->is_untranslated) {
        free(UCSD_TAKE(members));
    }
    comm->members = (uint64_t)members;
    return leader;
}

/* MPI_Comm_create_group is not counted on its parent, so two equal calls give equal ids. */
static uint64_t make_unique(uint64_t id)
{
    for (size_t i = 0; i < UCSD_COUNT(ucsd_mpi_state->comms); i++) {
        if (ucsd_mpi_state->comms[i].handle != 0 && ucsd_mpi_state->comms[i].id == id) {
            return make_unique(id + 1);
        }
    }
    return id;
}

/* Intercommunicators, and all that are made from one that we do not know, stay unknown. */
void ucsd_mpi_add_comm(MPI_Comm handle, MPI_Comm parent_handle, const ucsd_mpi_entry_t *creation,
                       bool is_copy)
{
    static MPI_Comm null_comm;
    const ucsd_mpi_comm_t *parent = find_comm(parent_handle);

    null_comm = null_comm ?: MPI_COMM_NULL;
    ucsd_mpi_drop_comm(handle); /* its last owner may have been freed inside another call */

    ucsd_mpi_comm_t *comm = parent != NULL && handle != null_comm ? take_place(handle) : NULL;
    if (comm == NULL) {
        return;
    }

    int leader = learn_members(comm, handle, is_copy ? parent : NULL);
    const uint64_t origin[] = {parent->id, creation->number, (uint64_t)creation->tag,
                               (uint64_t)leader, (uint64_t)comm->size};
    uint64_t id = ucsd_hash(UCSD_HASH_SEED, origin, sizeof(origin));
    comm->id = creation->number != 0 ? id : make_unique(id);
    ucsd_format(comm->name, sizeof(comm->name), "communicator %04x (%d ranks)",
                (unsigned)(comm->id >> 48), comm->size);
}

void ucsd_mpi_start(void)
{
    ucsd_mpi_comm_t *world = take_place(MPI_COMM_WORLD);
    ucsd_mpi_comm_t *self = take_place(MPI_COMM_SELF);
    int level = MPI_THREAD_MULTIPLE;

    if (world != NULL && self != NULL) {
        world_size = world->size;
        world->id = WORLD_ID;
        world->is_like_world = true;
        self->id = WORLD_ID + 1 + (uint64_t)learn_members(self, MPI_COMM_SELF, NULL);
        ucsd_mpi_name_comm(MPI_COMM_WORLD, "MPI_COMM_WORLD");
        ucsd_mpi_name_comm(MPI_COMM_SELF, "MPI_COMM_SELF");
    }
    REAL(Query_thread)(&level);
    ucsd_mpi_state->has_concurrent_threads = level >= MPI_THREAD_SERIALIZED;
    ucsd_mpi_watch_errors(level);
}
