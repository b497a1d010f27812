/*
 * What the MPI layer records in a rank, for others to read from outside. Handles are kept as the
 * program passed them, so that translating them is the reader's work and not a message's.
 */
#ifndef UCSD_PROTOCOL_MPI_STATE_H
#define UCSD_PROTOCOL_MPI_STATE_H

#include "base/compiler.h"
#include "protocol/version.h"

#include <sys/types.h>

/** The state starts where an empty mapping of this name ends, so finding it needs no symbol. */
#define UCSD_MPI_STATE_NAME "ucs-debug-mpi"

#define UCSD_MPI_THREADS  256
#define UCSD_MPI_RING     8
#define UCSD_MPI_AWAITED  256
#define UCSD_MPI_COMMS    1024
#define UCSD_MPI_REQUESTS 4096
#define UCSD_MPI_CHANNELS 4096
#define UCSD_MPI_TYPES    512
#define UCSD_MPI_HISTORY  16 /* the collectives that are kept for each communicator */
#define UCSD_MPI_PROBES   16 /* the places in a table at which a handle may be */

/** The most ranks whose counts in a collective are kept and compared. */
#define UCSD_MPI_COUNTS_MAX 65536

/** Messages are counted by the low bits of their tags, since some programs never use a tag twice.
 */
#define UCSD_MPI_TAG_CLASSES 16

/**
 * Some calls wait for a peer's call as a receive waits for a send. Such a call is counted as a
 * message, a notice, and each kind of notice has classes of tags of its own.
 */
#define UCSD_MPI_NOTICE_CALLS                                                                      \
    "", "MPI_Win_post", "MPI_Win_complete", "MPI_Pready", "MPI_Intercomm_create"
typedef enum {
    UCSD_NOTICE_NONE,
    UCSD_NOTICE_POST,
    UCSD_NOTICE_COMPLETE,
    UCSD_NOTICE_READY, /* of the last partition */
    UCSD_NOTICE_LEADER
} ucsd_mpi_notice_t;

/** -1 for any tag, which no notice has. */
static inline int ucsd_mpi_tag_class(unsigned notice, int tag)
{
    return tag < 0 ? -1 : (int)notice * UCSD_MPI_TAG_CLASSES + tag % UCSD_MPI_TAG_CLASSES;
}

/** A large-count twin has the number of its call. */
typedef enum {
    UCSD_CALL_UNKNOWN,
#define CALL(name, ...)    UCSD_MPI_##name,
#define COUNTED(name, ...) UCSD_MPI_##name,
#include "protocol/mpi_calls.def"
    UCSD_MPI_CALL_COUNT
} ucsd_mpi_call_t;

_Static_assert(UCSD_MPI_File_write_ordered_end <= UINT8_MAX, "a collective's number is a byte");

typedef enum {
    UCSD_SHAPE_OTHER,
    UCSD_SHAPE_FILE,
    UCSD_SHAPE_SEND,
    UCSD_SHAPE_RECEIVE,
    UCSD_SHAPE_EXCHANGE,
    UCSD_SHAPE_MEETING, /* a collective that none leaves before all have entered */
    UCSD_SHAPE_ROOTED,
    UCSD_SHAPE_COLLECTIVE,
    UCSD_SHAPE_FILE_COLLECTIVE,
    UCSD_SHAPE_PARTITIONED,
    UCSD_SHAPE_ONE_SIDED, /* the peer is its target, or MPI_ANY_SOURCE for all of the epoch's */
    UCSD_SHAPE_EXPOSURE,  /* waits for the origins of the epoch */
    UCSD_SHAPE_FINALIZE,
    UCSD_SHAPE_ALL_REQUESTS,
    UCSD_SHAPE_ANY_REQUEST
} ucsd_mpi_shape_t;

/** The MPI may carry out such a call by calls and messages of its own. */
static inline bool ucsd_mpi_is_file_shape(unsigned shape)
{
    return shape == UCSD_SHAPE_FILE || shape == UCSD_SHAPE_FILE_COLLECTIVE;
}

/** One call. Which members are valid depends on its shape. */
typedef struct {
    uint64_t comm;
    int32_t peer; /* or the root */
    int32_t tag;  /* of MPI_Win_lock, whether the lock is exclusive */
    union {
        struct {
            int32_t source, source_tag; /* of an exchange */
        };
        uint64_t number; /* of a collective on its communicator, or of the requests waited for */
        uint64_t type;   /* starts with the MPI_Datatype of a send or a receive */
    };
    uint16_t call;
    uint16_t shape;
    int32_t count; /* of a send or a receive; INT32_MAX if it is larger. Or its partitions */
} ucsd_mpi_entry_t;

