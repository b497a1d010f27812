/*
 * What the investigator does for torchrun, whether that is the launcher or runs under it. It may
 * start its workers again after a failure, and each such attempt is tracked as a launch of its own.
 */
#ifndef UCSD_JOB_WORKERS_H
#define UCSD_JOB_WORKERS_H

#include "job/inquiry.h"

/** The attempt of @a latest's launcher that a report is of, which may be new. */
ucsd_tracked_t *ucsd_workers_take_report(ucsd_inquiry_t *inquiry, ucsd_tracked_t *latest,
                                         const ucsd_event_t *report);

/** Whether torchrun has cut @a report short because another worker was killed, which is the cause.
 */
bool ucsd_workers_was_being_ended(const ucsd_tracked_t *tracked, const ucsd_event_t *report);

/** Put a launcher's message in terms of workers. Returns whether that leaves nothing to be done. */
bool ucsd_workers_take_message(ucsd_inquiry_t *inquiry, ucsd_tracked_t *tracked,
                               ucsd_event_t *message);

/** When that is due, look for a new attempt, and for a verdict from another node. */
void ucsd_workers_watch(ucsd_inquiry_t *inquiry, ucsd_tracked_t *tracked);

/** Before a verdict is published: whether another node's has been shown in its place. */
bool ucsd_workers_defer_to_peer(ucsd_inquiry_t *inquiry, ucsd_job_t *job);

/** After it: pass it on to the other nodes, whose own workers will only fail as a result. */
void ucsd_workers_tell_peers(ucsd_inquiry_t *inquiry, ucsd_job_t *job, const char *page);

#endif
