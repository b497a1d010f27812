/* The sizes of what is sent to one rank, and of its room for that. */
#ifndef UCSD_MODEL_PAYLOADS_H
#define UCSD_MODEL_PAYLOADS_H

#include "util/list.h"

#include <stdio.h>

/** Whose payloads are wanted. */
typedef struct {
    int receiver;    /* a world rank */
    uint64_t comm;   /* with a number, the id of the collective's communicator */
    uint64_t number; /* of the collective; or 0 for the messages that are not yet received */
} ucsd_payload_query_t;

/** One side of a message, or of one pair's share of a collective. */
typedef struct {
    bool is_room; /* it is the receiver's side */
    uint64_t comm;
    int sender; /* a world rank. This and the tag of a room may be UCSD_WILDCARD */
    int tag;

    /* Messages before it on its channel: that were sent, or for a room, that were received. */
    uint32_t earlier;
    int64_t count;
    int type_size;    /* 0 if it is not known */
    const char *type; /* NULL unless it is predefined */
} ucsd_payload_t;

/** It writes something even for none, as a collector must. */
void ucsd_payloads_write(const ucsd_list_t *payloads, FILE *stream);

/** Add to @a payloads. */
void ucsd_payloads_parse(const char *text, ucsd_list_t *payloads, ucsd_arena_t *arena);

#endif
