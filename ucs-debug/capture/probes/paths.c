/* The executable, the working directory and the threads' names, and when they were read. */
#include "capture/probes/probes.h"
#include "capture/proc.h"

void ucsd_probe_paths(const ucsd_capture_t *capture)
{
    ucsd_record_t *record = capture->record;

    /* Not by the pid: once the main thread has ended, its folder has no links. */
    pid_t live = ucsd_record_thread(record, 0)->tid;

    record->time = ucsd_wall_time();
    record->executable = ucsd_proc_link(&record->arena, live, "exe");
    record->directory = ucsd_proc_link(&record->arena, live, "cwd");
    for (size_t i = 0; i < record->threads.count; i++) {
        ucsd_thread_record_t *thread = ucsd_record_thread(record, i);

        thread->name = ucsd_proc_thread_name(&record->arena, thread->tid);
    }
}
