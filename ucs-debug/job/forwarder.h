/*
 * Passing signals on to the command, so that it gets each of them once.
 *
 * The command stays in our process group, so that the terminal and job control treat it as they
 * would without us. A signal to that group, or to every process of the job, then reaches it
 * directly, and only one to our pid alone has to be passed on. Nothing in a signal says which kind
 * it is. So a third process, the witness, does nothing but tell us of the signals that it gets.
 */
#ifndef UCSD_JOB_FORWARDER_H
#define UCSD_JOB_FORWARDER_H

#include "base/sys.h"

#include <sys/signalfd.h>

#define UCSD_SIGNAL_QUEUE_SIZE 256

typedef struct {
    int signo;
    pid_t sender; /* 0 for the kernel */
    bool has_value;
    void *value; /* of sigqueue() */
    ucsd_time_t expiry;
} ucsd_noted_signal_t;

typedef struct {
    ucsd_noted_signal_t items[UCSD_SIGNAL_QUEUE_SIZE]; /* the oldest first */
    size_t count;
} ucsd_signal_queue_t;

typedef struct {
    pid_t command;
    pid_t witness;                 /* 0 if there is none */
    int witness_fd;                /* readable when it has had a signal; or -1 */
    ucsd_signal_queue_t held;      /* ours, until the witness has had time to speak */
    ucsd_signal_queue_t witnessed; /* its, until we get the same */
    int stop_signal;               /* the one of job control that we were sent last, or 0 */
} ucsd_forwarder_t;

/** Start the witness. All signals must be blocked. @a argv is the end of our own arguments. */
void ucsd_forwarder_start(ucsd_forwarder_t *forwarder, pid_t command, char *const *argv);

/** The command has ended. The other calls do nothing after this one. */
void ucsd_forwarder_stop(ucsd_forwarder_t *forwarder);

/** Note a signal that we have got. */
void ucsd_forwarder_take(ucsd_forwarder_t *forwarder, const struct signalfd_siginfo *info);

/** Pass on the signals that were ours alone. Returns when to call it again, at the latest. */
ucsd_time_t ucsd_forwarder_pump(ucsd_forwarder_t *forwarder, bool has_witness_spoken);

/** If job control has stopped the command, stop too, so that the shell notices. */
void ucsd_forwarder_follow_stop(ucsd_forwarder_t *forwarder);

#endif
