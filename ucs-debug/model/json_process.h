/* An entry of "processes", to JSON and back. */
#ifndef UCSD_MODEL_JSON_PROCESS_H
#define UCSD_MODEL_JSON_PROCESS_H

#include "model/json_value.h"
#include "model/record.h"

json_t *ucsd_process_to_json(ucsd_record_t *record);

/** Fill in a new @a record, which then needs nothing of @a object. */
void ucsd_process_from_json(const json_t *object, ucsd_record_t *record);

#endif
