/*
 * What the MPI layer records in a rank, for others to read from outside. Handles are kept as the
 * program passed them, so that translating them is the reader's work and not a message's.
 */
#ifndef UCSD_PROTOCOL_MPI_STATE_H
#define UCSD_PROTOCOL_MPI_STATE_H

#include "base/compiler.h"

#include <sys/types.h>

/** The state starts where an empty mapping of this name ends, so finding it needs no symbol. */
#define UCSD_MPI_STATE_NAME "ucs-debug-mpi"

#define UCSD_MPI_THREADS  256
#define UCSD_MPI_RING     8
#define UCSD_MPI_AWAITED  256
#define UCSD_MPI_COMMS    1024
#define UCSD_MPI_REQUESTS 4096
#define UCSD_MPI_PROBES   16 /* the places in a table at which a handle may be */
#define UCSD_MPI_SENT     256

/** A large-count twin has the number of its call. */
typedef enum {
    UCSD_CALL_UNKNOWN,
#define WITH_MPI_4         1
#define CALL(name, ...)    UCSD_MPI_##name,
#define COUNTED(name, ...) UCSD_MPI_##name,
#include "protocol/mpi_calls.def"
    UCSD_MPI_CALL_COUNT
} ucsd_mpi_call_t;

_Static_assert(UCSD_MPI_CALL_COUNT <= UINT8_MAX, "a call's number is a byte");

typedef enum {
    UCSD_SHAPE_OTHER,
    UCSD_SHAPE_SEND,
    UCSD_SHAPE_RECEIVE,
    UCSD_SHAPE_EXCHANGE,
    UCSD_SHAPE_MEETING, /* a collective that none leaves before all have entered */
    UCSD_SHAPE_ROOTED,
    UCSD_SHAPE_COLLECTIVE,
    UCSD_SHAPE_FINALIZE,
    UCSD_SHAPE_ALL_REQUESTS,
    UCSD_SHAPE_ANY_REQUEST
} ucsd_mpi_shape_t;

/** One call. Which members are valid depends on its shape. */
typedef struct {
    uint64_t comm;
    int32_t peer; /* or the root */
    int32_t tag;
    union {
        struct {
            int32_t source, source_tag; /* of an exchange */
        };
        uint64_t number; /* of a collective on its communicator, or of the requests waited for */
    };
    uint8_t call;
    uint8_t shape;
} __attribute__((aligned(32))) ucsd_mpi_entry_t;

typedef struct {
    uint64_t frame;     /* of the wrapper that it is in, or 0 outside MPI */
    uint64_t completed; /* calls; a poll that finds nothing is not one */
    uint64_t polls;
    uint64_t polled_in; /* completed + 1, at the latest of those */
    uint64_t nested;    /* entries to and exits from calls that were made inside another */
    pid_t tid;          /* 0 for a free place */
    ucsd_mpi_entry_t ring[UCSD_MPI_RING]; /* the current call is at `completed` */
    uint64_t awaited[UCSD_MPI_AWAITED];   /* its first requests */
} __attribute__((aligned(64))) ucsd_mpi_thread_t;

typedef struct {
    uint64_t handle; /* 0 for a free place */
    uint64_t id;     /* the same in all of its members */
    uint64_t serial; /* among this process's communicators, since handles are used again */
    uint64_t collectives;
    uint64_t latest;  /* the numbers of the last eight of those calls, the newest lowest */
    uint64_t members; /* the address of their world ranks, unless one of the next two is set */
    bool is_like_world;
    bool is_untranslated;
    int32_t rank;
    int32_t size;
    char name[64];
} ucsd_mpi_comm_t;

typedef struct {
    uint64_t handle; /* 0 for a free place */
    uint64_t comm_serial;
    bool is_persistent;
    bool is_active;
    ucsd_mpi_entry_t entry;
} ucsd_mpi_request_t;

typedef struct {
    uint64_t size; /* of this structure, which tells another build's */
    uint64_t world, request_null;
    int32_t any_source, any_tag, proc_null;
    uint32_t thread_count; /* the places that have ever been used */
    uint64_t comm_serial;
    bool has_concurrent_threads; /* more than one may call MPI */
    bool has_lost_count;         /* some messages or threads were not recorded */
    bool is_finalized;

    /* Set after each send, at ucsd_mpi_sent_index(). A clear one proves that none was made. */
    uint8_t sent[UCSD_MPI_SENT];

    ucsd_mpi_thread_t threads[UCSD_MPI_THREADS];
    ucsd_mpi_comm_t comms[UCSD_MPI_COMMS + UCSD_MPI_PROBES];
    ucsd_mpi_request_t requests[UCSD_MPI_REQUESTS + UCSD_MPI_PROBES];
} ucsd_mpi_state_t;

/** "MPI_Send" */
const char *ucsd_mpi_call_name(unsigned call);

/** @a destination is a rank in the message's communicator. */
static inline uint8_t ucsd_mpi_sent_index(int destination, int tag)
{
    return (uint8_t)((unsigned)destination * 16 + ((unsigned)tag & 15));
}

/** The first place for @a handle in a table of @a size, a power of two. */
static inline size_t ucsd_mpi_home(uint64_t handle, size_t size)
{
    return (size_t)(handle * UINT64_C(0x9e3779b97f4a7c15) >> 40) & (size - 1);
}

#endif
