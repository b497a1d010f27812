/* The state's memory, and each thread's place in it. */
#include "base/sys.h"
#include "mpi/track.h"

#include <pthread.h>
#include <sys/mman.h>

static ucsd_mpi_thread_t newcomer = {.frame = UINT64_MAX};
static ucsd_mpi_thread_t untracked = {.frame = UINT64_MAX};
static pthread_key_t place_key;

ucsd_mpi_state_t *ucsd_mpi_state;
UCSD_THREAD_LOCAL ucsd_mpi_thread_t *ucsd_mpi_thread = &newcomer;

static void give_up_place(void *place)
{
    ucsd_mpi_thread = &untracked;
    UCSD_STORE(((ucsd_mpi_thread_t *)place)->tid, 0);
}

bool ucsd_mpi_create_state(void)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char *memory = pthread_key_create(&place_key, give_up_place) == 0
                       ? ucsd_pages_alloc(page + sizeof(*ucsd_mpi_state))
                       : NULL;
    UCSD_AUTO(ucsd_fd_cleanup) int label = memfd_create(UCSD_MPI_STATE_NAME, MFD_CLOEXEC);

    /* By system call, since UCX hooks mmap(). */
    if (memory == NULL ||
        syscall(SYS_mmap, memory, page, PROT_NONE, MAP_PRIVATE | MAP_FIXED, label, 0L) < 0) {
        return false;
    }
    ucsd_mpi_state = (ucsd_mpi_state_t *)(memory + page);
    ucsd_mpi_state->size = sizeof(*ucsd_mpi_state);
    ucsd_mpi_state->world = HANDLE(MPI_COMM_WORLD);
    ucsd_mpi_state->request_null = HANDLE(MPI_REQUEST_NULL);
    ucsd_mpi_state->any_source = MPI_ANY_SOURCE;
    ucsd_mpi_state->any_tag = MPI_ANY_TAG;
    ucsd_mpi_state->proc_null = MPI_PROC_NULL;
    return true;
}

/* The counts of a place go on from its last owner's, so that their sum never falls. */
static ucsd_mpi_thread_t *take_place(void)
{
    UCSD_KEEP_ERRNO();
    pid_t tid = ucsd_gettid();

    for (uint32_t i = 0; i < UCSD_MPI_THREADS; i++) {
        ucsd_mpi_thread_t *place = &ucsd_mpi_state->threads[i];
        uint32_t count = UCSD_LOAD(ucsd_mpi_state->thread_count);
        pid_t none = 0;

        if (UCSD_SWAP_IF(place->tid, none, tid)) {
            while (count <= i && !UCSD_SWAP_IF(ucsd_mpi_state->thread_count, count, i + 1)) {
            }
            place->frame = place->polled_in = 0;
            pthread_setspecific(place_key, place);
            return place;
        }
    }
    return &untracked;
}

bool ucsd_mpi_settle_thread(const void *frame)
{
    ucsd_mpi_thread_t *thread = ucsd_mpi_thread;

    if (thread == &newcomer) {
        ucsd_mpi_thread = take_place();
        return true;
    }

    /* A call inside another lies deeper in the stack. This one's was left by longjmp() or throw. */
    if ((uint64_t)frame >= thread->frame) {
        thread->frame = 0;
        thread->nested += thread->nested % 2;
        thread->completed++;
        return true;
    }
    return false;
}

/* A tool that passes MPI_Send on to PMPI_Send changes nothing. Any other call may send messages. */
uint64_t ucsd_mpi_enter_nested(uint8_t call)
{
    ucsd_mpi_thread_t *thread = ucsd_mpi_thread;

    if (thread == &untracked) {
        ucsd_mpi_state->has_lost_count = true;
        ucsd_mpi_state->threads[0].nested += 2;
        return 0;
    }
    if (current_entry(thread)->call == call) {
        return 0;
    }

    ucsd_mpi_state->has_lost_count |= current_entry(thread)->call > UCSD_MPI_Init_thread;
    uint64_t step = thread->nested % 2 == 0 ? 1 : 2;
    thread->nested += step;
    return step;
}

void ucsd_mpi_leave_nested(uint64_t entered)
{
    if (entered != 0) {
        ucsd_mpi_thread->nested += entered;
    }
}