/** So many items of a datatype. */
typedef struct {
    int64_t count;
    uint64_t type;
} ucsd_mpi_contents_t;

/** The sizes of a blocking exchange, for which its entry has no room. */
typedef struct {
    ucsd_mpi_contents_t sent, room;
} ucsd_mpi_exchange_t;

static inline bool ucsd_mpi_keeps_exchange(unsigned call)
{
    return call == UCSD_MPI_Sendrecv || call == UCSD_MPI_Sendrecv_replace;
}

typedef struct {
    ucsd_mpi_entry_t ring[UCSD_MPI_RING]; /* the current call is at `completed` */
    uint64_t frame;                       /* of the wrapper that it is in, or 0 outside MPI */
    uint64_t completed;                   /* calls; a poll that finds nothing is not one */
    uint64_t polls;
    uint64_t polled_in; /* completed + 1, at the latest of those */
    uint64_t nested;    /* entries to and exits from calls that were made inside another */
    pid_t tid;          /* 0 for a free place */
    uint16_t inner_call, inner_shape;   /* of the innermost call, while `nested` is odd */
    uint64_t awaited[UCSD_MPI_AWAITED]; /* the first requests of the current call */
    uint64_t arguments;                 /* their address, unless the call is point-to-point */
    uint64_t failed_in;                 /* completed + 1, when a call last returned an error */
    char error[384];                    /* that call and its error, in words */
    ucsd_mpi_exchange_t exchanges[UCSD_MPI_RING]; /* each at the place of its entry */
} __attribute__((aligned(64))) ucsd_mpi_thread_t;

/** The registers of the function that called MPI. */
typedef struct {
    uint64_t ip, sp, fp;
} ucsd_mpi_caller_t;

typedef struct {
    uint64_t number; /* on its communicator; 0 while the rest is being written */
    uint64_t time;   /* the state's count of collectives, with this one */
    uint16_t call;
    uint16_t count_size; /* in bytes, of an item of its arrays of counts */
    int32_t root;        /* or -1 */
    uint64_t arguments[8];
    ucsd_mpi_caller_t caller;
    uint32_t stack_size;
    uint64_t stack[64]; /* a copy, from the caller's stack pointer up */
} ucsd_mpi_past_call_t;

typedef struct {
    ucsd_mpi_past_call_t origin;                   /* the call that made the communicator */
    ucsd_mpi_past_call_t latest[UCSD_MPI_HISTORY]; /* each at the remainder of its number */

    /* The address of a copy of the counts that the collective of this number has sent by. */
    uint64_t counts, counts_number;
} ucsd_mpi_history_t;

/** A predefined handle, for readers that have no mpi.h. */
typedef struct {
    uint64_t handle;
    int32_t size; /* of a datatype */
    char name[28];
} ucsd_mpi_constant_t;

/** A derived datatype. Handles are used again, so it has a lifetime, in the times of past calls. */
typedef struct {
    uint64_t handle;
    uint64_t born, freed;
    int32_t size;
    bool is_first; /* no other type can have had its handle */
} ucsd_mpi_type_t;

#define UCSD_MPI_LOCKS 16

/** The other ranks of an epoch, as ranks of its window. */
typedef struct {
    uint64_t ranks; /* the address of these */
    int32_t count;  /* 0 outside an epoch, or if they are not known */
} ucsd_mpi_epoch_t;

typedef struct {
    int32_t target; /* a rank of the window, or MPI_ANY_SOURCE for all */
    bool is_exclusive;
    bool is_held; /* as far as the program knows: the MPI may take it only when it is needed */
} ucsd_mpi_lock_t;

typedef struct {
    ucsd_mpi_epoch_t access, exposure;
    ucsd_mpi_lock_t locks[UCSD_MPI_LOCKS];
} ucsd_mpi_window_t;

/**
 * A communicator; or a window, a file or a persistent collective, which has collectives of its own
 * in the same way.
 */
