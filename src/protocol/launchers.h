/* The programs that start ranks, which the library must recognize too. */
#ifndef UCSD_PROTOCOL_LAUNCHERS_H
#define UCSD_PROTOCOL_LAUNCHERS_H

/** What stands for the name of an executable when Python runs torchrun: see torchrun.h. */
#define UCSD_TORCHRUN_NAME "torch.distributed.run"

/**
 * One row registers a launcher: its ucsd_launcher_t in ucs-debug/launch, the names of its
 * executable, and those of its daemons. Names are those with links resolved.
 */
#define UCSD_LAUNCHERS(X)                                                                          \
    X(ucsd_open_mpi_4, ("orterun"), ("orted"))                                                     \
    X(ucsd_open_mpi_5, ("prte", "prterun", "prun"), ("prted"))                                     \
    X(ucsd_hydra, ("mpiexec.hydra"), ("hydra_pmi_proxy", "hydra_bstrap_proxy"))                    \
    X(ucsd_slurm, ("srun"), ("slurmstepd", "slurmstepd-wlm"))                                      \
    X(ucsd_torchrun, (UCSD_TORCHRUN_NAME), (UCSD_TORCHRUN_NAME))

#define UCSD_UNWRAP(...)                                    __VA_ARGS__,
#define UCSD_EXECUTABLES_OF(launcher, executables, daemons) UCSD_UNWRAP executables
#define UCSD_DAEMONS_OF(launcher, executables, daemons)     UCSD_UNWRAP daemons

/** For an initializer; it ends with NULL. */
#define UCSD_LAUNCHER_NAMES UCSD_LAUNCHERS(UCSD_EXECUTABLES_OF) NULL

/** The same for all programs that start ranks, and never are one. */
#define UCSD_INFRASTRUCTURE_NAMES                                                                  \
    "ssh", "rsh", "ucs-debug", UCSD_LAUNCHERS(UCSD_DAEMONS_OF) UCSD_LAUNCHER_NAMES

/** The same for those that often stand between a launcher and a rank, or beside the rank. */
#define UCSD_WRAPPER_NAMES                                                                         \
    "sh", "bash", "dash", "zsh", "ksh", "csh", "tcsh", "time", "timeout", "strace", "perf", "tee", \
        "cat", "sed", NULL

#endif
