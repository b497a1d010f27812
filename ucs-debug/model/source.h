/* The source around a frame's line. */
#ifndef UCSD_MODEL_SOURCE_H
#define UCSD_MODEL_SOURCE_H

#include "model/record.h"

/** As "> 88 | text". Empty if the file cannot be read; a remark if it is newer than the binary. */
ucsd_list_t ucsd_excerpt(ucsd_arena_t *arena, const ucsd_frame_t *frame, unsigned context);

/* These leave out comments and what strings hold, and have nothing if the file may have changed. */

/** The statement that the frame's line is a part of, as one line; or NULL. */
const char *ucsd_source_statement(const ucsd_frame_t *frame, ucsd_arena_t *arena);

/** Up to @a count lines, from the frame's on. */
ucsd_list_t ucsd_source_code(const ucsd_frame_t *frame, unsigned count, ucsd_arena_t *arena);

bool ucsd_is_fortran_file(const char *file);

#endif