typedef struct {
    uint64_t handle; /* 0 for a free place */
    uint64_t id;     /* the same in all of its members */
    uint64_t serial; /* among this process's communicators, since handles are used again */
    uint64_t collectives;
    uint64_t latest;  /* the numbers of the last eight of those calls, the newest lowest */
    uint64_t members; /* the address of the peers' world ranks, unless it is like the world or
                         untranslated */
    uint64_t window;  /* the address of a ucsd_mpi_window_t, or 0 */
    uint64_t session; /* that it comes from, or 0 */
    uint64_t history; /* the address of a ucsd_mpi_history_t, or 0 */
    uint64_t used_at; /* the state's count of collectives, at its latest */
    bool is_named;    /* by the program or by MPI */
    bool is_like_world;
    bool is_untranslated;
    bool has_channels;
    bool has_uncounted_sends; /* one found no channel, and no more are made */
    int32_t size;             /* of an intercommunicator, that of the remote group */
    int32_t local_size;       /* 0 unless it is an intercommunicator */
    char name[64];
} ucsd_mpi_comm_t;

static inline int ucsd_mpi_count_members(const ucsd_mpi_comm_t *comm)
{
    return (int)((uint32_t)comm->size + (uint32_t)comm->local_size);
}

typedef struct {
    uint64_t handle; /* 0 for a free place */
    uint64_t comm_serial;
    bool is_persistent;
    bool is_active;
    bool is_cancelled;
    bool is_seen_complete; /* by a call that leaves it active, such as MPI_Request_get_status */
    int32_t unready;       /* partitions of a send */
    ucsd_mpi_entry_t entry;
} __attribute__((aligned(64))) ucsd_mpi_request_t;

/** A number of messages, and the sum of their tags. Both wrap around. */
typedef struct {
    uint32_t count;
    uint32_t tags;
} ucsd_mpi_tally_t;

/* Keys of channels that no message has. */
enum {
    UCSD_CHANNEL_FREE,
    UCSD_CHANNEL_RETIRED /* its communicator was freed; it stays until its place is needed */
};

/**
 * The messages to and from one peer, on one communicator, with one class of tags. A receive counts
 * when it is complete, under the source and the tag that it asked for, which may be wildcards.
 */
typedef struct {
    uint64_t key;
    ucsd_mpi_tally_t sent, received;
    uint64_t owner;    /* the serial of its communicator, until that is freed */
    uint64_t comm;     /* its id; 0 if the peer is no rank that we know */
    int32_t peer;      /* a world rank, or -1 for any */
    int32_t tag_class; /* or -1 for any */
} __attribute__((aligned(64))) ucsd_mpi_channel_t;

typedef struct {
    /* These two keep their places in every version. The first release had no number, and has 0. */
    uint32_t size; /* of this structure */
    uint32_t version;

    uint64_t world, request_null, in_place;
    uint64_t clues; /* the address of the rank's ucsd_clues_t */
    int32_t any_source, any_tag, proc_null;
    uint32_t type_handle_size; /* in bytes */
    int32_t world_rank,
        world_size;        /* 0 until MPI_Init has returned, or a session has a communicator */
    uint32_t thread_count; /* the places that have ever been used */
    uint64_t comm_serial;
    uint64_t collectives;        /* on all communicators */
    bool has_concurrent_threads; /* more than one may call MPI */
    bool has_lost_count;         /* messages on any communicator may have gone uncounted */
    bool has_forgotten_sends;    /* so may those on one that is not, or no longer, in `comms` */
    bool has_unseen_receives;    /* one may be posted that is not in `requests` */
    bool is_finalized;
    ucsd_mpi_constant_t constants[56];

    ucsd_mpi_thread_t threads[UCSD_MPI_THREADS];
    ucsd_mpi_comm_t comms[UCSD_MPI_COMMS + UCSD_MPI_PROBES];
    ucsd_mpi_type_t types[UCSD_MPI_TYPES]; /* a newer one takes the place of an older one */
    ucsd_mpi_request_t requests[UCSD_MPI_REQUESTS + UCSD_MPI_PROBES];
    ucsd_mpi_channel_t channels[UCSD_MPI_CHANNELS + UCSD_MPI_PROBES];
} ucsd_mpi_state_t;

/** "MPI_Send" */
const char *ucsd_mpi_call_name(unsigned call);

/** What a call of this name makes: "communicator", "window" or "persistent collective". */
const char *ucsd_mpi_product_of(const char *call);

/** Whether the function of this name, such as "MPI_Wtime", is known never to wait for a rank. */
bool ucsd_mpi_call_is_local(const char *name);

#define UCSD_MPI_MIXER UINT64_C(0x9e3779b97f4a7c15) /* 2^64 over the golden ratio */

/** The first place for @a handle in a table of @a size, a power of two. */
static inline size_t ucsd_mpi_home(uint64_t handle, size_t size)
{
    return (size_t)(handle * UCSD_MPI_MIXER >> (64 - __builtin_ctzl(size)));
}

#endif
