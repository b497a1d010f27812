/* What the job has told `run`, kept for the investigator to read at its own pace. */
#ifndef UCSD_JOB_JOURNAL_H
#define UCSD_JOB_JOURNAL_H

#include "launch/launcher.h"
#include "protocol/marks.h"

typedef enum {
    UCSD_EVENT_LAUNCH, /* a launcher has been started; the only event of a healthy job */
    UCSD_EVENT_REPORT,
    UCSD_EVENT_STUCK,
    UCSD_EVENT_ALARM,  /* a launcher's message: some rank has ended badly */
    UCSD_EVENT_ENDING, /* which, and how: such a message too, or the rank's own word */
    UCSD_EVENT_EXIT    /* of the command; always the last */
} ucsd_event_type_t;

typedef struct {
    ucsd_event_type_t type;
    double time;              /* by this node's clock, so that events can be compared */
    ucsd_identity_t identity; /* of the process that it is about */

    /* What a rank has said. A report that was cut short has only the type of its first mark. */
    ucsd_mark_facts_t said;

    /* The kind that was started, or whose wording a message has; or NULL. */
    const ucsd_launcher_t *launcher;
    bool is_unheard; /* of a launch: its ranks' stderr does not reach us */

    ucsd_ending_t ending; /* its host is in the identity */

    /* Of the exit. */
    int status; /* as from waitpid() */
    bool was_interrupted;

    size_t pieces_size;
    const char *pieces; /* of a report's record, as job/pieces.h has them */
} ucsd_event_t;

/** A file in memory, which never makes the writer wait. All zeros is not open yet. */
typedef struct {
    int fd;
    bool is_open;
    bool has_trouble; /* it has more than launches and the exit */
    uint64_t size;
} ucsd_journal_t;

/** Before a fork, so that the child sees what is added later. */
void ucsd_journal_open(ucsd_journal_t *journal);

void ucsd_journal_add(ucsd_journal_t *journal, const ucsd_event_t *event);

/** The event at @a *offset_p, which moves past it; NULL if there is none yet. */
ucsd_event_t *ucsd_journal_next(const ucsd_journal_t *journal, uint64_t *offset_p,
                                ucsd_arena_t *arena);

#endif
