/* Lists of hosts, as launchers and schedulers write them. Each call adds to launch->hosts. */
#ifndef UCSD_LAUNCH_HOSTS_H
#define UCSD_LAUNCH_HOSTS_H

#include "launch/launcher.h"

/** "n1:2,n2:2" */
void ucsd_hosts_add_list(ucsd_launch_t *launch, const char *list);

/** A file whose lines start with a host, or say "rank 0=HOST ...". @a path may be NULL. */
void ucsd_hosts_add_file(ucsd_launch_t *launch, const char *path);

/** "n[1-3]", as Slurm has it. */
void ucsd_hosts_add_slurm_list(ucsd_launch_t *launch, const char *list);

/** If there are none yet, those of the scheduler's allocation. */
void ucsd_hosts_add_allocation(ucsd_launch_t *launch);

/** Each line of a file of the launcher's, as a ucsd_command_t whose first argument is a filler. */
ucsd_list_t ucsd_read_option_file(const ucsd_launch_t *launch, const char *path);

/** The output of one of Slurm's commands, run as the launcher would; or NULL. Ends with NULL. */
char *ucsd_ask_slurm(const ucsd_launch_t *launch, const char *const *arguments);

/** "n1" for "user@n1.cluster", and an address as it is. */
const char *ucsd_short_host(const char *name, ucsd_arena_t *arena);

#endif
