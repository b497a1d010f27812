/* Saying what a blocked thread waits for: which file, which process, whose lock. */
#ifndef UCSD_CAPTURE_PROBES_BLOCKED_WORDS_H
#define UCSD_CAPTURE_PROBES_BLOCKED_WORDS_H

#include "capture/probes/blocked_call.h"
#include "util/memory.h"

/**
 * Words that follow "is", as "blocked in read() on /scratch/input"; "" if nothing is known. A futex
 * is only a wait for some thread here, and a thread that runs gets no words.
 */
const char *ucsd_describe_blocked(pid_t tid, const ucsd_blocked_call_t *blocked,
                                  ucsd_arena_t *arena);

/** "rank 3" if @a pid is another rank of the job that @a tid is in; else "pid 4711 (gzip)". */
const char *ucsd_describe_process(pid_t pid, pid_t tid, ucsd_arena_t *arena);

#endif
