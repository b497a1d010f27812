/*
 * A wrapper for both names of each call in mpi_calls.def. C calls MPI_Send; Fortran's bindings and
 * other tools call PMPI_Send. Whichever a thread enters first is recorded.
 */
#include "mpi/parameters.h"
#include "mpi/shapes.h"
#include "mpi/track.h"

#include <string.h>

const ucsd_mpi_host_t *ucsd_mpi_host;
bool ucsd_mpi_is_open_mpi;

/* Seen to equal the result, it would make the compiler keep that in a register that it must save.
 */
HOT int success(void)
{
    int result = MPI_SUCCESS;

    __asm__ volatile("" : "+r"(result));
    return result;
}

/* @a steps is the prefix of the four steps in track.h. */
#define RECORD_AND_CALL(steps, is_recorded, symbol, name, shape, ...)                              \
    bool is_done = true;                                                                           \
                                                                                                   \
    steps##_begin(&visit, UCSD_MPI_##name, #symbol[0] == 'P', __builtin_dwarf_cfa());              \
    ucsd_mpi_entry_t *entry = visit.entry;                                                         \
    if (is_recorded) {                                                                             \
        BEFORE_##shape;                                                                            \
    }                                                                                              \
    steps##_enter(&visit);                                                                         \
    int result = next_##symbol(ARGUMENTS(__VA_ARGS__));                                            \
    steps##_leave(&visit);                                                                         \
    if (__builtin_expect(result == MPI_SUCCESS && (is_recorded), 1)) {                             \
        AFTER_##shape;                                                                             \
        steps##_end(&visit, is_done);                                                              \
        return success();                                                                          \
    }                                                                                              \
    result = ucsd_mpi_keep_error(visit.thread, result);                                            \
    if (visit.handles != NULL) {                                                                   \
        ucsd_mpi_lose_requests(entry, visit.handles);                                              \
    }                                                                                              \
    steps##_end(&visit, is_done);                                                                  \
    return result

#define WRAPPERS(symbol, name, shape, ...)                                                         \
    static int (*next_##symbol)(PARAMETERS(__VA_ARGS__));                                          \
                                                                                                   \
    static UCSD_NOINLINE int wrap_##symbol(PARAMETERS(__VA_ARGS__))                                \
    {                                                                                              \
        const uint64_t numbers[] = {NUMBERS(__VA_ARGS__)};                                         \
        ucsd_mpi_visit_t visit;                                                                    \
                                                                                                   \
        visit.arguments = numbers;                                                                 \
        visit.argument_count = UCSD_COUNT(numbers);                                                \
        visit.count_size = sizeof(COUNT_TYPE);                                                     \
        RECORD_AND_CALL(ucsd_mpi, entry != NULL, symbol, name, shape, __VA_ARGS__);                \
    }                                                                                              \
                                                                                                   \
    static inline int quick_##symbol(PARAMETERS(__VA_ARGS__))                                      \
    {                                                                                              \
        if (__builtin_expect(ucsd_mpi_thread->frame != 0, 0)) {                                    \
            return wrap_##symbol(ARGUMENTS(__VA_ARGS__));                                          \
        }                                                                                          \
        ucsd_mpi_visit_t visit;                                                                    \
        RECORD_AND_CALL(outermost, true, symbol, name, shape, __VA_ARGS__);                        \
    }

#define BOTH_NAMES(macro, suffix, name, ...)                                                       \
    macro(MPI_##name##suffix, name, __VA_ARGS__) macro(PMPI_##name##suffix, name, __VA_ARGS__)

#define COUNT_TYPE  int
#define OFFSET_TYPE int
#define CALL(...)   BOTH_NAMES(WRAPPERS, , __VA_ARGS__)
#define COUNTED     CALL
#include "protocol/mpi_calls.def"

/* The table's parameters must be those of mpi.h, for each call that this one declares. */
#ifdef MPI_VERSION
#define DECLARED_MPI (MPI_VERSION * 10 + MPI_SUBVERSION)
#define CHECK(symbol, shape, ...)                                                                  \
    _Static_assert(__builtin_types_compatible_p(__typeof__(symbol), int(PARAMETERS(__VA_ARGS__))), \
                   "wrong parameters for " #symbol);
#define NEWEST_MPI      DECLARED_MPI
#define CALL(name, ...) CHECK(PMPI_##name, __VA_ARGS__)
#define COUNTED         CALL
#include "protocol/mpi_calls.def"
#endif

/* Whatever the headers: the MPI that runs may be newer than they are. */
#undef COUNT_TYPE
#undef OFFSET_TYPE
#define COUNT_TYPE  MPI_Count
#define OFFSET_TYPE MPI_Aint
#define CALL(...)
#define COUNTED(...) BOTH_NAMES(WRAPPERS, _c, __VA_ARGS__)
#include "protocol/mpi_calls.def"

#if defined(MPI_VERSION) && MPI_VERSION >= 4
#define NEWEST_MPI DECLARED_MPI
#define CALL(...)
#define COUNTED(name, ...) CHECK(PMPI_##name##_c, __VA_ARGS__)
#include "protocol/mpi_calls.def"
#endif

static const struct {
    const char *name;
    void *wrapper;
    void *next_p;
} wrappers[] = {
#define ROW(symbol, name, ...)                                                                     \
    {#symbol, UCSD_MPI_IS_QUICK(UCSD_MPI_##name) ? (void *)quick_##symbol : (void *)wrap_##symbol, \
     &next_##symbol},
#define CALL(...)    BOTH_NAMES(ROW, , __VA_ARGS__)
#define COUNTED(...) CALL(__VA_ARGS__) BOTH_NAMES(ROW, _c, __VA_ARGS__)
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
    return next;
}

static bool attach(const ucsd_mpi_host_t *host)
{
    ucsd_mpi_host = host;
    ucsd_mpi_is_open_mpi = host->find("ompi_mpi_comm_world") != NULL;
#ifdef UCSD_STANDARD_ABI
    int major = 0;
    int minor;

    if (REAL(Abi_get_version)(&major, &minor) != MPI_SUCCESS || major != MPI_ABI_VERSION) {
        return false;
    }
#endif
    return ucsd_mpi_prepare_threads() && ucsd_mpi_create_state();
}

UCSD_EXPORT const ucsd_mpi_layer_t ucsd_mpi_layer = {
    sizeof(ucsd_mpi_state_t), UCSD_PROTOCOL_VERSION, attach, wrap, ucsd_mpi_describe_call};
