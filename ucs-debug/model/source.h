/* The source around a frame's line. */
#ifndef UCSD_MODEL_SOURCE_H
#define UCSD_MODEL_SOURCE_H

#include "model/record.h"

/** As "> 88 | text". Empty if the file cannot be read; a remark if it is newer than the binary. */
ucsd_list_t ucsd_excerpt(ucsd_arena_t *arena, const ucsd_frame_t *frame, unsigned context);

/** The text of that line alone; NULL if it cannot be read, or may have changed. */
const char *ucsd_source_line(const ucsd_frame_t *frame, ucsd_arena_t *arena);

#endif
