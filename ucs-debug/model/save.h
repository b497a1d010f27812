/* Keeping a record in UCS_REPORT_DIR. */
#ifndef UCSD_REPORT_SAVE_H
#define UCSD_REPORT_SAVE_H

#include "report/record.h"

/** The file is private, appears whole or not at all, and replaces none. Tells @a output. */
void ucsd_save_record(ucsd_record_t *record, const char *directory, ucsd_output_t *output);

#endif
