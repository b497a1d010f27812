/* Where the kernel will put the core of a process that is about to die. */
#ifndef UCSD_CAPTURE_CORE_NAME_H
#define UCSD_CAPTURE_CORE_NAME_H

#include "model/record.h"

/** A path, with "*" for what cannot be known yet; "|" and a program's name; or NULL for no core. */
const char *ucsd_predict_core(ucsd_record_t *record);

#endif
