/* The terminal that a job writes to in place of the user's, and that is kept like that one. */
#ifndef UCSD_JOB_TERMINAL_H
#define UCSD_JOB_TERMINAL_H

#include "base/compiler.h"

#include <termios.h>

typedef struct {
    int real;
    int master;           /* of the job's */
    struct termios modes; /* as both had them last */
} ucsd_terminal_t;

/** Open a terminal like @a real, as pipe() opens a pipe. False if @a real is none. */
bool ucsd_terminal_open(ucsd_terminal_t *terminal, int real, int ends[2]);

/** Give each terminal the modes that were set on the other. No event tells of such a change. */
void ucsd_terminal_match_modes(ucsd_terminal_t *terminal);

void ucsd_terminal_match_size(const ucsd_terminal_t *terminal);

/** Take out the returns that the job's terminal added, as the real one will. Returns the size. */
size_t ucsd_terminal_undo_returns(const ucsd_terminal_t *terminal, char *bytes, size_t size);

#endif
