/* What the job has told `run`, kept for the investigator to read at its own pace. */
#ifndef UCSD_JOB_JOURNAL_H
#define UCSD_JOB_JOURNAL_H

#include "launch/launcher.h"
#include "protocol/marks.h"

typedef enum {
    UCSD_EVENT_REPORT,
    UCSD_EVENT_STUCK,
    UCSD_EVENT_ALARM,
    UCSD_EVENT_ENDING,
    UCSD_EVENT_EXIT /* of the command; always the last */
} ucsd_event_type_t;

typedef struct {
    ucsd_event_type_t type;
    double time;              /* by this node's clock, so that events can be compared */
    ucsd_identity_t identity; /* of the process that spoke */
    pid_t launcher;           /* 0 for none */

    /* Of a report. One that was cut short has no role. */
    ucsd_verdict_kind_t kind;
    ucsd_role_t role;
    ucsd_time_t hold;
    uint64_t signature;
    char cause[32];

    /* Of a stuck rank. */
    ucsd_time_t hang_timeout;
    bool aborts;

    ucsd_obituary_t obituary;

    /* Of the exit. */
    int status; /* as from waitpid() */
    bool was_interrupted;
    bool had_unheard_launch;

    size_t text_size;
    const char *text; /* a report's lines, without their prefix */
} ucsd_event_t;

/** A file in memory, which never makes the writer wait. All zeros is not open yet. */
typedef struct {
    int fd;
    bool is_open;
    bool is_urgent; /* it has grown since the investigator was last told */
    uint64_t size;
} ucsd_journal_t;

void ucsd_journal_add(ucsd_journal_t *journal, const ucsd_event_t *event);

/** The event at @a *offset_p, which moves past it; NULL if there is none yet. */
ucsd_event_t *ucsd_journal_next(const ucsd_journal_t *journal, uint64_t *offset_p,
                                ucsd_arena_t *arena);

#endif
