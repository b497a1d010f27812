/* A stack, to JSON and back. */
#ifndef UCSD_MODEL_JSON_TRACE_H
#define UCSD_MODEL_JSON_TRACE_H

#include "model/json_value.h"
#include "model/record.h"

/** Set the frames in @a object, and return that. */
json_t *ucsd_trace_to_json(json_t *object, const ucsd_trace_t *folded);

ucsd_trace_t ucsd_trace_from_json(const json_t *object, ucsd_arena_t *arena);

#endif
