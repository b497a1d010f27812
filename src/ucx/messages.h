/* The messages of UCX that we know: which mean a lost connection, and what usually lies behind. */
#ifndef UCSD_UCX_MESSAGES_H
#define UCSD_UCX_MESSAGES_H

#include "base/compiler.h"

typedef enum {
    UCSD_MESSAGE_INFORMS,
    UCSD_MESSAGE_REGISTERS,    /* memory could not be pinned, so the limits on that matter */
    UCSD_MESSAGE_UNANSWERED,   /* a transfer has failed, since nothing came back from the peer */
    UCSD_MESSAGE_REFUSED,      /* one has failed for another reason, most often the program's */
    UCSD_MESSAGE_NAMES_SOCKET, /* a TCP call failed; UCX may yet hand that to the program */
    UCSD_MESSAGE_FAILS_JOB,    /* fatal under MPI, though other programs may try again */
    UCSD_MESSAGE_FAILS         /* a connection is lost, and nobody will be told */
} ucsd_message_role_t;

typedef struct {
    const char *pattern; /* as for fnmatch(), in either case */
    ucsd_message_role_t role;
    const char *cause;
    const char *remedy;
} ucsd_known_message_t;

/** The first row that matches, or NULL. Rows that name a cause come before those of its effects. */
const ucsd_known_message_t *ucsd_known_message(const char *text);

/** Whether @a known, which may be NULL, tells how a transfer has failed. */
static inline bool ucsd_is_completion(const ucsd_known_message_t *known)
{
    return known != NULL &&
           (known->role == UCSD_MESSAGE_UNANSWERED || known->role == UCSD_MESSAGE_REFUSED);
}

#endif
