/* A core file as a record. */
#ifndef UCSD_CAPTURE_CORE_RECORD_H
#define UCSD_CAPTURE_CORE_RECORD_H

#include "capture/core.h"
#include "model/resolver.h"

/** Fill in a new record, whose mappings are the core's. @a path is for the notes. */
void ucsd_record_core(ucsd_record_t *record, ucsd_core_t *core, const char *path,
                      ucsd_resolver_t *resolver);

#endif
