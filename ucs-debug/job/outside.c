/* A job that is ended from outside: by its time limit, by a signal, or for lack of memory. */
#include "job/inquiry.h"

void ucsd_outside_watch(ucsd_inquiry_t *inquiry, ucsd_tracked_t *tracked)
{
    (void)inquiry, (void)tracked;
}

bool ucsd_outside_explain(ucsd_inquiry_t *inquiry, ucsd_tracked_t *tracked, ucsd_job_t *job)
{
    (void)inquiry, (void)tracked, (void)job;
    return false;
}
