/* The variables and subcommands through which `run` and the library reach each other. */
#ifndef UCSD_PROTOCOL_ENVIRONMENT_H
#define UCSD_PROTOCOL_ENVIRONMENT_H

/** A random word that `run` gives its job. */
#define UCSD_TOKEN_VARIABLE "UCS_RUN_TOKEN"
#define UCSD_TOKEN_LENGTH   16

/** "PID FD": the pid of `run` itself, and the descriptor of its journal. */
#define UCSD_RUN_VARIABLE "UCS_RUN_PID"

/** The pid of the launcher that started the ranks, since one `run` may have several. */
#define UCSD_LAUNCHER_VARIABLE "UCS_RUN_LAUNCHER"

/** Which of the ranks' streams the launcher sends to where `run` does not read it. */
#define UCSD_UNHEARD_VARIABLE "UCS_RUN_UNHEARD"
#define UCSD_UNHEARD_STDERR   "stderr"
#define UCSD_UNHEARD_STDOUT   "stdout"

/** The directory in which ranks leave their reports if their stderr does not reach `run`. */
#define UCSD_SPOOL_VARIABLE "UCS_RUN_SPOOL"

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

#endif
