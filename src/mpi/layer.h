/* Between the preloaded library, which knows no MPI, and a layer that was built for one. */
#ifndef UCSD_MPI_LAYER_H
#define UCSD_MPI_LAYER_H

#include "base/text.h"
#include "protocol/mpi_state.h"

typedef struct {
    /** A symbol of the MPI, as the program has bound it; or NULL. */
    void *(*find)(const char *name);

    /** Make the MPI library's own calls of the function @a name go to @a replacement. */
    void (*redirect)(const char *name, void *replacement);

    /** MPI_Init or MPI_Session_init is about to be called. */
    void (*on_start)(const ucsd_mpi_state_t *state);

    /** A call has failed with one of the classes that an MPI gives a transport's errors. */
    void (*on_vague_error)(void);

    /** The job is about to end. @a cause is as in verdict.cause. */
    void (*on_error)(const char *cause, const char *message);

    /** Whether a report may have the arguments of a call. */
    bool (*shows_values)(void);

    /** The address of the process's ucsd_clues_t. */
    uint64_t (*find_clues)(void);
} ucsd_mpi_host_t;

typedef struct {
    uint32_t state_size; /* these two tell a layer of another build */
    uint32_t version;

    /** False if it cannot work; then nothing else may be called. */
    bool (*attach)(const ucsd_mpi_host_t *host);

    /** What to call in place of @a next, the function of this name; perhaps @a next itself. */
    void *(*wrap)(const char *name, void *next);

    /**
     * Write the call that this thread is in, if it has known arguments, and return whether one of
     * them is wrong. Safe in a signal handler.
     */
    bool (*describe_call)(ucsd_text_t *text);
} ucsd_mpi_layer_t;

#define UCSD_MPI_LAYER_SYMBOL "ucsd_mpi_layer"

#endif
