/* One stack, as text. */
#ifndef UCSD_REPORT_TEXT_TRACE_H
#define UCSD_REPORT_TEXT_TRACE_H

#include "report/record.h"

void ucsd_print_trace(ucsd_output_t *output, const ucsd_record_t *record, const ucsd_trace_t *trace,
                      ucsd_detail_t detail, bool with_source);

#endif
