/* Reading one of our own reports back from its text, for when nothing better has survived. */
#ifndef UCSD_CAPTURE_LOGS_OWN_REPORT_H
#define UCSD_CAPTURE_LOGS_OWN_REPORT_H

#include "model/record.h"

/** Take in one line, without its prefix, and keep what it says in @a record. */
void ucsd_read_own_line(ucsd_record_t *record, const char *line);

/** "  #0 solve  cg.c:39"; or "  #0 /lib/libm.so.6+0x1a2b build-id 9f2c", if the reporter failed. */
bool ucsd_read_own_frame(const char *line, ucsd_arena_t *arena, ucsd_frame_t *frame);

#endif
