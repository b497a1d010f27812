/* What the job has told `run`, kept for the investigator to read at its own pace. */
#ifndef UCSD_JOB_JOURNAL_H
#define UCSD_JOB_JOURNAL_H

#include "launch/launcher.h"
#include "protocol/marks.h"

typedef enum {
    UCSD_EVENT_LAUNCH,     /* a launcher has been started */
    UCSD_EVENT_LAUNCH_END, /* one that a script started has ended; a healthy job has no more */
    UCSD_EVENT_REPORT,
    UCSD_EVENT_STUCK,
    UCSD_EVENT_UNLOADED, /* some process could not load the library */
    UCSD_EVENT_ALARM,    /* a launcher's message: some rank has ended badly */
    UCSD_EVENT_ENDING,   /* which, and how: such a message too, or the rank's own word */
    UCSD_EVENT_EXIT      /* of the command; always the last */
} ucsd_event_type_t;

typedef struct {
    ucsd_event_type_t type;
    double time;              /* by this node's clock, so that events can be compared */
    ucsd_identity_t identity; /* of the process that it is about */

    /* What a rank has said. A report that was cut short has only the type of its first mark. */
    ucsd_mark_facts_t said;
    bool is_spooled; /* it came through the spool, and not through stderr */

    /* The kind that was started, or whose wording a message has; or NULL. */
    const ucsd_launcher_t *launcher;
    bool is_nested;   /* of a launch: it has a supervisor of its own, which will tell of its end */
    bool has_own_log; /* of a launch: a script has sent its stderr elsewhere than to `run` */

    ucsd_ending_t ending; /* its host is in the identity */

    /* Of the exit, and of a launch's end. */
    int status; /* as from waitpid() */
    bool was_interrupted;

    size_t pieces_size;
    const char *pieces; /* of a report's record, as job/pieces.h has them; or a launch's words */
    bool is_raw;        /* the reporter failed, so those are the headline and raw frames instead */
} ucsd_event_t;

/**
 * A file in memory, which never makes a writer wait. It belongs to `run`, and the supervisor of
 * each launcher that a script starts appends to it too.
 */
typedef struct {
    int fd;           /* -1 for none; then events are dropped */
    pid_t owner;      /* the `run` that gets a SIGCHLD after each event; 0 in that `run` */
    bool has_trouble; /* it has more than the starts and ends of launchers and the command */
    int nested_count; /* of the launches that have not told of their end yet */
    uint64_t size;
} ucsd_journal_t;

typedef struct {
    pid_t owner;
    int fd;
    const char *token;
} ucsd_journal_address_t;

void ucsd_journal_open(ucsd_journal_t *journal, const char *token);

/** Open another process's journal, to add to it. False if that `run` is gone, or not here. */
bool ucsd_journal_join(ucsd_journal_t *journal, const ucsd_journal_address_t *address);

void ucsd_journal_add(ucsd_journal_t *journal, const ucsd_event_t *event);

/** Add the start of a launcher, with the time and its command line. */
void ucsd_journal_add_launch(ucsd_journal_t *journal, ucsd_event_t event, char *const *argv);
ucsd_list_t ucsd_launch_event_words(const ucsd_event_t *event, ucsd_arena_t *arena);

/** Bring the members up to date with what others have added. */
void ucsd_journal_catch_up(ucsd_journal_t *journal);

/** The event at @a *offset_p, which moves past it; NULL if there is none yet. */
ucsd_event_t *ucsd_journal_next(const ucsd_journal_t *journal, uint64_t *offset_p,
                                ucsd_arena_t *arena);

#endif
