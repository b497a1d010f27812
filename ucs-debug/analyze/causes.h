/* Probable causes. Each rule needs its evidence, and with none there is no cause. */
#ifndef UCSD_ANALYZE_RULES_CAUSES_H
#define UCSD_ANALYZE_RULES_CAUSES_H

#include "model/record.h"

/* The kernel maps nothing below this, so a member or an element of a null pointer lies there. */
#define UCSD_NULL_REACH 65536

typedef struct {
    ucsd_record_t *record;
    ucsd_space_t *space; /* NULL if the memory cannot be read; the record then has no mappings */
    bool is_live;        /* the process and its files are here and now; not so for a core */
} ucsd_evidence_t;

/** Set record->cause from the first rule that applies. */
void ucsd_find_cause(const ucsd_evidence_t *evidence);

#endif
