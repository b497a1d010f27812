/* What `ucs-debug run` and the preloaded library agree on. */
#ifndef UCSD_BASE_LAUNCH_H
#define UCSD_BASE_LAUNCH_H

/** A random word that `run` gives its job. */
#define UCSD_TOKEN_VARIABLE "UCS_RUN_TOKEN"
#define UCSD_TOKEN_LENGTH   16

/**
 * Under `run`, a report's first line ends with " {ucs-debug:TOKEN:K}", which `run` takes out again.
 * That vouches for the line's prefix, by which the rest of the report is known.
 */
#define UCSD_MARK_START " {ucs-debug:"

typedef enum {
    UCSD_MARK_FATAL = 'F',
    UCSD_MARK_NETWORK = 'N',
    UCSD_MARK_OTHER = 'O'
} ucsd_mark_t;

/** The hashes of the bad settings that `run` has warned about, so that no rank does it again. */
#define UCSD_WARNED_VARIABLE "UCS_RUN_WARNED"

/** The pid of the launcher whose command line has been prepared. */
#define UCSD_PREPARED_VARIABLE "UCS_RUN_PREPARED"

/** Lets AddressSanitizer start behind a preloaded library. */
#define UCSD_ASAN_SETTING "verify_asan_link_order=0"

/** Subcommands that only the library calls. */
#define UCSD_REPORTER_COMMAND "internal-reporter"
#define UCSD_LAUNCH_COMMAND   "internal-launch"

/** Launchers, by the name of their executable with links resolved. */
#define UCSD_OPEN_MPI_4_NAMES "orterun"
#define UCSD_OPEN_MPI_5_NAMES "prte", "prterun", "prun"
#define UCSD_HYDRA_NAMES      "mpiexec.hydra"
#define UCSD_SLURM_NAMES      "srun"

#endif
