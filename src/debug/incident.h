/* What happens from the moment that something goes wrong. All of it is safe in a signal handler. */
#ifndef UCSD_DEBUG_INCIDENT_H
#define UCSD_DEBUG_INCIDENT_H

#include "debug/lost_peer.h"

#include <ucontext.h>

/** The caller must end the process afterwards: the turn is kept, and other threads stay parked. */
void ucsd_incident_fatal_signal(const siginfo_t *info, ucontext_t *context);

typedef enum {
    UCSD_ENDS_AT_ONCE, /* so the other threads are parked, and stay so */
    UCSD_ENDS_LATER    /* more of the program runs first, and may need them */
} ucsd_way_out_t;

#define UCSD_DEED_RAISED "raised a fatal signal"

/**
 * The program is ending itself. If it does so inside its handler of a fault, report that fault.
 *
 * @param [in] deed  Completes "The program's handler caught it, and then".
 * @return Whether it is inside one.
 */
bool ucsd_incident_giving_up(const char *deed, ucsd_way_out_t ending);

void ucsd_incident_error(const char *message, const ucontext_t *context);
void ucsd_incident_dump(const siginfo_t *info, ucontext_t *context);

/** @a subject is the thread that has met it, or 0 for the caller. */
void ucsd_incident_network(const ucsd_failure_t *failure, pid_t subject, const ucontext_t *context);

/** @a cause is as in verdict.cause. Only a process's first one is reported. */
void ucsd_incident_mpi_error(const char *cause, const char *message, const ucontext_t *context);

/**
 * The process is about to exit with @a status. Report that as a failure, and hold. However the
 * process goes on to end, nothing more is reported.
 *
 * @param [in] cause    As in verdict.cause, or NULL.
 * @param [in] message  Why it exits, or NULL.
 */
void ucsd_incident_exit(int status, const char *cause, const char *message,
                        const ucontext_t *context);

/** The same for a rank that has called the function @a call. Outside MPI it prints nothing. */
void ucsd_incident_rank_exit(int status, const char *call, const char *cause,
                             const ucontext_t *context);

/** Whether this process has begun to report what ends it. */
bool ucsd_incident_has_failed(void);

/**
 * The process is about to die by a signal from outside. Pass its stack and MPI state to `run`, if
 * that listens and the process has no failure of its own. Prints no report, and takes under 1 s.
 */
void ucsd_incident_interrupted(const siginfo_t *info, const ucontext_t *context);

/** Let a collector have a record of this process. Returns once it has taken it. */
void ucsd_incident_snapshot(const ucontext_t *context);

/** Tell `run` of an exit without MPI_Finalize that gets no report. */
void ucsd_incident_tell_leaving(void);

/* For the watchdog: tell `run` that the rank is stuck, if it can hear; or report that here. */
void ucsd_incident_hang(pid_t waiter, ucsd_time_t idle);

#endif
