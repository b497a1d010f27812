/* Probes add to a record what its stacks do not say. Each is a file here, and a row in probes.c. */
#ifndef UCSD_CAPTURE_PROBES_PROBES_H
#define UCSD_CAPTURE_PROBES_PROBES_H

#include "model/resolver.h"

/** A capture under way. */
typedef struct {
    ucsd_record_t *record;
    ucsd_space_t *space; /* NULL if memory cannot be read; its mappings are the record's */
    pid_t pid;           /* 0 for a core */
    bool wants_modules;  /* all that are loaded, which serves only to compare ranks */
    bool wants_binding;  /* even if the process may run on every CPU */
    ucsd_resolver_t *resolver;
    struct ucsd_python_reading *python;

    /* From UCSD_PROBE_NAMED on. */
    bool has_moved_on; /* the first thread runs again, so its memory no longer fits its stack */
    bool has_others_running; /* the same for its other threads */

    /* For capture.c. */
    ucsd_remote_t *remote;
    ucsd_vector_t walks; /* one for each thread that was added; NULL where it has none */
} ucsd_capture_t;

/** When a probe runs. The space can be read in every phase. */
typedef enum {
    UCSD_PROBE_HELD,    /* the stacks are walked, and the process waits: only for what changes */
    UCSD_PROBE_RESUMED, /* the process runs again */
    UCSD_PROBE_NAMED,   /* the threads have their frames */
    UCSD_PROBE_LAST     /* for what may stall: a crash's stack is printed before this */
} ucsd_probe_phase_t;

void ucsd_run_probes(const ucsd_capture_t *capture, ucsd_probe_phase_t phase);

typedef void ucsd_probe_t(const ucsd_capture_t *capture);

ucsd_probe_t ucsd_probe_modules, ucsd_probe_paths, ucsd_probe_topology, ucsd_probe_values,
    ucsd_probe_last_words, ucsd_probe_printed_error;

#endif
