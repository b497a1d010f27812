/* What `ucs-debug run`, its collectors and the preloaded library agree on. */
#ifndef UCSD_BASE_LAUNCH_H
#define UCSD_BASE_LAUNCH_H

/** A random word that `run` gives its job. */
#define UCSD_TOKEN_VARIABLE "UCS_RUN_TOKEN"
#define UCSD_TOKEN_LENGTH   16

/** The pid of `run` itself. */
#define UCSD_RUN_VARIABLE "UCS_RUN_PID"

/**
 * The pid of the launcher that started the ranks, since one `run` may have several. It is
 * UCSD_UNHEARD where their stderr is known not to reach `run`.
 */
#define UCSD_LAUNCHER_VARIABLE "UCS_RUN_LAUNCHER"
#define UCSD_UNHEARD           "unheard"

/**
 * Under `run`, a line may end with " {ucs-debug:TOKEN:K}" or " {ucs-debug:TOKEN:K FACTS}", which
 * `run` takes out again. That vouches for the line's prefix, by which a report's lines are known.
 */
#define UCSD_MARK_START " {ucs-debug:"

typedef enum {
    /* On the first line of a report. */
    UCSD_MARK_FATAL = 'F',
    UCSD_MARK_EFFECT = 'N', /* an error that another rank's failure may have caused */
    UCSD_MARK_OTHER = 'O',

    /* On a line that is for `run` alone. Their facts start with the launcher and the job's size. */
    UCSD_MARK_END = 'E',     /* of a report; then its kind, role, hold, signature, cause */
    UCSD_MARK_LEAVING = 'L', /* the rank exits without MPI_Finalize, which hydra calls a SIGKILL */
    UCSD_MARK_STUCK = 'S'    /* then UCS_HANG_TIMEOUT and UCS_ON_HANG */
} ucsd_mark_t;

/** What a process is to its job. */
typedef enum {
    UCSD_ROLE_RANK = 'r',
    UCSD_ROLE_CHILD = 'c',   /* of a rank */
    UCSD_ROLE_HELPER = 'h',  /* a wrapper ran it, and it does not run MPI */
    UCSD_ROLE_ALONE = 'a',   /* no launcher stands between it and `run` */
    UCSD_ROLE_STRANGER = 's' /* a launcher does that we do not know */
} ucsd_role_t;

/** A collector asks things of a rank by the value of a UCSD_PARK_SIGNAL. */
typedef enum {
    UCSD_ASK_SNAPSHOT = 0x75637301, /* offer a record, as a failing rank does */
    UCSD_ASK_PATIENCE,              /* for the watchdog: `run` has heard, so start the wait anew */
    UCSD_ASK_SILENCE                /* the same, but say no more until a call completes */
} ucsd_ask_t;

/** The watchdog's thread has this name, then the tenths of a second since a call completed. */
#define UCSD_WATCHDOG_NAME "ucs-idle "

/** The exit status after --on-hang abort, as that of timeout(1). */
#define UCSD_EXIT_HANG 124

/** The hashes of the bad settings that `run` has warned about, so that no rank does it again. */
#define UCSD_WARNED_VARIABLE "UCS_RUN_WARNED"

/** The pid of the launcher whose command line has been prepared. */
#define UCSD_PREPARED_VARIABLE "UCS_RUN_PREPARED"

/** Lets AddressSanitizer start behind a preloaded library. */
#define UCSD_ASAN_SETTING "verify_asan_link_order=0"

/** Subcommands that only we call. */
#define UCSD_REPORTER_COMMAND  "internal-reporter"
#define UCSD_LAUNCH_COMMAND    "internal-launch"
#define UCSD_COLLECTOR_COMMAND "internal-collector"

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
