/* Each thread's place in the state, and the calls that are made inside other calls. */
#include "base/sys.h"
#include "mpi/track.h"

#include <pthread.h>

static ucsd_mpi_thread_t newcomer = {.frame = UINT64_MAX};
static ucsd_mpi_thread_t untracked = {.frame = UINT64_MAX};
static pthread_key_t place_key;

UCSD_THREAD_LOCAL ucsd_mpi_thread_t *ucsd_mpi_thread = &newcomer;

static void give_up_place(void *place)
{
    ucsd_mpi_thread = &untracked;
    UCSD_STORE(((ucsd_mpi_thread_t *)place)->tid, 0);
}

bool ucsd_mpi_prepare_threads(void)
{
    return pthread_key_create(&place_key, give_up_place) == 0;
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
            place->frame = place->polled_in = place->failed_in = 0;
            pthread_setspecific(place_key, place);
            return place;
        }
    }
    return &untracked;
}

/*
 * What the program does in an attribute's callback is its own work. Inside a call that moves data
 * it is a tool's or the MPI's way to do that call, and recording it would count a message twice.
 */
static bool runs_callbacks(unsigned call, unsigned shape)
{
    return shape == UCSD_SHAPE_OTHER || shape == UCSD_SHAPE_FINALIZE || call == UCSD_MPI_Comm_dup ||
           call == UCSD_MPI_Comm_dup_with_info || call == UCSD_MPI_Comm_idup ||
           call == UCSD_MPI_Comm_idup_with_info || call == UCSD_MPI_Win_free ||
           call == UCSD_MPI_Comm_disconnect;
}

static bool is_message_call(unsigned call)
{
    return call >= UCSD_MPI_Send && call <= UCSD_MPI_Isendrecv_replace;
}

static void begin_nested(ucsd_mpi_visit_t *visit, ucsd_mpi_thread_t *thread, bool is_profiling_name)
{
    bool is_deeper = thread->nested % 2 != 0;

    visit->outer_call = is_deeper ? thread->inner_call : current_entry(thread)->call;
    visit->outer_shape = is_deeper ? thread->inner_shape : current_entry(thread)->shape;

    /* A tool that passes MPI_Send on to PMPI_Send changes nothing. */
    if (is_profiling_name && visit->call == visit->outer_call) {
        return;
    }

    visit->nested_step = is_deeper ? 2 : 1;
    if (runs_callbacks(visit->outer_call, visit->outer_shape) || visit->call == UCSD_MPI_Abort) {
        visit->entry = &visit->hidden_entry;
    } else if (is_message_call(visit->call) && !ucsd_mpi_is_file_shape(visit->outer_shape)) {
        ucsd_mpi_state->has_lost_count = true; /* it may be an error handler's own message */
    }
}

void ucsd_mpi_begin(ucsd_mpi_visit_t *visit, ucsd_mpi_call_t call, bool is_profiling_name,
                    const void *frame)
{
    if (ucsd_mpi_thread == &newcomer) {
        ucsd_mpi_thread = take_place();
    }

    /* A call inside another lies deeper in the stack. This one's was left by longjmp() or throw. */
    ucsd_mpi_thread_t *thread = ucsd_mpi_thread;
    if (thread->frame != 0 && (uint64_t)frame >= thread->frame) {
        thread->frame = 0;
        thread->nested += thread->nested % 2;
        thread->completed++;
    }
    if (thread->frame == 0) {
        outermost_begin(visit, call, is_profiling_name, frame);
        return;
    }

    *visit = (ucsd_mpi_visit_t){.arguments = visit->arguments,
                                .argument_count = visit->argument_count,
                                .count_size = visit->count_size,
                                .call = (uint16_t)call,
                                .hidden_entry.call = (uint16_t)call};
    if (thread == &untracked) {
        visit->entry = &visit->hidden_entry;
        ucsd_mpi_state->has_lost_count = true;
        __atomic_add_fetch(&ucsd_mpi_state->threads[0].nested, 2, __ATOMIC_RELAXED);
    } else {
        begin_nested(visit, thread, is_profiling_name);
    }
}

void ucsd_mpi_enter(ucsd_mpi_visit_t *visit)
{
    if (visit->thread != NULL) {
        visit->thread->arguments = (uint64_t)visit->arguments;
        outermost_enter(visit);
    } else if (visit->nested_step != 0) {
        /* All that is inside a part of a call is a part of it too. */
        ucsd_mpi_thread->inner_shape =
            visit->entry != NULL ? visit->entry->shape : visit->outer_shape;
        ucsd_mpi_thread->inner_call = visit->call;
        ucsd_mpi_thread->nested += visit->nested_step;
    }
}

void ucsd_mpi_leave(ucsd_mpi_visit_t *visit)
{
    if (visit->thread != NULL) {
        outermost_leave(visit);
    }
}

void ucsd_mpi_end(ucsd_mpi_visit_t *visit, bool is_done)
{
    if (visit->thread != NULL) {
        outermost_end(visit, is_done);
    } else if (visit->nested_step != 0) {
        ucsd_mpi_thread->inner_call = visit->outer_call;
        ucsd_mpi_thread->inner_shape = visit->outer_shape;
        ucsd_mpi_thread->nested += visit->nested_step;
    }
}
