/* Who is in the way of a lock on a window. */
#ifndef UCSD_ANALYZE_LOCKS_H
#define UCSD_ANALYZE_LOCKS_H

#include "model/job.h"

/** Up to @a capacity ranks other than @a rank whose locks conflict with @a lock; returns how many.
 */
size_t ucsd_find_lock_holders(const ucsd_job_t *job, int rank, const ucsd_operation_t *lock,
                              int *holders, size_t capacity);

#endif
