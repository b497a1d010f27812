/* Keeping a record in UCS_REPORT_DIR. */
#ifndef UCSD_MODEL_SAVE_H
#define UCSD_MODEL_SAVE_H

#include "model/record.h"

/** The file is private, appears whole or not at all, and replaces none. Tells @a output. */
void ucsd_save_record(ucsd_record_t *record, const char *directory, ucsd_output_t *output);

#endif
