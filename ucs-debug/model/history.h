/*
 * A rank's latest collectives on one communicator. They travel and are merged as one text, which is
 * the same for ranks that did the same, and are parsed only where ranks differ.
 */
#ifndef UCSD_MODEL_HISTORY_H
#define UCSD_MODEL_HISTORY_H

#include "model/record.h"

typedef struct {
    const char *call;
    long count;          /* of elements, where all ranks must pass as many bytes; else -1 */
    int root;            /* as the program gave it, or -1 */
    int type_size;       /* 0 if it is not known */
    const char *type;    /* "MPI_INT", or NULL */
    const char *op;      /* "MPI_SUM", or NULL */
    ucsd_trace_t caller; /* a few frames, which have modules and offsets but no names */
} ucsd_past_call_t;

const char *ucsd_history_format(const ucsd_past_call_t *calls, size_t count, ucsd_arena_t *arena);

/** A list of ucsd_past_call_t, oldest first; empty if @a text is NULL or malformed. */
ucsd_list_t ucsd_history_parse(const char *text, ucsd_arena_t *arena);

#endif
