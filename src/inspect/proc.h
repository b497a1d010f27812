/* What /proc says about a live process besides its memory. */
#ifndef UCSD_INSPECT_PROC_H
#define UCSD_INSPECT_PROC_H

#include "base/arena.h"
#include "base/identity.h"

/** Each returns a copy in @a arena, or NULL. */
const char *ucsd_proc_link(ucsd_arena_t *arena, pid_t pid, const char *name);
const char *ucsd_proc_thread_name(ucsd_arena_t *arena, pid_t tid);

/** By the environment that the process started with. */
void ucsd_proc_identify(pid_t pid, ucsd_identity_t *identity);

/** Say on stderr why ucsd_remote_attach() gave @a status, and what to try. */
void ucsd_proc_explain_refusal(pid_t pid, ucs_status_t status);

#endif
