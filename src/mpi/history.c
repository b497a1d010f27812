/*
 * The latest collectives of each communicator. To walk the stack would cost more than a small
 * collective does, so the top of the stack is copied, and a reader walks the copy.
 */
#include "base/sys.h"
#include "mpi/track.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#define PAGE_SIZE_MIN 4096

typedef uint64_t word_pair_t __attribute__((vector_size(16), aligned(8), may_alias));

static UCSD_THREAD_LOCAL uintptr_t stack_start, stack_end;

static void find_own_stack(void)
{
    UCSD_KEEP_ERRNO();
    pthread_attr_t attributes;
    void *start;
    size_t size;

    stack_start = stack_end = UINTPTR_MAX;
    if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
        if (pthread_attr_getstack(&attributes, &start, &size) == 0) {
            stack_start = (uintptr_t)start;
            stack_end = stack_start + size;
        }
        pthread_attr_destroy(&attributes);
    }
}

/* A stack that the program made itself may end with the page that holds the return address. */
static size_t count_readable(uintptr_t sp, size_t wanted)
{
    size_t in_page = -sp % PAGE_SIZE_MIN;

    if (in_page >= wanted) {
        return wanted;
    }
    if (stack_end == 0) {
        find_own_stack();
    }
    return sp >= stack_start && sp < stack_end ? UCSD_MIN(stack_end - sp, wanted) : in_page;
}

/* Not by memcpy(), which AddressSanitizer would stop for reading across the program's variables. */
static void copy_stack(ucsd_mpi_past_call_t *past)
{
    const word_pair_t *from = (const word_pair_t *)past->caller.sp;
    word_pair_t *to = (word_pair_t *)past->stack;
    size_t pairs = count_readable(past->caller.sp, sizeof(past->stack)) / sizeof(*to);

    for (size_t i = 0; i < pairs; i++) {
        to[i] = from[i];
        KEEP_ORDER();
    }
    past->stack_size = (uint32_t)(pairs * sizeof(*to));
}

static void keep_call(ucsd_mpi_past_call_t *past, const ucsd_mpi_visit_t *visit,
                      ucsd_mpi_caller_t caller)
{
    past->number = 0;
    KEEP_ORDER();
    past->call = visit->entry->call;
    past->count_size = visit->count_size;
    past->root = visit->entry->shape == UCSD_SHAPE_ROOTED ? visit->entry->peer : -1;
    for (size_t i = 0; i < UCSD_MIN(visit->argument_count, UCSD_COUNT(past->arguments)); i++) {
        past->arguments[i] = visit->arguments[i];
    }
    past->time = ucsd_mpi_state->collectives;
    past->caller = caller;
    copy_stack(past);
    KEEP_ORDER();
    past->number = visit->entry->number;
}

void ucsd_mpi_start_history(ucsd_mpi_comm_t *comm, const ucsd_mpi_visit_t *creation,
                            ucsd_mpi_caller_t caller)
{
    ucsd_mpi_history_t *history =
        ucsd_mpi_count_members(comm) > 1 ? calloc(1, sizeof(*history)) : NULL;

    if (history != NULL && creation != NULL) {
        keep_call(&history->origin, creation, caller);
    }
    comm->history = (uint64_t)history;
}

void ucsd_mpi_add_to_history(ucsd_mpi_comm_t *comm, const ucsd_mpi_visit_t *visit,
                             ucsd_mpi_caller_t caller)
{
    ucsd_mpi_history_t *history = (ucsd_mpi_history_t *)comm->history;

    if (history != NULL) {
        comm->used_at = ++ucsd_mpi_state->collectives; /* threads may race, as it only ranks them */
        keep_call(&history->latest[visit->entry->number % UCSD_MPI_HISTORY], visit, caller);
    }
}

/* The MPI has just read them, unless the call has a root and this is another rank. */
void ucsd_mpi_keep_counts(const ucsd_mpi_visit_t *visit, const void *counts)
{
    UCSD_KEEP_ERRNO();
    const ucsd_mpi_entry_t *entry = visit->entry;
    const ucsd_mpi_comm_t *comm = ucsd_mpi_find_comm(entry->comm);
    int rank = entry->peer;

    if (comm == NULL || comm->history == 0 || comm->local_size > 0 ||
        comm->size > UCSD_MPI_COUNTS_MAX) {
        return;
    }
    if (entry->shape == UCSD_SHAPE_ROOTED) {
        REAL(Comm_rank)((MPI_Comm)(uintptr_t)entry->comm, &rank);
    }
    if (rank != entry->peer) {
        return;
    }

    ucsd_mpi_history_t *history = (ucsd_mpi_history_t *)comm->history;
    history->counts_number = 0;
    KEEP_ORDER();
    history->counts = history->counts ?: (uint64_t)malloc((size_t)comm->size * sizeof(MPI_Count));
    if (history->counts != 0) {
        memcpy((void *)history->counts, counts, (size_t)comm->size * visit->count_size);
        KEEP_ORDER();
        history->counts_number = entry->number;
    }
}

void ucsd_mpi_free_history(ucsd_mpi_history_t *history)
{
    if (history != NULL) {
        free((void *)history->counts);
    }
    free(history);
}

static ucsd_mpi_type_t *place_of_type(MPI_Datatype handle)
{
    return &ucsd_mpi_state->types[ucsd_mpi_home(HANDLE(handle), UCSD_MPI_TYPES)];
}

/* Its size is asked for now, since a collective may be given a handle about which that would fail.
 */
void ucsd_mpi_add_type(MPI_Datatype handle)
{
    ucsd_mpi_type_t *type = place_of_type(handle);
    uint64_t owner = UCSD_LOAD(type->handle);
    const uint64_t busy = 1; /* no handle; threads that commit at once must not mix their sizes */

    if (owner != busy && UCSD_SWAP_IF(type->handle, owner, busy)) {
        REAL(Type_size)(handle, &type->size);
        type->is_first = owner == 0;
        type->born = ucsd_mpi_state->collectives;
        type->freed = UINT64_MAX;
        UCSD_STORE(type->handle, HANDLE(handle));
    }
}

void ucsd_mpi_retire_type(MPI_Datatype handle)
{
    ucsd_mpi_type_t *type = place_of_type(handle);

    if (type->handle == HANDLE(handle) && type->freed == UINT64_MAX) {
        type->freed = ucsd_mpi_state->collectives;
    }
}
