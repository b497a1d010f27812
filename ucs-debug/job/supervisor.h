/* Running the user's command as a child, as if we were not in between. */
#ifndef UCSD_JOB_SUPERVISOR_H
#define UCSD_JOB_SUPERVISOR_H

#include "config/config.h"

/**
 * Returns the command's exit status, 128 + N if signal N ended it, or 124 if we did. If SIGINT
 * ended it, that ends us too, since only then does a shell leave its loop or script.
 *
 * @param [in] argv  The end of the arguments that main() got.
 */
int ucsd_supervise(char *const *argv, const char *library, const char *token,
                   const ucsd_config_t *config);

#endif
