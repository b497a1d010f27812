/* Probable causes. Each rule needs its evidence, and with none there is no cause. */
#ifndef UCSD_REPORT_CAUSES_H
#define UCSD_REPORT_CAUSES_H

#include "report/record.h"

/** Set record->cause from the first rule that applies. */
void ucsd_find_cause(ucsd_record_t *record);

#endif
