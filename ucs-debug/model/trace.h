/* Questions about a resolved stack. */
#ifndef UCSD_MODEL_TRACE_H
#define UCSD_MODEL_TRACE_H

#include "model/libraries.h"
#include "model/record.h"

/** Recursion is written out in stacks of up to this many frames. */
#define UCSD_UNFOLDED_MAX 1024

/** Whether @a module, which may be NULL, is of one of the ucsd_library_class_t in @a classes. */
bool ucsd_module_is(const ucsd_module_record_t *module, unsigned classes);

/** What is the same for two copies of one build. */
const char *ucsd_module_identity(const ucsd_module_record_t *module);

/** Its function, or what to show in place of one. */
const char *ucsd_frame_name(const ucsd_frame_t *frame);
bool ucsd_frame_is_guessed(const ucsd_frame_t *frame);

static inline bool ucsd_frame_has_line(const ucsd_frame_t *frame)
{
    return frame->file != NULL && frame->line != 0;
}

/** The compiler has put its code on no line, or on one that cannot be right. */
static inline bool ucsd_frame_lacks_only_line(const ucsd_frame_t *frame)
{
    return frame->function != NULL && frame->file != NULL && frame->line == 0;
}

/** Without the frames below main or a thread's function, which are the same in every stack. */
size_t ucsd_trace_count_without_startup(const ucsd_trace_t *trace);

bool ucsd_trace_has_function(const ucsd_trace_t *trace, const char *part_of_name);

/** The same trace with recursion written out, or unchanged if that needs more than @a limit. */
ucsd_trace_t ucsd_trace_unfold(const ucsd_trace_t *trace, size_t limit, ucsd_arena_t *arena);

/** Why a module has no lines, or NULL if nobody expects it to. */
const char *ucsd_explain_missing_lines(const ucsd_module_record_t *module, ucsd_arena_t *arena);

/** Add a note for each module whose lines are missing, with the reason. */
void ucsd_note_missing_lines(ucsd_record_t *record);

/* In focus.c. */

/** Whether a module is the user's, rather than the system's, the compiler's or the MPI's. */
bool ucsd_module_is_users(const ucsd_module_record_t *module);

/** Whose code a frame is. A later one is more likely to hold the mistake. */
typedef enum {
    UCSD_CODE_RUNTIME,  /* libc, a compiler's library or MPI */
    UCSD_CODE_HEADER,   /* a library's, compiled into the program */
    UCSD_CODE_PACKAGED, /* an application or a library that came with the system */
    UCSD_CODE_USERS
} ucsd_code_class_t;

ucsd_code_class_t ucsd_frame_class(const ucsd_trace_t *trace, const ucsd_frame_t *frame);

/** The innermost frame of the best class, with a line or else a name; NULL for an empty trace. */
const ucsd_frame_t *ucsd_trace_innermost_of_user(const ucsd_trace_t *trace);

/** Where the user should look: that frame, or the caller of a helper that only reports errors. */
const ucsd_frame_t *ucsd_trace_focus(const ucsd_trace_t *trace);

/** "strlen" if the stack ends in the C library, and the user's line has called that; or NULL. */
const char *ucsd_trace_libc_call(const ucsd_trace_t *trace, ucsd_arena_t *arena);

/** "store_halo (src/halo.c:88)" or "dgemm_ (libopenblas.so.0)", for a frame or for the focus. */
const char *ucsd_frame_place(const ucsd_frame_t *frame, const char *directory, ucsd_arena_t *arena);
const char *ucsd_trace_place(const ucsd_trace_t *trace, const char *directory, ucsd_arena_t *arena);

/* In trace_hash.c. */

/** The same for stacks that pass through the same code, however deep their recursion. */
uint64_t ucsd_trace_hash(const ucsd_trace_t *trace);

/** The same only if the depth is too. */
uint64_t ucsd_trace_exact_hash(const ucsd_trace_t *trace);

/** The same for processes that failed alike. @a cause may be NULL. */
uint64_t ucsd_failure_signature(const ucsd_trace_t *trace, ucsd_verdict_kind_t kind,
                                const char *cause, bool is_child);

#endif
