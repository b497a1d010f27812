/* Communicators: ids that their members agree on without a message, and their world ranks. */
#include "base/sys.h"
#include "base/text.h"
#include "mpi/track.h"
#include "protocol/mpi_words.h"

#include <stdlib.h>

#define WORLD_ID 1

ucsd_mpi_comm_clues_t ucsd_mpi_comm_clues;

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

int ucsd_mpi_world_rank_of(const ucsd_mpi_comm_t *comm, int rank)
{
    if (comm->is_untranslated || rank < 0 || rank >= comm->size) {
        return -1;
    }
    return comm->is_like_world ? rank : ((const int *)comm->members)[rank];
}

void ucsd_mpi_set_collective(const ucsd_mpi_visit_t *visit, ucsd_mpi_caller_t caller,
                             ucsd_mpi_shape_t shape, uint64_t handle, int root)
{
    ucsd_mpi_comm_t *comm = ucsd_mpi_find_comm(handle);
    ucsd_mpi_entry_t *entry = visit->entry;

    /* On an intercommunicator, a rank waits at most for the other group. */
    bool is_inter = comm != NULL && comm->local_size > 0;
    set_message(entry, is_inter && shape == UCSD_SHAPE_MEETING ? UCSD_SHAPE_COLLECTIVE : shape,
                handle, root, 0);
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
        ucsd_mpi_history_t *history = (ucsd_mpi_history_t *)comm->history;
        ucsd_mpi_window_t *window = (ucsd_mpi_window_t *)comm->window;

        ucsd_mpi_retire_channels(comm);
        *comm = (ucsd_mpi_comm_t){.handle = comm->handle};
        UCSD_STORE(comm->handle, 0);
        free(members);
        ucsd_mpi_free_history(history);
        ucsd_mpi_free_window(window);
    }
}

void ucsd_mpi_free_comm(uint64_t handle)
{
    ucsd_mpi_comm_clues_t *clues = &ucsd_mpi_comm_clues;
    uint64_t number = __atomic_fetch_add(&clues->freed_count, 1, __ATOMIC_RELAXED);

    UCSD_STORE(clues->freed[number % UCSD_COUNT(clues->freed)], handle);
    ucsd_mpi_drop_comm(handle);
}

void ucsd_mpi_name_comm(uint64_t handle, const char *prefix, const char *name)
{
    ucsd_mpi_comm_t *comm = ucsd_mpi_find_comm(handle);

    if (comm != NULL) {
        ucsd_format(comm->name, sizeof(comm->name), "%s%s", prefix, name);
        comm->is_named = true;
    }
}

/* This calls no MPI function, since the result of MPI_Comm_idup may not be used yet. */
static void copy_members(ucsd_mpi_comm_t *comm, const ucsd_mpi_comm_t *original)
{
    size_t size = (size_t)original->size * sizeof(int);
    void *copy = original->members != 0 ? malloc(size) : NULL;

    comm->size = original->size;
    comm->local_size = original->local_size;
    comm->members = copy != NULL ? (uint64_t)memcpy(copy, (void *)original->members, size) : 0;
    comm->is_like_world = original->is_like_world;
    comm->is_untranslated = !comm->is_like_world && copy == NULL;
}

/* Frees @a group. Returns a hash of its world ranks, or of the first if it has too many; or 0. */
static uint64_t learn_group(MPI_Group group, uint64_t session, int32_t *size_p, int **members_p)
{
    int count = 0;
    int *members = ucsd_mpi_translate_to_world(group, session, &count);

    REAL(Group_size)(group, size_p);
    REAL(Group_free)(&group);

    uint64_t hash =
        members != NULL ? ucsd_hash(UCSD_HASH_SEED, members, (size_t)count * sizeof(*members)) : 0;
    if (members_p != NULL && count == *size_p) {
        *members_p = UCSD_TAKE(members);
    }
    free(members);
    return hash;
}

/* Returns a hash of the members, which both sides of an intercommunicator share; 0 on failure. */
static uint64_t learn_members(ucsd_mpi_comm_t *comm, MPI_Comm handle)
{
    MPI_Group group;
    int *members = NULL;
    int is_inter = 0;
    uint64_t local = 1;

    REAL(Comm_test_inter)(handle, &is_inter);
    REAL(Comm_group)(handle, &group);
    if (is_inter) {
        local = learn_group(group, comm->session, &comm->local_size, NULL);
        REAL(Comm_remote_group)(handle, &group);
    }

    uint64_t peers = learn_group(group, comm->session, &comm->size, &members);
    comm->members = (uint64_t)members;
    comm->is_untranslated = members == NULL;
    return local != 0 && peers != 0 ? local + peers : 0;
}

/* Calls that are not counted on a parent give equal ids for equal members. */
static uint64_t make_unique(uint64_t id)
{
    for (size_t i = 0; i < UCSD_COUNT(ucsd_mpi_state->comms); i++) {
        if (ucsd_mpi_state->comms[i].handle != 0 && ucsd_mpi_state->comms[i].id == id) {
            return make_unique(id + 1);
        }
    }
    return id;
}

