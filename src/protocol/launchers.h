/* The programs that start ranks, which the library must recognize too. */
#ifndef UCSD_PROTOCOL_LAUNCHERS_H
#define UCSD_PROTOCOL_LAUNCHERS_H

/**
 * One row registers a launcher: its ucsd_launcher_t in ucs-debug/launch, the names of its
 * executable, and those of its daemons. Names are those with links resolved.
 */
#define UCSD_LAUNCHERS(X)                                                                          \
    X(ucsd_open_mpi_4, ("orterun"), ("orted"))                                                     \
    X(ucsd_open_mpi_5, ("prte", "prterun", "prun"), ("prted"))                                     \
    X(ucsd_hydra, ("mpiexec.hydra"), ("hydra_pmi_proxy", "hydra_bstrap_proxy"))                    \
    X(ucsd_slurm, ("srun"), ("slurmstepd", "slurmstepd-wlm"))

#define UCSD_UNWRAP(...)                                    __VA_ARGS__,
#define UCSD_EXECUTABLES_OF(launcher, executables, daemons) UCSD_UNWRAP executables
#define UCSD_DAEMONS_OF(launcher, executables, daemons)     UCSD_UNWRAP daemons

/** For an initializer; it ends with NULL. */
#define UCSD_LAUNCHER_NAMES UCSD_LAUNCHERS(UCSD_EXECUTABLES_OF) NULL

/** The same for all programs that start ranks, and never are one. */
#define UCSD_INFRASTRUCTURE_NAMES                                                                  \
    "ssh", "rsh", "ucs-debug", UCSD_LAUNCHERS(UCSD_DAEMONS_OF) UCSD_LAUNCHER_NAMES

#endif
