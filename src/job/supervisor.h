/* Running the user's command as a child, as if we were not in between. */
#ifndef UCSD_JOB_SUPERVISOR_H
#define UCSD_JOB_SUPERVISOR_H

/** Returns the command's exit status, or 128 + N if signal N ended it. */
int ucsd_supervise(char *const *argv, const char *library, const char *token);

#endif
