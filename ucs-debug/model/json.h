/* A record as the JSON of docs/record.schema.json, in which a process is a job of one rank. */
#ifndef UCSD_MODEL_JSON_H
#define UCSD_MODEL_JSON_H

#include "model/json_value.h"
#include "model/record.h"

json_t *ucsd_record_to_json(ucsd_record_t *record);
bool ucsd_record_write(ucsd_record_t *record, int fd);

/** The "failure" of a process. */
json_t *ucsd_failure_to_json(ucsd_verdict_kind_t kind, const ucsd_cause_t *cause);

#endif
