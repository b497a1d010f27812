/* The lines of other programs' backtraces, in a line that has lost its colours and its tags. */
#ifndef UCSD_CAPTURE_LOGS_FRAMES_H
#define UCSD_CAPTURE_LOGS_FRAMES_H

#include "model/record.h"

typedef enum {
    UCSD_LOGGED_NOTHING,
    UCSD_LOGGED_GLIBC,    /* "./tide(swap+0x34)[0x4013a4]": UCX, Open MPI and MPICH print these */
    UCSD_LOGGED_RAW,      /* our own, with a build-id and the address inside the call */
    UCSD_LOGGED_FORTRAN,  /* "#3  0x4013a3 in ???", also inside the call, but with no module */
    UCSD_LOGGED_NAMED,    /* UCX's with libbfd, our own, and those of runtimes.h: they have names */
    UCSD_LOGGED_LOCATION, /* gfortran's "at FILE:LINE", for the frame before */
    UCSD_LOGGED_SIGNAL,   /* a report starts */
    UCSD_LOGGED_START,    /* of a trace whose lines do not say whose they are */
    UCSD_LOGGED_END,
    UCSD_LOGGED_MESSAGE, /* a line of PETSc's, of which the first after the start says why */
    UCSD_LOGGED_THREAD,  /* the frames of one of several threads follow */
    UCSD_LOGGED_TIMEOUT, /* of a collective of NCCL, which the message names */
    UCSD_LOGGED_TIME_LIMIT
} ucsd_logged_kind_t;

/** What a line does not say is NULL, 0 or -1. */
typedef struct {
    ucsd_logged_kind_t kind;
    int index; /* in its trace */
    const char *module;
    const char *build_id;
    const char *symbol; /* the offset counts from this, or else from the module's start */
    bool has_offset;
    uint64_t offset;
    uint64_t address; /* in the process; for a signal, the one that faulted */
    bool has_address;
    ucsd_frame_t named;
    int signal;
    const char *message;
    bool is_aside; /* the frames that follow are not those of a failure */
    bool was_sent; /* then the address that Open MPI prints next is none */
    ucsd_identity_t identity;
    pid_t tid;
} ucsd_logged_t;

/** A quick test that nearly all other lines fail. */
bool ucsd_may_be_logged(const char *line, size_t length);

ucsd_logged_t ucsd_read_logged(const char *text, ucsd_arena_t *arena);

#endif
