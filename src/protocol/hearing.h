/* Whether what a process writes to stderr reaches `run`, which alone takes the marks out again. */
#ifndef UCSD_PROTOCOL_HEARING_H
#define UCSD_PROTOCOL_HEARING_H

#include "base/sys.h"

/** As far as can be told on this node. Safe in a signal handler. */
bool ucsd_stderr_reaches_run(void);

/** Whether @a pid has the file or pipe open that is our @a fd. Safe in a signal handler. */
bool ucsd_process_shares_file(pid_t pid, int fd);

#endif
