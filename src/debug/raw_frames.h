/* The report of last resort: frames that can be resolved later, printed by the process itself. */
#ifndef UCSD_DEBUG_RAW_FRAMES_H
#define UCSD_DEBUG_RAW_FRAMES_H

#include "base/output.h"
#include "unwind/stack.h"

/** @param [in] failure  What ucsd_request_send() returned. */
void ucsd_print_raw_frames(ucsd_output_t *output, const ucsd_stack_t *stack, int failure);

#endif
