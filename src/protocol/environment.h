/* The variables and subcommands through which `run` and the library reach each other. */
#ifndef UCSD_PROTOCOL_ENVIRONMENT_H
#define UCSD_PROTOCOL_ENVIRONMENT_H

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
