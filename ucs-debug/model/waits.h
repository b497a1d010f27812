/* What a rank waits for in MPI, in terms that mean the same in every rank. */
#ifndef UCSD_MODEL_WAITS_H
#define UCSD_MODEL_WAITS_H

#include "protocol/mpi_state.h"
#include "util/list.h"
#include "util/memory.h"

#define UCSD_WILDCARD (-1) /* any source, or any tag */
#define UCSD_NO_PEER  (-2) /* there is none, or it is not known */

/* Each of these lists is in the order of the enumeration that follows it. */
#define UCSD_OPERATION_NAMES                                                                       \
    "unknown", "send", "receive", "meeting", "collective", "finalize", "lock"
typedef enum {
    UCSD_OPERATION_UNKNOWN,
    UCSD_OPERATION_SEND,
    UCSD_OPERATION_RECEIVE,
    UCSD_OPERATION_MEETING,
    UCSD_OPERATION_COLLECTIVE,
    UCSD_OPERATION_FINALIZE,
    UCSD_OPERATION_LOCK /* on the peer's part of a window, or on all parts */
} ucsd_operation_kind_t;

#define UCSD_UNTIL_NAMES "unknown", "all", "any"
typedef enum {
    UCSD_UNTIL_UNKNOWN, /* something that we do not see may let the rank go on */
    UCSD_UNTIL_ALL,
    UCSD_UNTIL_ANY
} ucsd_until_t;

typedef struct {
    const char *call;
    const char *comm_name;
    uint64_t comm;   /* its id, or 0 if it is not known */
    uint64_t number; /* of a collective on its communicator, from 1 */
    int peer;        /* a world rank; for a collective, the root */
    int tag;
    uint8_t kind;
    uint8_t notice;    /* a ucsd_mpi_notice_t, if what is sent or received is no message */
    bool is_exclusive; /* of a lock */
    bool is_awaited; /* by the current call, though it may be complete; else it was only started */
} ucsd_operation_t;

typedef struct {
    const char *call;
    ucsd_operation_t *operations;
    size_t count;
    ucsd_until_t until;
    bool is_polling;
    bool is_one_of_many; /* another thread of the rank is free to call MPI */
} ucsd_wait_t;

#define UCSD_ALL_LOCKED "all"

/** How far a rank has come on a communicator. */
typedef struct {
    uint64_t comm;
    uint64_t collectives;
    uint64_t latest; /* as in ucsd_mpi_comm_t */
    int size;
    const char *name;
    const char *history; /* its latest collectives, as in model/history.h; or NULL */
    const char *origin;  /* in the same form, the call that made it, unless it was given a name */

    /* Of a window, the world ranks that it holds a lock on: "0,3", UCSD_ALL_LOCKED or NULL. */
    const char *exclusive_locks, *shared_locks;
} ucsd_membership_t;

/** A rank's messages to and from one peer, as in ucsd_mpi_channel_t. */
typedef struct {
    uint64_t comm;
    int peer;      /* UCSD_NO_PEER says only that some channels of this communicator are missing */
    int tag_class; /* this and the peer are UCSD_WILDCARD for receives that took any */
    ucsd_mpi_tally_t sent, received;
} ucsd_channel_t;

/* What a rank's layer has failed to see; the members of ucsd_mpi_state_t say more. */
enum {
    UCSD_GAP_LOST_COUNT = 1 << 0,
    UCSD_GAP_FORGOTTEN_SENDS = 1 << 1,
    UCSD_GAP_UNSEEN_RECEIVES = 1 << 2
};

typedef struct {
    uint64_t completed; /* grows when a call is entered or left, except a poll that finds nothing */
    uint64_t polls;
    const ucsd_channel_t *channels; /* in the arena of the record or the job */
    uint16_t channel_count;
    uint16_t gaps;
    uint32_t
        shift; /* to add to their peers: ranks that talk alike to their neighbours share them */
    const char *activity; /* outside MPI, from ucsd_describe_activity(); or NULL */
} ucsd_progress_t;

static inline ucsd_channel_t ucsd_channel_at(const ucsd_progress_t *progress, size_t index)
{
    ucsd_channel_t channel = progress->channels[index];

    if (channel.peer >= 0) {
        channel.peer = (int)((uint32_t)channel.peer + progress->shift);
        channel.peer = channel.peer >= 0 ? channel.peer : UCSD_NO_PEER;
    }
    return channel;
}

/** Whether the channels of @a progress are those of @a model, with their peers moved by a shift. */
bool ucsd_progress_find_shift(const ucsd_progress_t *progress, const ucsd_progress_t *model,
                              uint32_t *shift_p);

/** "MPI_Win_post"; or NULL for a message. */
const char *ucsd_notice_call(unsigned notice);

typedef struct {
    pid_t tid;
    ucsd_wait_t *wait;  /* NULL outside MPI */
    ucsd_list_t recent; /* its latest completed calls in words, oldest first */
    const char *error;  /* "MPI_Test: message truncated", if one of those returned an error */
} ucsd_mpi_thread_view_t;

/** All that was read from one process's MPI layer. */
typedef struct {
    ucsd_list_t threads;     /* ucsd_mpi_thread_view_t: those that have called MPI */
    ucsd_list_t memberships; /* ucsd_membership_t */
    ucsd_progress_t progress;
    int world_size;         /* 0 before MPI_Init has returned */
    uint64_t clues_address; /* as in ucsd_mpi_state_t; not saved */
    bool has_concurrent_threads;
    const char *refusal; /* why it could not be read; then all else is empty */
} ucsd_mpi_view_t;

/** "MPI_Recv from rank 1, tag 7, on MPI_COMM_WORLD", or "MPI_Waitall for" some such. */
const char *ucsd_wait_describe(const ucsd_wait_t *wait, ucsd_arena_t *arena);

#endif
