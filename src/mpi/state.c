/* The state's memory, and the start and the end of MPI. */
#include "base/sys.h"
#include "mpi/track.h"

#include <sys/mman.h>

ucsd_mpi_state_t *ucsd_mpi_state;
ucsd_mpi_channel_t *ucsd_mpi_channels;

static int open_count; /* of the world and the sessions */

bool ucsd_mpi_create_state(void)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char *memory = ucsd_pages_alloc(page + sizeof(*ucsd_mpi_state));
    UCSD_AUTO(ucsd_fd_cleanup) int label = memfd_create(UCSD_MPI_STATE_NAME, MFD_CLOEXEC);

    /* By system call, since UCX hooks mmap(). */
    if (memory == NULL ||
        syscall(SYS_mmap, memory, page, PROT_NONE, MAP_PRIVATE | MAP_FIXED, label, 0L) < 0) {
        return false;
    }
    ucsd_mpi_state = (ucsd_mpi_state_t *)(memory + page);
    ucsd_mpi_channels = ucsd_mpi_state->channels;
    ucsd_mpi_state->size = sizeof(*ucsd_mpi_state);
    ucsd_mpi_state->version = UCSD_PROTOCOL_VERSION;
    ucsd_mpi_state->world = HANDLE(MPI_COMM_WORLD);
    ucsd_mpi_state->request_null = HANDLE(MPI_REQUEST_NULL);
    ucsd_mpi_state->in_place = (uintptr_t)MPI_IN_PLACE;
    ucsd_mpi_state->clues = ucsd_mpi_host->find_clues();
    ucsd_mpi_state->any_source = MPI_ANY_SOURCE;
    ucsd_mpi_state->any_tag = MPI_ANY_TAG;
    ucsd_mpi_state->proc_null = MPI_PROC_NULL;
    ucsd_mpi_state->type_handle_size = sizeof(MPI_Datatype);
    return true;
}

static void open_one(bool has_concurrent_threads)
{
    __atomic_add_fetch(&open_count, 1, __ATOMIC_RELAXED);
    ucsd_mpi_state->is_finalized = false;
    ucsd_mpi_state->has_concurrent_threads |= has_concurrent_threads;
    ucsd_mpi_add_constants();
    ucsd_mpi_watch_errors();
}

void ucsd_mpi_open_world(void)
{
    UCSD_KEEP_ERRNO();
    int level = MPI_THREAD_MULTIPLE;

    /* A tool may turn MPI_Init into PMPI_Init_thread, and then we come here twice. */
    if (ucsd_mpi_find_comm(ucsd_mpi_state->world) == NULL) {
        ucsd_mpi_remember_session(0);
        ucsd_mpi_add_predefined_comms();
        REAL(Query_thread)(&level);
        open_one(level >= MPI_THREAD_SERIALIZED);
    }
}

void ucsd_mpi_open_session(MPI_Session session)
{
    UCSD_KEEP_ERRNO();

    ucsd_mpi_remember_session(HANDLE(session));
    open_one(true);
}

void ucsd_mpi_close(void)
{
    ucsd_mpi_state->is_finalized = __atomic_sub_fetch(&open_count, 1, __ATOMIC_RELAXED) <= 0;
}

bool ucsd_mpi_is_open(void)
{
    return UCSD_LOAD(open_count) > 0;
}
