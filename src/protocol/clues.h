/* What a rank remembers of its last moments. The reporter reads it from the rank's memory. */
#ifndef UCSD_PROTOCOL_CLUES_H
#define UCSD_PROTOCOL_CLUES_H

#include "base/sys.h"

#define UCSD_TAIL_SIZE 8192

/** The end of what was written to one stream. Byte N of the stream is at N % UCSD_TAIL_SIZE. */
typedef struct {
    uint64_t length;       /* of all that was written */
    uint64_t latest_burst; /* where the text starts that followed the latest pause */
    ucsd_time_t written_at;
    char text[UCSD_TAIL_SIZE];
} ucsd_tail_t;

/** A thread's latest allocation that failed, or the latest C++ exception that it threw. */
typedef struct {
    uint64_t return_address; /* 0 if there was none */
    ucsd_time_t time;
    uint64_t size;   /* of the allocation */
    uint64_t object; /* that was thrown */
    uint64_t type;   /* the address of its std::type_info */
} ucsd_mishap_t;

typedef struct {
    ucsd_tail_t out, err;

    /* The rest is of the thread that fails, and is filled in when it does. */
    ucsd_time_t time;
    int error; /* errno */
    ucsd_mishap_t allocation, thrown;
    uint64_t caught; /* the address of the __cxa_exception that it is handling, or 0 */
} ucsd_clues_t;

#endif
