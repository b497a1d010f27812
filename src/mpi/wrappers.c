/*
 * A wrapper for both names of each call in calls.def. C calls MPI_Send; Fortran's bindings and
 * other tools call PMPI_Send. Whichever a thread enters first is recorded.
 */
#include "mpi/parameters.h"
#include "mpi/shapes.h"
#include "mpi/track.h"

#include <string.h>

const ucsd_mpi_host_t *ucsd_mpi_host;

HOT void finish(ucsd_mpi_thread_t *thread, bool is_done)
{
    KEEP_ORDER();
    thread->frame = 0;
    if (is_done) {
        thread->completed++;
    } else {
        thread->polls++;
        thread->polled_in = thread->completed + 1;
    }
}

/* A program's own error handler calls MPI_Abort(comm, code) from inside the call that failed. */
#define SECOND_OF(first, second, ...) second
#define SECOND(...)                   SECOND_OF(__VA_ARGS__, 0, 0)

/* The two parts pass their arguments on by jumps, so the recording one saves none of them. */
#define WRAPPER(symbol, name, shape, ...)                                                          \
    static __typeof__(symbol) *next_##symbol;                                                      \
    static __typeof__(symbol) wrap_##symbol;                                                       \
                                                                                                   \
    static UCSD_NOINLINE int detour_##symbol(PARAMETERS(__VA_ARGS__))                              \
    {                                                                                              \
        if (ucsd_mpi_settle_thread(__builtin_dwarf_cfa())) {                                       \
            return wrap_##symbol(ARGUMENTS(__VA_ARGS__));                                          \
        }                                                                                          \
                                                                                                   \
        uint64_t entered = ucsd_mpi_enter_nested(UCSD_MPI_##name);                                 \
        if (UCSD_MPI_##name == UCSD_MPI_Abort && entered != 0) {                                   \
            ucsd_mpi_report_abort((int)(intptr_t)SECOND(ARGUMENTS(__VA_ARGS__)));                  \
        }                                                                                          \
                                                                                                   \
        int result = next_##symbol(ARGUMENTS(__VA_ARGS__));                                        \
        ucsd_mpi_leave_nested(entered);                                                            \
        return result;                                                                             \
    }                                                                                              \
                                                                                                   \
    static int wrap_##symbol(PARAMETERS(__VA_ARGS__))                                              \
    {                                                                                              \
        ucsd_mpi_thread_t *thread = ucsd_mpi_thread;                                               \
        if (__builtin_expect(thread->frame != 0, 0)) {                                             \
            return detour_##symbol(ARGUMENTS(__VA_ARGS__));                                        \
        }                                                                                          \
                                                                                                   \
        ucsd_mpi_entry_t *entry = current_entry(thread);                                           \
        bool is_done = true;                                                                       \
        entry->call = UCSD_MPI_##name;                                                             \
        BEFORE_##shape;                                                                            \
        KEEP_ORDER();                                                                              \
        thread->frame = (uint64_t)__builtin_dwarf_cfa();                                           \
                                                                                                   \
        int result = next_##symbol(ARGUMENTS(__VA_ARGS__));                                        \
        if (result == MPI_SUCCESS) {                                                               \
            AFTER_##shape;                                                                         \
        } else {                                                                                   \
            ucsd_mpi_end_if_fatal(result);                                                         \
        }                                                                                          \
        finish(thread, is_done);                                                                   \
        return result;                                                                             \
    }

#define BOTH_WRAPPERS(suffix, name, ...)                                                           \
    WRAPPER(MPI_##name##suffix, name, __VA_ARGS__) WRAPPER(PMPI_##name##suffix, name, __VA_ARGS__)

#define COUNT_TYPE   int
#define OFFSET_TYPE  int
#define WITH_MPI_4   (MPI_VERSION >= 4)
#define CALL(...)    BOTH_WRAPPERS(, __VA_ARGS__)
#define COUNTED(...) BOTH_WRAPPERS(, __VA_ARGS__)
#include "protocol/mpi_calls.def"

#if MPI_VERSION >= 4
#undef COUNT_TYPE
#undef OFFSET_TYPE
#define COUNT_TYPE  MPI_Count
#define OFFSET_TYPE MPI_Aint
#define WITH_MPI_4  1
#define CALL(...)
#define COUNTED(...) BOTH_WRAPPERS(_c, __VA_ARGS__)
#include "protocol/mpi_calls.def"
#endif

static const struct {
    const char *name;
    void *wrapper;
    void *next_p;
} wrappers[] = {
#define ROW(symbol)     {#symbol, (void *)wrap_##symbol, &next_##symbol},
#define WITH_MPI_4      (MPI_VERSION >= 4)
#define CALL(name, ...) ROW(MPI_##name) ROW(PMPI_##name)
#if MPI_VERSION < 4
#define COUNTED CALL
#endif
#include "protocol/mpi_calls.def"
};

static void *wrap(const char *name, void *next)
{
    for (size_t i = 0; i < UCSD_COUNT(wrappers); i++) {
        if (strcmp(wrappers[i].name, name) == 0) {
            memcpy(wrappers[i].next_p, &next, sizeof(next));
            return wrappers[i].wrapper;
        }
    }

    /* The MPI is newer than our headers, and what such a call sends goes unseen. */
    ucsd_mpi_state->has_lost_count = true;
    return next;
}

static bool attach(const ucsd_mpi_host_t *host)
{
    ucsd_mpi_host = host;
    return ucsd_mpi_create_state();
}

UCSD_EXPORT const ucsd_mpi_layer_t ucsd_mpi_layer = {sizeof(ucsd_mpi_state_t), attach, wrap};
