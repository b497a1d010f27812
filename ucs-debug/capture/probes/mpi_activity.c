#include "capture/probes/mpi_activity.h"

#include "capture/probes/blocked_words.h"
#include "capture/probes/lock_holder.h"
#include "model/activity.h"
#include "model/trace.h"
#include "util/child.h"

/* A thread that was just resumed runs for a moment, before it is back in its system call. */
#define SETTLING_STEP     2
#define SETTLING_PATIENCE 100
#define SETTLING_CPU_TIME 1000000 /* nanoseconds, which are more than that moment takes */

#define THREADS_READ_MAX 64
#define SETS_NAMED_MAX   4
#define FRAMES_INSIDE    3 /* of the run-time, whose names tell which kind of lock it is */
#define FRAMES_OUTSIDE   8 /* of which C++ may spend several in headers */

#define AT_BARRIER "waiting for other threads at an OpenMP barrier"

static bool is_in(const ucsd_thread_record_t *thread, unsigned classes)
{
    return thread->trace.count > 0 && ucsd_module_is(thread->trace.frames->module, classes);
}

/* A thread that has used no CPU time by the end is neither known to be blocked, nor to compute. */
static ucsd_blocked_call_t read_settled(const ucsd_thread_record_t *thread, ucsd_time_t deadline)
{
    ucsd_blocked_call_t blocked = ucsd_blocked_call_read(thread->tid);

    if (blocked.kind != UCSD_BLOCKED_NOT ||
        !is_in(thread, UCSD_LIBRARY_LIBC | UCSD_LIBRARY_OPENMP)) {
        return blocked;
    }

    uint64_t enough = ucsd_thread_cpu_time(thread->tid) + SETTLING_CPU_TIME;
    while (ucsd_now() < deadline) {
        ucsd_pause(SETTLING_STEP);

        bool has_run = ucsd_thread_cpu_time(thread->tid) >= enough;
        blocked = ucsd_blocked_call_read(thread->tid);
        if (blocked.kind != UCSD_BLOCKED_NOT || has_run) {
            return blocked;
        }
    }
    return (ucsd_blocked_call_t){.kind = UCSD_BLOCKED_OTHERWISE};
}

/* An OpenMP run-time may spin, and may call libc to yield or to sleep. */
static bool is_in_openmp(const ucsd_thread_record_t *thread)
{
    for (size_t i = 0; i < thread->trace.count; i++) {
        if (!ucsd_module_is(thread->trace.frames[i].module, UCSD_LIBRARY_LIBC)) {
            return ucsd_module_is(thread->trace.frames[i].module, UCSD_LIBRARY_OPENMP);
        }
    }
    return false;
}

bool ucsd_waits_for_a_thread(const ucsd_thread_record_t *thread)
{
    if (thread->trace.count == 0 || is_in_openmp(thread)) {
        return true;
    }

    ucsd_blocked_kind_t kind = is_in(thread, UCSD_LIBRARY_LIBC)
                                   ? read_settled(thread, ucsd_deadline(SETTLING_PATIENCE)).kind
                                   : UCSD_BLOCKED_NOT;
    return kind == UCSD_BLOCKED_UNKNOWN || kind == UCSD_BLOCKED_ON_FUTEX;
}

typedef struct {
    const ucsd_thread_record_t *thread;
    const char *words;
    bool awaits_threads;
    pid_t awaited; /* the thread that holds its mutex, or 0 */
} doing_t;

static const char *describe_mutex(ucsd_record_t *record, pid_t tid, ucsd_mutex_holder_t holder)
{
    if (holder.has_ended) {
        return UCSD_WAITING_FOR_MUTEX " whose holder has ended without unlocking it";
    }
    if (holder.thread == tid) {
        return UCSD_WAITING_FOR_MUTEX " that the same thread already holds";
    }
    if (holder.thread == 0 && holder.stranger == 0) {
        return UCSD_WAITING_FOR_MUTEX;
    }
    return ucsd_record_text(record, UCSD_WAITING_FOR_MUTEX " that %s holds",
                            holder.stranger != 0
                                ? ucsd_describe_process(holder.stranger, tid, &record->arena)
                            : holder.thread == record->identity.pid
                                ? "the main thread"
                                : ucsd_record_text(record, "thread %d", holder.thread));
}

/* libgomp's locks record no holder. They sleep on the value -1, and its barriers on a count. */
static const char *describe_openmp(const ucsd_thread_record_t *thread,
                                   const ucsd_blocked_call_t *blocked)
{
    if (blocked->kind != UCSD_BLOCKED_ON_FUTEX || !is_in(thread, UCSD_LIBRARY_OPENMP) ||
        !ucsd_starts_with(ucsd_basename(thread->trace.frames->module->path), "libgomp")) {
        return UCSD_WAITING_FOR_THREAD;
    }

    int value = (int)blocked->call.args[2];
    return value == -1  ? UCSD_WAITING_FOR_OPENMP_LOCK " or critical section"
           : value >= 0 ? AT_BARRIER
                        : UCSD_WAITING_FOR_THREAD;
}

static const ucsd_wait_t *find_mpi_wait(const ucsd_record_t *record, pid_t tid)
{
    UCSD_FOR_EACH (const ucsd_mpi_thread_view_t, thread, &record->mpi->threads) {
        if (thread->tid == tid && thread->wait != NULL && !thread->wait->is_polling) {
            return thread->wait;
        }
    }
    return NULL;
}

