/* How a rank speaks to `run`: by marks on the lines that it writes to stderr. */
#ifndef UCSD_PROTOCOL_MARKS_H
#define UCSD_PROTOCOL_MARKS_H

/**
 * Under `run`, a line may end with " {ucs-debug:TOKEN:K}" or " {ucs-debug:TOKEN:K FACTS}", which
 * `run` takes out again. That vouches for the line's prefix, by which a report's lines are known.
 */
#define UCSD_MARK_START " {ucs-debug:"

typedef enum {
    /* On the first line of a report. */
    UCSD_MARK_FATAL = 'F',
    UCSD_MARK_EFFECT = 'N', /* an error that another rank's failure may have caused */
    UCSD_MARK_OTHER = 'O',

    /* On a line that is for `run` alone. Their facts start with the launcher and the job's size. */
    UCSD_MARK_END = 'E',     /* of a report; then its kind, role, hold, signature, cause */
    UCSD_MARK_LEAVING = 'L', /* the rank exits without MPI_Finalize, which hydra calls a SIGKILL */
    UCSD_MARK_STUCK = 'S'    /* then UCS_HANG_TIMEOUT and UCS_ON_HANG */
} ucsd_mark_t;

/** What a process is to its job. */
typedef enum {
    UCSD_ROLE_RANK = 'r',
    UCSD_ROLE_CHILD = 'c',   /* of a rank */
    UCSD_ROLE_HELPER = 'h',  /* a wrapper ran it, and it does not run MPI */
    UCSD_ROLE_ALONE = 'a',   /* no launcher stands between it and `run` */
    UCSD_ROLE_STRANGER = 's' /* a launcher does that we do not know */
} ucsd_role_t;

#endif
