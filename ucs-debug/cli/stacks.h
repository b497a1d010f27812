/* What the two halves of `ucs-debug stacks` share. */
#ifndef UCSD_CLI_STACKS_H
#define UCSD_CLI_STACKS_H

#include "cli/cli.h"
#include "render/render.h"

/** 0 unless @a text is one. */
pid_t ucsd_parse_pid(const char *text);

/** "12" or "12.0" from that, perhaps with "slurm:" before it; else NULL. */
const char *ucsd_slurm_id(const char *name, ucsd_arena_t *arena);

/** @a name is either of those. Returns the exit status. */
int ucsd_show_job(const char *name, const ucsd_config_t *config, const ucsd_format_t *format);

#endif
