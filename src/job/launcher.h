/* The launchers, each of which has its own way to pass variables to the ranks. */
#ifndef UCSD_JOB_LAUNCHER_H
#define UCSD_JOB_LAUNCHER_H

#include "job/command.h"

typedef struct {
    const char *const *names; /* of its executable, with links resolved */

    /** Edit @a command or the environment so that every rank gets command->variables. */
    void (*prepare)(ucsd_command_t *command);
} ucsd_launcher_t;

extern const ucsd_launcher_t ucsd_open_mpi_4, ucsd_open_mpi_5, ucsd_hydra, ucsd_slurm;

/**
 * Become @a argv, prepared if it is a launcher. Returns only the exit status for a failure.
 *
 * @param [in] program  What to run; it is looked up in PATH unless it has a slash.
 */
int ucsd_launch(const char *program, char *const *argv, const char *library);

#endif
