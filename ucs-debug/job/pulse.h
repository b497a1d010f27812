/* The cheapest look at a rank: the MPI layer's counters, read from outside while the rank runs. */
#ifndef UCSD_JOB_PULSE_H
#define UCSD_JOB_PULSE_H

#include "util/list.h"

typedef struct {
    int rank;
    uint64_t completed; /* calls */
    uint64_t polls;
    bool is_inside;  /* a call */
    bool has_polled; /* since it completed one */
} ucsd_pulse_t;

/** A ucsd_pulse_t for each ucsd_process_t in @a ranks that has a layer which can be read. */
ucsd_list_t ucsd_pulses_take(const ucsd_list_t *ranks, ucsd_arena_t *arena);

/** It writes something even for none, as a collector must. */
void ucsd_pulses_write(const ucsd_list_t *pulses, FILE *stream);

/** Add to @a pulses. */
void ucsd_pulses_parse(const char *text, ucsd_list_t *pulses, ucsd_arena_t *arena);

#endif
