/* What passes between `run` and the ranks by signals, and by the name of a thread. */
#ifndef UCSD_PROTOCOL_ASKS_H
#define UCSD_PROTOCOL_ASKS_H

#include "base/sys.h"

/** A collector asks things of a rank by the value of a UCSD_PARK_SIGNAL. */
typedef enum {
    UCSD_ASK_SNAPSHOT = 0x75637301, /* offer a record, as a failing rank does */
    UCSD_ASK_PATIENCE               /* for the watchdog's own thread: `run` is watching the job */
} ucsd_ask_t;

/** `run` sets this if it has a time-out itself, so that no watchdog needs to tell it of one. */
#define UCSD_WATCHING_VARIABLE "UCS_RUN_WATCHING"

/** The exit status after --on-hang abort, as that of timeout(1). */
#define UCSD_EXIT_HANG 124

/**
 * The watchdog writes the rank's idle time, the time since it last completed an MPI call, into its
 * thread's name, where /proc shows it without stopping the rank.
 *
 * A rank that has been idle for its whole time-out, but has not spent that time waiting in MPI,
 * shows UCSD_IDLE_BUSY instead. So the least idle time of all ranks tells all that matters: below
 * the time-out some rank is getting on, at UCSD_IDLE_BUSY none is stuck, and in between some are
 * stuck and none is getting on. A rank that has not even run in that time shows UCSD_IDLE_ASLEEP,
 * which is the least only if all do.
 */
#define UCSD_WATCHDOG_NAME "ucs-idle "
#define UCSD_IDLE_UNIT     (UCSD_SECOND / 10)
#define UCSD_IDLE_ASLEEP   (999999 * UCSD_IDLE_UNIT)
#define UCSD_IDLE_BUSY     (UCSD_IDLE_ASLEEP - UCSD_IDLE_UNIT)
#define UCSD_IDLE_MAX      (UCSD_IDLE_BUSY - UCSD_IDLE_UNIT)

void ucsd_watchdog_name_write(char name[16], ucsd_time_t idle);

/** @a rest is what follows UCSD_WATCHDOG_NAME. */
ucsd_time_t ucsd_watchdog_name_read(const char *rest);

#endif
