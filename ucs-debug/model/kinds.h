/* The kinds of verdict. To add one, add a row here and its name to docs/record.schema.json. */
#ifndef UCSD_MODEL_KINDS_H
#define UCSD_MODEL_KINDS_H

#include <stdbool.h>

typedef struct {
    const char *name;   /* as in verdict.kind */
    const char *verb;   /* "rank 4 crashed" */
    const char *plural; /* the verb for several ranks, if that differs */
    const char *label;  /* beside the last frame of a process that failed so; else NULL */
    int gravity;        /* of several saved verdicts, the gravest counts */
    bool is_final;      /* the job cannot go on, so nothing that happens later is news */
} ucsd_verdict_kind_info_t;

#define UCSD_VERDICT_KINDS(KIND)                                                                   \
    KIND(NONE, .name = "none", .verb = "is", .plural = "are")                                      \
    KIND(CRASH, .name = "crash", .verb = "crashed", .label = "fatal error", .gravity = 60,         \
         .is_final = true)                                                                         \
    KIND(NETWORK, .name = "network", .verb = "met a network error", .label = "network error",      \
         .gravity = 40)                                                                            \
    KIND(MPI_ERROR, .name = "mpi-error", .verb = "failed", .label = "MPI error", .gravity = 30,    \
         .is_final = true)                                                                         \
    KIND(HANG, .name = "hang", .verb = "hangs", .plural = "hang", .gravity = 10)                   \
    KIND(DEADLOCK, .name = "deadlock", .verb = "is deadlocked", .plural = "are deadlocked",        \
         .gravity = 20)                                                                            \
    KIND(KILLED, .name = "killed", .verb = "was killed", .plural = "were killed", .gravity = 50,   \
         .is_final = true)                                                                         \
    KIND(EXIT, .name = "exit", .verb = "exited", .label = "exit", .gravity = 45, .is_final = true) \
    KIND(TIME_LIMIT, .name = "time-limit", .verb = "reached the time limit", .gravity = 6,         \
         .is_final = true)                                                                         \
    KIND(INTERRUPTED, .name = "interrupted", .verb = "was interrupted",                            \
         .plural = "were interrupted", .gravity = 5, .is_final = true)

#define UCSD_KIND_ENUMERATOR(id, ...) UCSD_VERDICT_##id,
typedef enum {
    UCSD_VERDICT_KINDS(UCSD_KIND_ENUMERATOR) UCSD_VERDICT_KIND_COUNT
} ucsd_verdict_kind_t;

extern const ucsd_verdict_kind_info_t ucsd_verdict_kinds[UCSD_VERDICT_KIND_COUNT];

/** UCSD_VERDICT_NONE for NULL, and for a name that a later release has added. */
ucsd_verdict_kind_t ucsd_verdict_kind_named(const char *name);

#endif
