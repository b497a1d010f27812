#include "model/fold.h"

#include "model/trace.h"

#include <ctype.h>
#include <strings.h>

/* "Recv" in MPI_Recv, PMPI_Recv, pmpi_recv_ and mpi_recv_f08_; or NULL. */
static const char *call_in(const char *function)
{
    function += tolower((unsigned char)function[0]) == 'p';
    return strncasecmp(function, "mpi_", strlen("mpi_")) == 0 ? function + strlen("mpi_") : NULL;
}

static bool is_mpi(const ucsd_frame_t *frame)
{
    /* An MPI that is linked in is known by its profiling names, which no program defines. */
    return frame->is_folded || ucsd_module_is(frame->module, UCSD_LIBRARY_OF_MPI) ||
           (frame->function != NULL && ucsd_starts_with(frame->function, "PMPI_"));
}

/* Whether MPI has called back into the module that called it at @a entry. */
static bool is_callback(const ucsd_trace_t *trace, size_t entry, const ucsd_frame_t *frame)
{
    return entry + 1 < trace->count && !is_mpi(frame) &&
           ucsd_module_is(trace->frames[entry].module, UCSD_LIBRARY_OF_MPI) &&
           ucsd_module_is_users(frame->module) &&
           strcmp(ucsd_module_identity(frame->module),
                  ucsd_module_identity(trace->frames[entry + 1].module)) == 0;
}

/* The entry to MPI, or trace->count. The program's callbacks from inside MPI are not folded. */
static size_t find_entry(const ucsd_trace_t *trace)
{
    size_t entry = trace->count;

    for (size_t i = trace->count; i-- > 0;) {
        const ucsd_frame_t *frame = &trace->frames[i];

        if (entry == trace->count) {
            entry = is_mpi(frame) ? i : entry;
        } else if (frame->kind == UCSD_FRAME_PYTHON || is_callback(trace, entry, frame)) {
            entry = trace->count;
        }
    }
    return entry;
}

static const char *standard_name(const char *function, ucsd_arena_t *arena)
{
    static const char *const suffixes[] = {"_", "_", "_large", "_f08ts", "_f08", "_f", "_c"};
    const char *call = function != NULL ? call_in(function) : NULL;

    if (call == NULL || call[0] == '\0') {
        return function;
    }

    char *name = ucsd_strf(arena, "MPI_%s", call);
    for (char *at = name + strlen("MPI_"); *at != '\0'; at++) {
        *at = (char)(at == name + strlen("MPI_") ? toupper((unsigned char)*at)
                                                 : tolower((unsigned char)*at));
    }
    for (size_t i = 0; i < UCSD_COUNT(suffixes); i++) {
        if (ucsd_ends_with(name, suffixes[i])) {
            name[strlen(name) - strlen(suffixes[i])] = '\0';
        }
    }
    return name;
}

void ucsd_trace_fold(ucsd_trace_t *trace, ucsd_arena_t *arena)
{
    size_t entry = find_entry(trace);

    if (entry + 1 >= trace->count) {
        return; /* none, or a stack that shows nothing else */
    }

    trace->frames += entry;
    trace->count -= entry;
    for (size_t i = 0; i < trace->count; i++) {
        if (trace->frames[i].cycle > i + 1) {
            trace->frames[i].cycle = trace->frames[i].repeats = 0;
        }
    }

    ucsd_frame_t *frame = trace->frames;
    frame->function = standard_name(frame->function, arena);
    frame->file = NULL;
    frame->line = 0;
    frame->is_folded = true;
    frame->is_inlined = false;
}

const char *ucsd_trace_mpi_call(const ucsd_trace_t *trace, ucsd_arena_t *arena)
{
    size_t entry = find_entry(trace);

    /* A binding may go by a name of its own, such as ompi_init_f, and call the standard one. */
    for (size_t i = entry + 1; entry < trace->count && i-- > 0 && is_mpi(&trace->frames[i]);) {
        const char *name = standard_name(trace->frames[i].function, arena);

        if (name != NULL && ucsd_starts_with(name, "MPI_")) {
            return name;
        }
    }
    return NULL;
}
