/* Probable causes. Each rule needs its evidence, and with none there is no cause. */
#ifndef UCSD_ANALYZE_CAUSES_H
#define UCSD_ANALYZE_CAUSES_H

#include "model/record.h"

/** Where a record comes from. Each gives all that the one before it does. */
typedef enum {
    UCSD_SOURCE_LOG,  /* a signal and the names of some frames */
    UCSD_SOURCE_CORE, /* a stack that we walked, and perhaps memory */
    UCSD_SOURCE_LIVE  /* the process and its files, here and now */
} ucsd_source_t;

typedef struct {
    ucsd_record_t *record;
    ucsd_space_t *space; /* NULL if the memory cannot be read; the record then has no mappings */
    ucsd_source_t source;
    bool may_quote_values; /* UCS_REPORT_VARIABLES */
} ucsd_evidence_t;

/** Set record->cause from the first rule that applies, and record->clues. */
void ucsd_find_cause(const ucsd_evidence_t *evidence);

#endif
