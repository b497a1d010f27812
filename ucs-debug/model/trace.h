/* Questions about a resolved stack. */
#ifndef UCSD_MODEL_TRACE_H
#define UCSD_MODEL_TRACE_H

#include "model/record.h"

/** Whether a module is the user's, rather than the system's, the compiler's or the MPI's. */
bool ucsd_module_is_users(const ucsd_module_record_t *module);
bool ucsd_module_is_libc(const ucsd_module_record_t *module);

/** Whether it is part of an MPI, or of the transports below one. */
bool ucsd_module_is_mpi(const ucsd_module_record_t *module);

/** Whether it is one of those, libc or a compiler's, wherever it is installed. */
bool ucsd_module_is_runtime(const ucsd_module_record_t *module);

/** What is the same for two copies of one build. */
const char *ucsd_module_identity(const ucsd_module_record_t *module);

/** Its function, or what to show in place of one. */
const char *ucsd_frame_name(const ucsd_frame_t *frame);
bool ucsd_frame_is_guessed(const ucsd_frame_t *frame);

static inline bool ucsd_frame_has_line(const ucsd_frame_t *frame)
{
    return frame->file != NULL && frame->line != 0;
}

/** Without the frames below main or a thread's function, which are the same in every stack. */
size_t ucsd_trace_count_without_startup(const ucsd_trace_t *trace);

/** Where the user should look: the innermost frame of their own code, else the first; or NULL. */
const ucsd_frame_t *ucsd_trace_focus(const ucsd_trace_t *trace);

/** That frame as "store_halo (src/halo.c:88)". */
const char *ucsd_trace_place(const ucsd_trace_t *trace, const char *directory, ucsd_arena_t *arena);

/** The same for stacks that pass through the same code, however deep their recursion. */
uint64_t ucsd_trace_hash(const ucsd_trace_t *trace);

/** The same for processes that failed alike. @a cause may be NULL. */
uint64_t ucsd_failure_signature(const ucsd_trace_t *trace, ucsd_verdict_kind_t kind,
                                const char *cause, bool is_child);

bool ucsd_trace_has_function(const ucsd_trace_t *trace, const char *part_of_name);

/** Whether both pass through the same code, wherever it was loaded. */
bool ucsd_trace_equal(const ucsd_trace_t *a, const ucsd_trace_t *b);

/** The same trace with recursion written out, or unchanged if that needs more than @a limit. */
ucsd_trace_t ucsd_trace_unfold(const ucsd_trace_t *trace, size_t limit, ucsd_arena_t *arena);

/** Whether no earlier thread of the record has the stack of the one at @a index. */
bool ucsd_thread_leads_group(const ucsd_record_t *record, size_t index);

#endif
