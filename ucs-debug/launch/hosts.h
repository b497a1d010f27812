/* Lists of hosts, as launchers and schedulers write them. Each call adds to launch->hosts. */
#ifndef UCSD_LAUNCH_HOSTS_H
#define UCSD_LAUNCH_HOSTS_H

#include "launch/launcher.h"

/** "n1:2,n2:2", or with ranges as Slurm has them: "n[01-03,7],m1". @a list may be NULL. */
void ucsd_hosts_add_list(ucsd_launch_t *launch, const char *list);

/** A file whose lines start with a host, or say "rank 0=HOST ...". @a path may be NULL. */
void ucsd_hosts_add_file(ucsd_launch_t *launch, const char *path);

/** If there are none yet, those of the scheduler's allocation. */
void ucsd_hosts_add_allocation(ucsd_launch_t *launch);

/** The id that the scheduler has given the job that we are in, or NULL. */
const char *ucsd_allocation_id(void);

/** The name of the variable that holds it, or NULL. */
const char *ucsd_allocation_variable(void);

/** The options of every line in a file of the launcher's. @a directory may be NULL. */
ucsd_list_t ucsd_read_option_file(const ucsd_syntax_t *syntax, const char *directory,
                                  const char *path, ucsd_arena_t *arena);

/** "n1" for "user@n1.cluster", and an address as it is. */
const char *ucsd_short_host(const char *name, ucsd_arena_t *arena);

#endif
