/* One stack, as text. */
#ifndef UCSD_RENDER_TRACE_TEXT_H
#define UCSD_RENDER_TRACE_TEXT_H

#include "model/record.h"

void ucsd_print_trace(ucsd_output_t *output, const ucsd_record_t *record, const ucsd_trace_t *trace,
                      ucsd_detail_t detail, bool with_source);

#endif
