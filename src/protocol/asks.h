/* What a collector asks of a rank, and how the watchdog answers. */
#ifndef UCSD_PROTOCOL_ASKS_H
#define UCSD_PROTOCOL_ASKS_H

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

#endif
