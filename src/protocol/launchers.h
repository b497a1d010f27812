/* The programs that start ranks, which the library must recognize too. */
#ifndef UCSD_PROTOCOL_LAUNCHERS_H
#define UCSD_PROTOCOL_LAUNCHERS_H

/** Launchers, by the name of their executable with links resolved. */
#define UCSD_OPEN_MPI_4_NAMES "orterun"
#define UCSD_OPEN_MPI_5_NAMES "prte", "prterun", "prun"
#define UCSD_HYDRA_NAMES      "mpiexec.hydra"
#define UCSD_SLURM_NAMES      "srun"
#define UCSD_LAUNCHER_NAMES                                                                        \
    UCSD_OPEN_MPI_4_NAMES, UCSD_OPEN_MPI_5_NAMES, UCSD_HYDRA_NAMES, UCSD_SLURM_NAMES

/** Programs that start ranks, and never are one. */
#define UCSD_INFRASTRUCTURE_NAMES                                                                  \
    UCSD_LAUNCHER_NAMES, "orted", "prted", "hydra_pmi_proxy", "slurmstepd", "ssh", "rsh",          \
        "ucs-debug"

#endif
