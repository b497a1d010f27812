/* Asking every node of a job one question, through second jobs of its own launcher. */
#ifndef UCSD_JOB_GATHER_H
#define UCSD_JOB_GATHER_H

#include "launch/launcher.h"

typedef struct {
    ucsd_launch_t *launch;
    const char *const *question; /* a collector's arguments; ends with NULL */
    const ucsd_list_t *hosts;    /* those to ask, by their own names; NULL for all */
    ucsd_time_t budget;
    int news_fd;         /* it is given up when this can be read; 0 for none */
    bool shows_progress; /* if it is slow, and stderr is a terminal */

    /** Once for each node. Returns whether that is enough, so that no more need answer. */
    bool (*on_answer)(const char *answer, size_t size, void *arg);
    void *arg;

    /* Results. */
    ucsd_list_t silent;     /* the hosts that did not answer, as the launcher names them */
    ucsd_list_t unfinished; /* those whose collector started, but gave no whole answer */
    const char *remark;     /* the launcher's complaint, or NULL */
    bool is_complete;       /* every node has answered, or enough have */
    ucsd_list_t children;
} ucsd_gathering_t;

/** Set by a signal handler to end a gathering early. */
extern volatile sig_atomic_t ucsd_is_interrupted;

/** Have SIGINT, SIGTERM and SIGHUP set that. */
void ucsd_catch_interruptions(void);

/** Ends a gathering because its job is over. Unlike the others, it was not sent to the job. */
#define UCSD_DISMISSAL SIGRTMAX

void ucsd_catch_dismissal(void);

/** Hosts that are in `silent` already are not asked. Finish the gathering afterwards. */
void ucsd_gather(ucsd_gathering_t *gathering);

/** End the second jobs, which may take seconds; so do first what a user is waiting for. */
void ucsd_gather_finish(ucsd_gathering_t *gathering);

#endif
