#include "capture/probes/mpi_activity.h"

#include "model/history.h"
#include "model/trace.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A thread that was just resumed runs for a moment, before it is back in its system call. */
#define SETTLING_STEP 2000 /* microseconds */
#define PATIENT_TRIES 50
#define QUICK_TRIES   5

#define THREADS_NAMED_MAX 4

enum {
    RUNNING = -2,
    UNREADABLE = -3
};

/* The number of the system call that a thread is in, or one of the above. */
static long read_call(pid_t tid, int tries, long *first_argument_p)
{
    char path[64];

    snprintf(path, sizeof(path), "/proc/%d/syscall", tid);
    for (int i = 0; i < tries; i++) {
        if (i > 0) {
            usleep(SETTLING_STEP);
        }

        FILE *file = fopen(path, "re");
        char text[64];
        bool is_read = file != NULL && fgets(text, sizeof(text), file) != NULL;

        if (file != NULL) {
            fclose(file);
        }
        if (!is_read) {
            return UNREADABLE;
        }
        if (text[0] != 'r') { /* "running" */
            char *rest;
            long number = strtol(text, &rest, 10);

            *first_argument_p = strtol(rest, NULL, 16);
            return number;
        }
    }
    return RUNNING;
}

static bool is_in(const ucsd_thread_record_t *thread, unsigned classes)
{
    return thread->trace.count > 0 && ucsd_module_is(thread->trace.frames->module, classes);
}

bool ucsd_waits_for_a_thread(const ucsd_thread_record_t *thread)
{
    long argument;

    if (thread->trace.count == 0 || is_in(thread, UCSD_LIBRARY_OPENMP)) {
        return true;
    }

    long number = is_in(thread, UCSD_LIBRARY_LIBC)
                      ? read_call(thread->tid, PATIENT_TRIES, &argument)
                      : RUNNING;
    return number == UNREADABLE || number == SYS_futex;
}

/* Only the link is read, since a look at the file itself could hang as the rank does. */
static const char *describe_file(ucsd_record_t *record, pid_t tid, long fd)
{
    char target[256] = "";
    char printable[sizeof(target)];
    ucsd_text_t text = ucsd_text_init(printable, sizeof(printable));

    if (readlink(ucsd_record_text(record, "/proc/%d/fd/%ld", tid, fd), target, sizeof(target) - 1) <
        0) {
        return ucsd_record_text(record, "descriptor %ld", fd);
    }
    ucsd_text_add_printable(&text, target);
    return ucsd_starts_with(target, "pipe:")     ? "a pipe"
           : ucsd_starts_with(target, "socket:") ? "a socket"
                                                 : ucsd_keep(&record->arena, printable);
}

/* A collector names no frames, so the other threads' places travel as a history's callers do. */
static const char *describe_lock(ucsd_record_t *record)
{
    ucsd_past_call_t places[THREADS_NAMED_MAX];
    size_t count = 0;

    for (size_t i = 1; i < record->threads.count && count < THREADS_NAMED_MAX; i++) {
        const ucsd_trace_t *trace = &ucsd_record_thread(record, i)->trace;
        size_t depth = 0;

        while (depth < trace->count && !ucsd_module_is_users(trace->frames[depth].module)) {
            depth++;
        }
        if (depth < trace->count) {
            places[count++] = (ucsd_past_call_t){
                .call = "thread", .caller = {.frames = &trace->frames[depth], .count = 1}};
        }
    }
    return ucsd_record_text(record, "waits for a lock or for another thread\n%s",
                            count > 0 ? ucsd_history_format(places, count, &record->arena) : "");
}

const char *ucsd_describe_activity(ucsd_record_t *record)
{
    static const struct {
        long number;
        const char *name;
    } on_files[] = {{SYS_read, "read"},           {SYS_write, "write"}, {SYS_pread64, "pread"},
                    {SYS_pwrite64, "pwrite"},     {SYS_readv, "readv"}, {SYS_writev, "writev"},
                    {SYS_fsync, "fsync"},         {SYS_close, "close"}, {SYS_flock, "flock"},
                    {SYS_fdatasync, "fdatasync"}, {SYS_fcntl, "fcntl"}, {SYS_ioctl, "ioctl"},
                    {SYS_recvfrom, "recv"},       {SYS_sendto, "send"}, {SYS_accept, "accept"},
                    {SYS_connect, "connect"}};
    const ucsd_thread_record_t *thread = ucsd_record_thread(record, 0);
    long fd = -1;
    long number = read_call(thread->tid, is_in(thread, UCSD_LIBRARY_LIBC) ? QUICK_TRIES : 1, &fd);

    if (number == SYS_futex || is_in(thread, UCSD_LIBRARY_OPENMP)) {
        return describe_lock(record);
    }
    for (size_t i = 0; i < UCSD_COUNT(on_files); i++) {
        if (on_files[i].number == number) {
            return ucsd_record_text(record, "is blocked in %s() on %s", on_files[i].name,
                                    describe_file(record, thread->tid, fd));
        }
    }
    switch (number) {
    case RUNNING:
        return is_in(thread, UCSD_LIBRARY_LIBC) ? NULL : "is computing, and not blocked";
    case SYS_openat:
        return "is blocked in opening a file";
    case SYS_nanosleep:
    case SYS_clock_nanosleep:
        return "is sleeping";
    case SYS_wait4:
    case SYS_waitid:
        return "waits for a child process";
    default:
        return NULL;
    }
}
