/* What the reporter is given when it starts, and how a collector reaches it. */
#ifndef UCSD_PROTOCOL_REPORTER_H
#define UCSD_PROTOCOL_REPORTER_H

#include <signal.h>

/** The reporter's descriptors. One that the library could not open is closed. */
enum {
    UCSD_FD_REQUEST = 3,
    UCSD_FD_RESPONSE,
    UCSD_FD_MEMORY, /* the program's /proc/self/mem, which needs no right to trace it */
    UCSD_FD_MAPS,
    UCSD_FD_EXECUTABLE,
    UCSD_FD_FIRST_FREE,
    UCSD_FD_OFFER = 200 /* the reporter keeps its record here, for a collector to read in /proc */
};

/** A collector sends this to tell a waiting reporter to exit, so that its rank can go on or die. */
#define UCSD_RELEASE_SIGNAL SIGRTMIN

#endif
