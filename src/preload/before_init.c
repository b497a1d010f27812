/*
 * A rank that has not started MPI yet. Many programs link an MPI and never start it, and a script
 * may let any of them fail, so only the process whose status goes to the launcher counts as one.
 */
#include "base/lineage.h"
#include "debug/clues.h"
#include "debug/state.h"
#include "preload/rank.h"
#include "protocol/launchers.h"

#include <dlfcn.h>

static int (*ask_if_initialized)(int *flag_p);

/* A user may not look at the executable of Slurm's daemon, but may at its name. */
static bool was_started_by_launcher(void)
{
    static const char *const names[] = {UCSD_INFRASTRUCTURE_NAMES};
    pid_t parent = getppid();

    return ucsd_proc_runs_one_of(parent, names) || ucsd_proc_file_has(parent, "comm", "slurmstepd");
}

void ucsd_watch_before_init(void)
{
    const ucsd_config_t *config = &ucsd_state.config;

    if (!ucsd_state.identity.in_job || ucsd_state.token[0] == '\0' || !config->has_mpi_layer ||
        config->handle_errors == 0) {
        return;
    }

    void *function = dlsym(RTLD_NEXT, "PMPI_Initialized");
    if (function != NULL && was_started_by_launcher()) {
        ask_if_initialized = function;
        ucsd_clues_start();
        ucsd_watch_stdio();
    }
}

/* The MPI is asked, since it may be one that has no layer. It only reads a flag. */
bool ucsd_is_rank_before_init(void)
{
    int is_initialized = 1;

    if (ask_if_initialized != NULL) {
        ask_if_initialized(&is_initialized);
    }
    return !is_initialized;
}
