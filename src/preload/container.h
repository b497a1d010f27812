/* The library, in a container's runtime or inside a container. */
#ifndef UCSD_PRELOAD_CONTAINER_H
#define UCSD_PRELOAD_CONTAINER_H

#include <stdbool.h>

bool ucsd_is_container_runtime(const char *executable);

/**
 * Whether it is safe to become @a command. A container may lack the libraries that it needs, and an
 * exec cannot be taken back. If it is not, this says so.
 */
bool ucsd_command_can_start(const char *command);

#endif
