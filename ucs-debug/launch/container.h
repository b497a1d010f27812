/* Apptainer and Singularity: getting the library into a container that cannot see it. */
#ifndef UCSD_LAUNCH_CONTAINER_H
#define UCSD_LAUNCH_CONTAINER_H

/**
 * If @a program is about to start a container, set the variables and add the options that take
 * @a library into it. Call it once, just before the exec.
 *
 * @return The arguments to start it with; @a argv itself for any other program or subcommand.
 */
char *const *ucsd_container_prepare(const char *program, char *const *argv, const char *library);

#endif
