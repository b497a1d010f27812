/* Remembering what a rank has printed and what has gone wrong in it, for a later report. */
#ifndef UCSD_DEBUG_CLUES_H
#define UCSD_DEBUG_CLUES_H

#include "protocol/clues.h"

extern UCSD_THREAD_LOCAL ucsd_mishap_t ucsd_failed_allocation, ucsd_latest_throw;

/** Until this is called, nothing is remembered. Not safe in a signal handler; the others are. */
void ucsd_clues_start(void);

/** Keep the end of @a text if @a fd is stdout or stderr. */
void ucsd_clues_note_output(int fd, const void *text, size_t size);

/** For a reader outside the process. Only the tails of the output are up to date there. */
uint64_t ucsd_clues_address(void);

/**
 * Complete the clues for a failure of this thread, whose errno was @a error.
 *
 * @param [in] may_allocate  The C++ run-time may be asked, which may allocate on a first call.
 * @return NULL if nothing has been remembered.
 */
const ucsd_clues_t *ucsd_clues_gather(int error, bool may_allocate);

#endif
