/* What a process knows of a failure of the network, to JSON and back. */
#ifndef UCSD_MODEL_JSON_NETWORK_H
#define UCSD_MODEL_JSON_NETWORK_H

#include "model/json_value.h"
#include "model/record.h"

/** Add to, and read from, the @a object of a process. */
void ucsd_network_to_json(const ucsd_record_t *record, json_t *object);
void ucsd_network_from_json(const json_t *object, ucsd_record_t *record);

#endif
