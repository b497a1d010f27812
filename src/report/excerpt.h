/* The source around a frame's line. */
#ifndef UCSD_REPORT_EXCERPT_H
#define UCSD_REPORT_EXCERPT_H

#include "report/record.h"

/** Prints nothing if the file cannot be read, and a remark if it is newer than the binary. */
void ucsd_print_excerpt(ucsd_output_t *output, const ucsd_frame_t *frame, unsigned context);

#endif
