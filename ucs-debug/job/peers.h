/*
 * A second job without a launcher, for a torchrun that has a `run` of its own above it on each
 * node. These peers share a spool. One of them leaves a question there, in a directory of its own,
 * and each of the others adds a file with its collector's answer. A verdict travels the same way.
 * Whoever has asked removes it all again.
 */
#ifndef UCSD_JOB_PEERS_H
#define UCSD_JOB_PEERS_H

#include "launch/torchrun.h"

/**
 * Start a process that answers for this node until the caller ends.
 *
 * @return A socket that does not block, with one message for each ucsd_peers_tell(); or -1.
 */
int ucsd_peers_serve(const ucsd_launch_t *launch);

/**
 * Have each peer run a collector, and copy what they print to stderr.
 *
 * @param [in] arguments  The collector's, from its budget on; they end with NULL.
 * @return Whether all have answered.
 */
bool ucsd_peers_ask(const ucsd_peers_t *peers, const char *const *arguments);

/** Returns when all have the @a message, or no more seem to be listening. */
void ucsd_peers_tell(const ucsd_peers_t *peers, const char *message);

#endif
