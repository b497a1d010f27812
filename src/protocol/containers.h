/* The programs that start containers, which the library must recognize too. */
#ifndef UCSD_PROTOCOL_CONTAINERS_H
#define UCSD_PROTOCOL_CONTAINERS_H

/** The names of their executables, with links resolved. For an initializer; it ends with NULL. */
#define UCSD_CONTAINER_RUNTIME_NAMES "apptainer", "singularity", NULL

/** Both set this inside a container. */
#define UCSD_CONTAINER_VARIABLE "SINGULARITY_CONTAINER"

/** Our folders are bound below this one, where they hide nothing and nothing hides them. */
#define UCSD_CONTAINER_MOUNT "/.ucs-debug"

#endif