/* NULL for MPI_COMM_NULL, if there is no room, and unless it @a is_followed. */
static ucsd_mpi_comm_t *replace(const ucsd_mpi_entry_t *creation, uint64_t handle, bool is_followed)
{
    static uint64_t null_comm;
    ucsd_mpi_comm_clues_t *clues = &ucsd_mpi_comm_clues;

    null_comm = null_comm ?: HANDLE(MPI_COMM_NULL);
    if (handle == null_comm) {
        UCSD_STORE(clues->giver_of_null, creation->call);
        return NULL;
    }
    if (ucsd_mpi_find_word(creation->call, "NEW_COMM") >= 0) {
        __atomic_add_fetch(&clues->made_count, 1, __ATOMIC_RELAXED);
    }
    for (size_t i = 0; i < UCSD_COUNT(clues->freed); i++) {
        uint64_t freed = handle;

        UCSD_SWAP_IF(clues->freed[i], freed, 0);
    }
    ucsd_mpi_drop_comm(handle); /* its last owner may have been freed without our seeing it */
    return is_followed ? take_place(handle) : NULL;
}

static void introduce(ucsd_mpi_comm_t *comm, const ucsd_mpi_visit_t *creation,
                      ucsd_mpi_caller_t caller)
{
    const char *call = ucsd_mpi_call_name(creation->entry->call);

    ucsd_format(comm->name, sizeof(comm->name), "a %s of %d ranks from %s",
                ucsd_mpi_product_of(call), ucsd_mpi_count_members(comm), call);
    ucsd_mpi_start_history(comm, creation, caller);
}

/* All that are made from one that we do not know stay unknown. */
void ucsd_mpi_add_comm(const ucsd_mpi_visit_t *visit, ucsd_mpi_caller_t caller, uint64_t handle,
                       uint64_t parent_handle, bool is_copy)
{
    UCSD_KEEP_ERRNO();
    const ucsd_mpi_comm_t *parent = ucsd_mpi_find_comm(parent_handle);
    ucsd_mpi_comm_t *comm = replace(visit->entry, handle, parent != NULL);
    uint64_t members = 1;

    if (parent == NULL || comm == NULL) {
        return;
    }
    comm->session = parent->session;
    if (is_copy) {
        copy_members(comm, parent);
    } else if ((members = learn_members(comm, (MPI_Comm)(uintptr_t)handle)) == 0) {
        ucsd_mpi_drop_comm(handle);
        return;
    }

    /* Those that one call makes have no member in common, so the first tells them apart. */
    const uint64_t origin[] = {parent->id, visit->entry->number, members,
                               (uint64_t)ucsd_mpi_count_members(comm)};
    comm->id = ucsd_hash(UCSD_HASH_SEED, origin, sizeof(origin));
    introduce(comm, visit, caller);
}

void ucsd_mpi_add_unnumbered_comm(const ucsd_mpi_visit_t *visit, ucsd_mpi_caller_t caller,
                                  MPI_Comm made, uint64_t parent_handle, int tag)
{
    UCSD_KEEP_ERRNO();
    const ucsd_mpi_comm_t *parent = ucsd_mpi_find_comm(parent_handle);
    uint64_t session = parent != NULL ? parent->session : 0;
    ucsd_mpi_comm_t *comm =
        replace(visit->entry, HANDLE(made),
                parent_handle != 0 ? parent != NULL : ucsd_mpi_find_only_session(&session));

    if (comm == NULL) {
        return;
    }
    comm->session = session;

    uint64_t members = learn_members(comm, made);
    if (members == 0 || comm->is_untranslated) {
        ucsd_mpi_drop_comm(HANDLE(made));
        return;
    }

    /* The two sides of an intercommunicator have different parents. */
    const uint64_t origin[] = {parent != NULL && comm->local_size == 0 ? parent->id : 0,
                               visit->entry->call, (uint64_t)tag, members};
    comm->id = make_unique(ucsd_hash(UCSD_HASH_SEED, origin, sizeof(origin)));
    introduce(comm, visit, caller);
}

void ucsd_mpi_count_leaders(const ucsd_mpi_entry_t *entry, MPI_Comm bridge, int remote_leader,
                            int tag, bool is_send)
{
    const ucsd_mpi_comm_t *local = ucsd_mpi_find_comm(entry->comm);
    int rank = -1;

    if (local != NULL) {
        REAL(Comm_rank)((MPI_Comm)(uintptr_t)entry->comm, &rank);
    } else {
        ucsd_mpi_state->has_lost_count = true; /* this rank may be the leader */
    }
    if (rank == entry->peer && tag >= 0) {
        ucsd_mpi_count_notice(HANDLE(bridge), UCSD_NOTICE_LEADER, remote_leader, tag, is_send);
    }
}

void ucsd_mpi_add_predefined_comms(void)
{
    ucsd_mpi_comm_t *world = take_place(HANDLE(MPI_COMM_WORLD));
    ucsd_mpi_comm_t *self = take_place(HANDLE(MPI_COMM_SELF));

    if (world != NULL && self != NULL) {
        world->size = ucsd_mpi_state->world_size;
        world->id = WORLD_ID;
        world->is_like_world = true;
        ucsd_mpi_start_history(world, NULL, (ucsd_mpi_caller_t){0});
        self->id = learn_members(self, MPI_COMM_SELF);
        ucsd_mpi_name_comm(HANDLE(MPI_COMM_WORLD), "", "MPI_COMM_WORLD");
        ucsd_mpi_name_comm(HANDLE(MPI_COMM_SELF), "", "MPI_COMM_SELF");
    }
}
