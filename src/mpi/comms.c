/* Communicators: ids that their members agree on without a message, and their world ranks. */
#include "base/sys.h"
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

ucsd_mpi_comm_t *ucsd_mpi_find_comm(uint64_t handle)
{
    ucsd_mpi_comm_t *comm = &ucsd_mpi_state->comms[ucsd_mpi_home(handle, UCSD_MPI_COMMS)];

    for (int i = 0; i < UCSD_MPI_PROBES && handle != 0; i++, comm++) {
        if (comm->handle == handle) {
            return comm;
        }
    }
    return NULL;
}

void ucsd_mpi_set_collective(const ucsd_mpi_visit_t *visit, ucsd_mpi_caller_t caller,
                             ucsd_mpi_shape_t shape, uint64_t handle, int root)
{
    ucsd_mpi_comm_t *comm = ucsd_mpi_find_comm(handle);
    ucsd_mpi_entry_t *entry = visit->entry;

    set_message(entry, shape, handle, root, 0);
    entry->number = comm != NULL ? comm->collectives + 1 : 0;
    if (comm != NULL) {
        ucsd_mpi_add_to_history(comm, visit, caller);
        comm->collectives++;
        comm->latest = comm->latest << 8 | entry->call;
    }
}

static ucsd_mpi_comm_t *take_place(uint64_t handle)
{
    ucsd_mpi_comm_t *comm = &ucsd_mpi_state->comms[ucsd_mpi_home(handle, UCSD_MPI_COMMS)];

    for (int i = 0; i < UCSD_MPI_PROBES; i++, comm++) {
        uint64_t none = 0;

        if (UCSD_SWAP_IF(comm->handle, none, handle)) {
            comm->serial = __atomic_add_fetch(&ucsd_mpi_state->comm_serial, 1, __ATOMIC_RELAXED);
            return comm;
        }
    }
    return NULL;
}

void ucsd_mpi_drop_comm(uint64_t handle)
{
    UCSD_KEEP_ERRNO();
    ucsd_mpi_comm_t *comm = ucsd_mpi_find_comm(handle);

    if (comm != NULL) {
        void *members = (void *)comm->members;
        void *history = (void *)comm->history;

        ucsd_mpi_retire_channels(comm);
        *comm = (ucsd_mpi_comm_t){.handle = comm->handle};
        UCSD_STORE(comm->handle, 0);
        free(members);
        free(history);
    }
}

void ucsd_mpi_name_comm(uint64_t handle, const char *prefix, const char *name)
{
    ucsd_mpi_comm_t *comm = ucsd_mpi_find_comm(handle);

    if (comm != NULL) {
        ucsd_format(comm->name, sizeof(comm->name), "%s%s", prefix, name);
        comm->is_named = true;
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

/* This calls no MPI function, since the result of MPI_Comm_idup may not be used yet. */
static void copy_members(ucsd_mpi_comm_t *comm, const ucsd_mpi_comm_t *original)
{
    size_t size = (size_t)original->size * sizeof(int);
    void *copy = original->members != 0 ? malloc(size) : NULL;

    comm->size = original->size;
    comm->members = copy != NULL ? (uint64_t)memcpy(copy, (void *)original->members, size) : 0;
    comm->is_like_world = original->is_like_world;
    comm->is_untranslated = !comm->is_like_world && copy == NULL;
}

/* Returns a hash of the members, or of the first alone if it stays untranslated; 0 on failure. */
static uint64_t learn_members(ucsd_mpi_comm_t *comm, MPI_Comm handle)
{
    REAL(Comm_size)(handle, &comm->size);
    comm->is_untranslated = (int64_t)comm->size * world_size > COMPARISONS_MAX;

    int count = comm->is_untranslated ? 1 : comm->size;
    int *members = translate(handle, count);
    if (members == NULL) {
        return 0;
    }

    uint64_t hash = ucsd_hash(UCSD_HASH_SEED, members, (size_t)count * sizeof(*members));
    if (comm->is_untranslated) {
        free(members);
    } else {
        comm->members = (uint64_t)members;
    }
    return hash;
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
void ucsd_mpi_add_comm(const ucsd_mpi_visit_t *visit, ucsd_mpi_caller_t caller, uint64_t handle,
                       uint64_t parent_handle, bool is_copy)
{
    UCSD_KEEP_ERRNO();
    static uint64_t null_comm;
    const ucsd_mpi_entry_t *creation = visit->entry;
    const char *call = ucsd_mpi_call_name(creation->call);
    const ucsd_mpi_comm_t *parent = ucsd_mpi_find_comm(parent_handle);
    bool is_numbered = creation->number != 0;
    uint64_t members = 1;

    null_comm = null_comm ?: HANDLE(MPI_COMM_NULL);
    ucsd_mpi_drop_comm(handle); /* its last owner may have been freed without our seeing it */

    ucsd_mpi_comm_t *comm = parent != NULL && handle != null_comm ? take_place(handle) : NULL;
    if (comm == NULL) {
        return;
    }
    if (is_copy) {
        copy_members(comm, parent);
    } else {
        members = learn_members(comm, (MPI_Comm)(uintptr_t)handle);
    }

    /* Those that one call makes have no member in common, so the first tells them apart. */
    if (members == 0 || (comm->is_untranslated && !is_numbered)) {
        ucsd_mpi_drop_comm(handle);
        return;
    }

    const uint64_t origin[] = {parent->id, creation->number, (uint64_t)creation->tag, members,
                               (uint64_t)comm->size};
    uint64_t id = ucsd_hash(UCSD_HASH_SEED, origin, sizeof(origin));
    comm->id = is_numbered ? id : make_unique(id);
    ucsd_format(comm->name, sizeof(comm->name), "a %s of %d ranks from %s",
                ucsd_starts_with(call, "MPI_Win") ? "window" : "communicator", comm->size, call);
    ucsd_mpi_start_history(comm, visit, caller);
}

void ucsd_mpi_add_predefined_comms(void)
{
    ucsd_mpi_comm_t *world = take_place(HANDLE(MPI_COMM_WORLD));
    ucsd_mpi_comm_t *self = take_place(HANDLE(MPI_COMM_SELF));

    if (world != NULL && self != NULL) {
        REAL(Comm_size)(MPI_COMM_WORLD, &world_size);
        world->size = world_size;
        world->id = WORLD_ID;
        world->is_like_world = true;
        ucsd_mpi_start_history(world, NULL, (ucsd_mpi_caller_t){0});
        self->id = learn_members(self, MPI_COMM_SELF);
        self->is_untranslated = self->members == 0;
        ucsd_mpi_name_comm(HANDLE(MPI_COMM_WORLD), "", "MPI_COMM_WORLD");
        ucsd_mpi_name_comm(HANDLE(MPI_COMM_SELF), "", "MPI_COMM_SELF");
    }
}
