/* Whether the message that a rank waits for exists, from the counts that both of its ends keep. */
#ifndef UCSD_ANALYZE_MESSAGES_H
#define UCSD_ANALYZE_MESSAGES_H

#include "model/job.h"

/** What can be said of one operation of a wait. */
typedef enum {
    UCSD_OUTLOOK_NOT_AWAITED,
    UCSD_OUTLOOK_NEVER_SENT, /* a receive that is incomplete until the peer sends */
    UCSD_OUTLOOK_NEEDS_PEER, /* an unmatched send or a collective, which may be complete already */
    UCSD_OUTLOOK_UNDER_WAY,  /* its other end is there, so it is complete or will be */
    UCSD_OUTLOOK_UNKNOWN,
    UCSD_OUTLOOK_COUNT
} ucsd_outlook_t;

/** Set the job, and leave the rest zero. */
typedef struct {
    ucsd_job_t *job;
    ucsd_arena_t arena;
    ucsd_outlook_t *outlooks;
    size_t capacity;

    /* For wildcards, once one is met. */
    bool has_totals;
    uint32_t gaps;           /* of all ranks together */
    ucsd_table_t totals;     /* the messages that all ranks have sent to one */
    ucsd_table_t incomplete; /* the communicators on which some were not counted */
} ucsd_messages_t;

void ucsd_messages_release(ucsd_messages_t *messages);

/** NULL for a rank that is outside MPI, or is none of the job's. */
const ucsd_wait_t *ucsd_wait_of(const ucsd_job_t *job, int rank);

bool ucsd_is_in_finalize(const ucsd_job_t *job, int rank);

/** The ucsd_members_t of a communicator; none if it is not known. */
const ucsd_list_t *ucsd_members_of(const ucsd_job_t *job, uint64_t comm);

/** That of the channel of a send or a receive. */
int ucsd_class_of(const ucsd_operation_t *operation);
bool ucsd_is_of_notices(int tag_class);

/** An outlook for each operation of @a rank, which must wait. Valid until the next call. */
const ucsd_outlook_t *ucsd_messages_assess(ucsd_messages_t *messages, int rank);

/** Whether it is among those that a wait is for: one that is under way is, only if all are. */
bool ucsd_may_hold_up(const ucsd_wait_t *wait, const ucsd_outlook_t *outlooks, size_t index);

/** The tag of a message from the peer of @a receive for which @a rank has posted no receive. */
bool ucsd_messages_find_stray(ucsd_messages_t *messages, int rank, const ucsd_operation_t *receive,
                              int *tag_p);

/** Messages for which their destination has posted no receive. */
typedef struct {
    uint64_t comm;
    int source; /* this and the tag are UCSD_WILDCARD where they are not known */
    int tag;
    int64_t count;
} ucsd_unreceived_t;

/** Whether some of what @a source has sent on @a channel, one of its own, is certainly such. */
bool ucsd_messages_find_unreceived(ucsd_messages_t *messages, int source,
                                   const ucsd_channel_t *channel, ucsd_unreceived_t *found);

#endif
