/* Which of its threads' MPI calls a rank waits in. */
#ifndef UCSD_CAPTURE_PROBES_MPI_WAIT_H
#define UCSD_CAPTURE_PROBES_MPI_WAIT_H

#include "model/record.h"

/**
 * Set record->wait, and put the thread that it belongs to first. The record must have its MPI state
 * and its stacks. A state of another version is dropped, with a note.
 */
void ucsd_choose_wait(ucsd_record_t *record);

#endif
