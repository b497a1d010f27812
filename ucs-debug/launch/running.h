/* Finding a running job, and telling its processes from others on any of its nodes. */
#ifndef UCSD_LAUNCH_RUNNING_H
#define UCSD_LAUNCH_RUNNING_H

#include "launch/launcher.h"

/** The kind of a job whose ranks have the token of `run`. Its key is "TOKEN.LAUNCHER". */
#define UCSD_KIND_RUN "run"

/** The outermost launchers among @a pid and its descendants; each item is a ucsd_process_t. */
ucsd_list_t ucsd_find_launchers(pid_t pid, ucsd_arena_t *arena);

/** NULL unless @a pid is a launcher that we know and may read. */
ucsd_launch_t *ucsd_launch_of_process(pid_t pid, ucsd_arena_t *arena);

/** Its two steps. Only the first needs the launcher, and only the second may ask a scheduler. */
ucsd_launch_t *ucsd_launch_read(pid_t pid, ucsd_arena_t *arena);
ucsd_launch_t *ucsd_launch_examine(ucsd_launch_t *launch);

/** For "12", "12_3" or "12+1", perhaps with a step, as in "12.0"; NULL unless Slurm runs that. */
ucsd_launch_t *ucsd_launch_of_slurm_job(const char *id, ucsd_arena_t *arena);

/** The processes on this node that `run` has started without a launcher. */
ucsd_launch_t *ucsd_launch_without_launcher(const char *token, ucsd_arena_t *arena);

bool ucsd_job_owns(const char *kind, const char *key, const ucsd_process_t *process,
                   ucsd_arena_t *arena);

/* ---- For the launchers ---- */

/** The launcher's variable, or NULL. */
const char *ucsd_launch_getenv(const ucsd_launch_t *launch, const char *name);

/** Give the second job the first one's environment, less ours and those with @a prefixes. */
void ucsd_launch_copy_environment(ucsd_launch_t *launch, const char *const *prefixes);

/** A key that names the launcher's listening ports, and a test of an address against it. */
const char *ucsd_endpoint_key(const ucsd_launch_t *launch);
bool ucsd_endpoint_matches(const char *key, const char *host, const char *port,
                           ucsd_arena_t *arena);

#endif
