/* A job that was ended from outside. */
#include "analyze/verdict.h"

bool ucsd_judge_outside(ucsd_job_t *job)
{
    (void)job;
    return false;
}

void ucsd_describe_outside_end(ucsd_job_t *job)
{
    (void)job;
}