static doing_t examine(ucsd_record_t *record, const ucsd_thread_record_t *thread,
                       ucsd_time_t deadline)
{
    ucsd_blocked_call_t blocked = read_settled(thread, deadline);
    doing_t doing = {.thread = thread,
                     .awaits_threads =
                         blocked.kind == UCSD_BLOCKED_ON_FUTEX || is_in_openmp(thread)};
    ucsd_mutex_holder_t holder = blocked.kind == UCSD_BLOCKED_ON_FUTEX
                                     ? ucsd_find_mutex_holder(thread->tid, &blocked.call)
                                     : (ucsd_mutex_holder_t){0};

    if (is_in_openmp(thread)) {
        doing.words = describe_openmp(thread, &blocked);
    } else if (holder.is_mutex) {
        doing.words = describe_mutex(record, thread->tid, holder);
        doing.awaited = holder.thread != thread->tid ? holder.thread : 0;
    } else if (blocked.kind == UCSD_BLOCKED_NOT) {
        doing.words = UCSD_COMPUTING;
    } else {
        doing.words = ucsd_describe_blocked(thread->tid, &blocked, &record->arena);
    }
    return doing;
}

/* An application that came with the system is known by being on the first thread's stack. */
static bool is_the_programs(const ucsd_record_t *record, const ucsd_module_record_t *module)
{
    const ucsd_trace_t *first = ucsd_record_trace(record);
    bool is_on_first = false;

    for (size_t i = 0; i < first->count; i++) {
        is_on_first |= first->frames[i].module == module;
    }
    return ucsd_module_is_users(module) ||
           (module != NULL && is_on_first && !ucsd_module_is(module, UCSD_LIBRARY_RUNTIME));
}

/* The innermost frame of the program's, with a few on each side of it; or no frames. */
static ucsd_trace_t frames_to_show(const ucsd_record_t *record, const ucsd_trace_t *trace)
{
    size_t at = 0;

    while (at < trace->count && !is_the_programs(record, trace->frames[at].module)) {
        at++;
    }
    if (at == trace->count) {
        return (ucsd_trace_t){0};
    }

    size_t first = at;
    size_t end = at;
    while (first > 0 && at - first < FRAMES_INSIDE && trace->frames[first - 1].module != NULL) {
        first--;
    }
    while (end < trace->count && end - at < FRAMES_OUTSIDE && trace->frames[end].module != NULL) {
        end++;
    }
    return (ucsd_trace_t){.frames = trace->frames + first, .count = end - first};
}

static void add_to_set(ucsd_record_t *record, ucsd_list_t *sets, const doing_t *doing,
                       bool is_holder)
{
    ucsd_trace_t frames = frames_to_show(record, &doing->thread->trace);

    UCSD_FOR_EACH (ucsd_thread_activity_t, set, sets) {
        if (!is_holder && set->holder == 0 && strcmp(set->words, doing->words) == 0 &&
            ucsd_trace_hash(&set->frames) == ucsd_trace_hash(&frames)) {
            set->count++;
            return;
        }
    }
    if (sets->count < SETS_NAMED_MAX) {
        ucsd_thread_activity_t *set = UCSD_NEW(&record->arena, ucsd_thread_activity_t);

        *set =
            (ucsd_thread_activity_t){doing->words, frames, 1, is_holder ? doing->thread->tid : 0};
        ucsd_list_add(sets, &record->arena, set);
    }
}

static bool is_awaited(const doing_t *all, size_t count, pid_t tid)
{
    for (size_t i = 0; i < count; i++) {
        if (all[i].awaited == tid) {
            return true;
        }
    }
    return false;
}

/* The threads in the user's code: those that hold a lock first, and those at a barrier last. */
static ucsd_list_t describe_other_threads(ucsd_record_t *record, const doing_t *first)
{
    doing_t all[THREADS_READ_MAX] = {*first};
    ucsd_time_t deadline = ucsd_deadline(SETTLING_PATIENCE);
    size_t count = 1;
    ucsd_list_t sets = {0};

    for (size_t i = 1; i < record->threads.count && count < THREADS_READ_MAX; i++) {
        const ucsd_thread_record_t *thread = ucsd_record_thread(record, i);
        const ucsd_wait_t *wait = find_mpi_wait(record, thread->tid);

        if (frames_to_show(record, &thread->trace).count > 0) {
            all[count++] =
                wait == NULL
                    ? examine(record, thread, deadline)
                    : (doing_t){.thread = thread,
                                .words = ucsd_record_text(record, "waiting in %s", wait->call)};
        }
    }
    for (int round = 0; round < 3; round++) {
        for (size_t i = 1; i < count; i++) {
            bool is_holder = is_awaited(all, count, all[i].thread->tid);

            if (round == (is_holder ? 0 : strcmp(all[i].words, AT_BARRIER) != 0 ? 1 : 2)) {
                add_to_set(record, &sets, &all[i], is_holder);
            }
        }
    }
    return sets;
}

const char *ucsd_describe_activity(ucsd_record_t *record)
{
    const ucsd_thread_record_t *thread = ucsd_record_thread(record, 0);
    ucsd_time_t deadline = ucsd_deadline(SETTLING_PATIENCE);
    doing_t first = record->wait == NULL
                        ? examine(record, thread, deadline)
                        : (doing_t){.thread = thread, .words = "", .awaits_threads = true};
    ucsd_activity_report_t activity = {.words = first.words};

    if (first.awaits_threads) {
        activity.threads = describe_other_threads(record, &first);
    }
    return activity.words[0] != '\0' || activity.threads.count > 0
               ? ucsd_activity_format(&activity, &record->arena)
               : NULL;
}
