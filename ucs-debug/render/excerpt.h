/* The source around a frame's line. */
#ifndef UCSD_RENDER_EXCERPT_H
#define UCSD_RENDER_EXCERPT_H

#include "model/record.h"

/** As "> 88 | text". Empty if the file cannot be read; a remark if it is newer than the binary. */
ucsd_list_t ucsd_excerpt(ucsd_arena_t *arena, const ucsd_frame_t *frame, unsigned context);

#endif
