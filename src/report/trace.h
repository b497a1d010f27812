/* Questions about a resolved stack. */
#ifndef UCSD_REPORT_TRACE_H
#define UCSD_REPORT_TRACE_H

#include "report/record.h"

/** Whether a module is the user's, rather than the system's, the compiler's or the MPI's. */
bool ucsd_module_is_users(const ucsd_module_record_t *module);
bool ucsd_module_is_libc(const ucsd_module_record_t *module);

/** Where the user should look: the innermost frame of their own code, else the first; or NULL. */
const ucsd_frame_t *ucsd_trace_focus(const ucsd_trace_t *trace);

bool ucsd_trace_has_function(const ucsd_trace_t *trace, const char *part_of_name);

/** Whether both pass through the same code, wherever it was loaded. */
bool ucsd_trace_equal(const ucsd_trace_t *a, const ucsd_trace_t *b);

/** The same trace with recursion written out, or unchanged if that needs more than @a limit. */
ucsd_trace_t ucsd_trace_unfold(const ucsd_trace_t *trace, size_t limit, ucsd_arena_t *arena);

/** Whether no earlier thread of the record has the stack of the one at @a index. */
bool ucsd_thread_leads_group(const ucsd_record_t *record, size_t index);

#endif
