/* A record, as text. */
#ifndef UCSD_RENDER_PROCESS_TEXT_H
#define UCSD_RENDER_PROCESS_TEXT_H

#include "model/record.h"

/** Everything after the headline and before the notes, which the callers place themselves. */
void ucsd_print_record(ucsd_output_t *output, const ucsd_record_t *record, ucsd_detail_t detail);

/** The same, but a crash's other threads are left to the page, except in full detail. */
void ucsd_print_incident(ucsd_output_t *output, const ucsd_record_t *record, ucsd_detail_t detail);

/** Where it ran, if that is known. */
void ucsd_print_binding(ucsd_output_t *output, ucsd_record_t *record);

void ucsd_print_notes(ucsd_output_t *output, const ucsd_record_t *record);

#endif
