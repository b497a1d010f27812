/*
 * How a rank speaks to `run`: by marks on the lines that it writes to stderr.
 *
 * Under `run`, a line may end with " {ucs-debug:TOKEN:K}" or " {ucs-debug:TOKEN:KVERSION FACTS}",
 * which `run` takes out again. That vouches for the line's prefix, by which a report's lines are
 * known.
 */
#ifndef UCSD_PROTOCOL_MARKS_H
#define UCSD_PROTOCOL_MARKS_H

#include "base/sys.h"
#include "base/text.h"

#define UCSD_MARK_START " {ucs-debug:"

typedef enum {
    /* On the first line of a report. These have no facts, and are the same in every release. */
    UCSD_MARK_FATAL = 'F',
    UCSD_MARK_EFFECT = 'N', /* an error that another rank's failure may have caused */
    UCSD_MARK_OTHER = 'O',

    /* The rest are on lines that are for `run` alone. This one too is the same in every release. */
    UCSD_MARK_LEAVING = 'L', /* the rank exits without MPI_Finalize, which hydra calls a SIGKILL */

    UCSD_MARK_PIECE = 'P', /* of a report's record */
    UCSD_MARK_END = 'R',   /* of a report */
    UCSD_MARK_STUCK = 'W', /* a watchdog has waited in vain for `run` to look at it */

    UCSD_MARK_FOREIGN = '?' /* never written: what is read for a mark of another release */
} ucsd_mark_t;

/** What a process is to its job. */
typedef enum {
    UCSD_ROLE_UNKNOWN = 0, /* its reporter has failed */
    UCSD_ROLE_RANK = 'r',
    UCSD_ROLE_CHILD = 'c',   /* of a rank */
    UCSD_ROLE_HELPER = 'h',  /* a wrapper ran it, and it does not run MPI */
    UCSD_ROLE_ALONE = 'a',   /* no launcher stands between it and `run` */
    UCSD_ROLE_STRANGER = 's' /* a launcher does that we do not know */
} ucsd_role_t;

/** All that a mark can say. What its type does not have is 0. */
typedef struct {
    ucsd_mark_t type;

    /* Of LEAVING, END and STUCK. */
    pid_t launcher; /* 0 for none */
    int job_size;

    /* Of END. */
    int verdict_kind;
    ucsd_role_t role;
    ucsd_time_t hold; /* how long the rank will wait to be read */
    uint64_t signature;
    double worker_start; /* of a worker of torchrun; it travels as an age, since clocks differ */
    char cause[32];

    /* Of STUCK. */
    ucsd_time_t hang_timeout;
    bool aborts;

    /* Of PIECE: text without a '}'. It is not copied. */
    const char *piece;
    size_t piece_length;
} ucsd_mark_facts_t;

/** Append a mark to a line. Safe in a signal handler. */
void ucsd_mark_format(ucsd_text_t *line, const char *token, const ucsd_mark_facts_t *facts);

/** The same for a line on stderr. It gets none if the mark would stay in a user's log. */
void ucsd_mark_write(ucsd_text_t *line, const char *token, const ucsd_mark_facts_t *facts);

/** Where the first mark with @a token starts in @a text, or NULL. */
const char *ucsd_mark_find(const char *text, size_t size, const char *token);

/** Read what ucsd_mark_find() found. Returns its length; or 0, and only the type, if it is torn. */
size_t ucsd_mark_read(const char *mark, size_t size, ucsd_mark_facts_t *facts);

#endif
