/* This user's processes on this node, and which of them run MPI. */
#ifndef UCSD_CAPTURE_PROCESSES_H
#define UCSD_CAPTURE_PROCESSES_H

#include "base/identity.h"
#include "util/list.h"
#include "util/table.h"

typedef struct ucsd_process {
    ucsd_identity_t identity; /* by the environment that it started with */
    pid_t parent;
    char state; /* as in ps */
    const char *executable;
    ucsd_list_t arguments;
    ucsd_list_t environment;
} ucsd_process_t;

/** NULL if it is gone, a zombie, or not ours to read. */
ucsd_process_t *ucsd_process_read(ucsd_arena_t *arena, pid_t pid);

/** Every ucsd_process_t of @a user that can be read, by ascending pid. */
ucsd_list_t ucsd_process_list(ucsd_arena_t *arena, uid_t user);

/** The user that owns a process, or our own if there is no such process. */
uid_t ucsd_process_owner(pid_t pid);

/** Its state as in ps, or 0 if it is gone or a zombie. @a parent_p may be NULL. */
char ucsd_process_state(pid_t pid, pid_t *parent_p);

/** The value of a variable in a list of NAME=VALUE, or NULL. */
const char *ucsd_environment_get(const ucsd_list_t *environment, const char *name);

/** The argument after @a option of the nearest @a program at or above @a process, or NULL. */
const char *ucsd_ancestor_option(const ucsd_process_t *process, const char *program,
                                 const char *option, ucsd_arena_t *arena);

bool ucsd_process_is_torchrun(const ucsd_process_t *process);

/** Whether it is a launcher, one of their daemons, or this command. */
bool ucsd_process_is_infrastructure(const ucsd_process_t *process);

/** Whether it is this command, running @a subcommand. */
bool ucsd_process_is_ours(const ucsd_process_t *process, const char *subcommand);

/** Whether it has loaded an MPI, or has one linked in. */
bool ucsd_process_runs_mpi(pid_t pid);

/** Whether it has mapped a file whose name starts with one of @a names, which ends with NULL. */
bool ucsd_process_has_loaded(pid_t pid, const char *const *names);

/** The thread whose name starts with @a prefix, or 0. @a rest gets what follows that. */
pid_t ucsd_process_find_thread(pid_t pid, const char *prefix, char rest[16]);

#endif
