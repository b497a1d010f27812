/* What a process that gives up has said, and what else it knew. */
#include "capture/probes/probes.h"

void ucsd_probe_last_words(const ucsd_capture_t *capture)
{
    (void)capture;
}
