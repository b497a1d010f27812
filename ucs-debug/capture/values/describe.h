/* A value in words, as short as a person would write it. */
#ifndef UCSD_CAPTURE_VALUES_DESCRIBE_H
#define UCSD_CAPTURE_VALUES_DESCRIBE_H

#include "capture/values/scope.h"

/** "0.25", "{n = 3, data = 0x0 (null)}", "array(1:10) {1, 2, ...}" or "<optimized out>". */
const char *ucsd_describe_object(ucsd_scope_t *scope, const ucsd_object_t *object);

#endif
