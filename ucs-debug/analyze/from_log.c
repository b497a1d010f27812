#include "analyze/from_log.h"

#include "analyze/causes.h"
#include "model/merge.h"
#include "model/trace.h"
#include "symbols/demangle.h"

#include <stdio.h>
#include <stdlib.h>

/* These bound the memory, whatever the log's size. */
#define TRACES_MAX   200000
#define STACKS_MAX   10000
#define FRAMES_MAX   128
#define MESSAGES_MAX 100000

/* A torn frame is compared with the traces of at most this many processes. */
#define SUITORS_MAX 1024

/* Two addresses in one module are closer than this, and two processes seldom load it so close. */
#define MODULE_REACH ((uint64_t)64 << 20)

typedef struct {
    ucsd_identity_t identity;
    int signal;
    bool was_sent;
    bool has_address;
    uint64_t address;
    const char *message;
    bool is_announced; /* a report has started, so a message is its reason */
    bool is_bystander; /* it shows where the process was, and no failure */
} origin_t;

typedef struct {
    origin_t origin;
    ucsd_trace_t trace; /* from malloc() while it is open */
    int next_index;
    bool is_mixed;
    bool has_left_handler; /* so its frames are the program's */
    bool is_cut;           /* a frame was lost, and those after it are not taken */
    bool is_aside;
} logged_trace_t;

static void close_trace(ucsd_log_merger_t *merger, logged_trace_t *open)
{
    ucsd_job_t *job = merger->job;
    uint64_t key = ucsd_trace_hash(&open->trace) + open->is_cut;
    ucsd_trace_t *stack = ucsd_table_find(&merger->stacks, &key, sizeof(key));

    if (open->trace.count > 0 && open->is_mixed) {
        merger->mixed_count++;
    } else if (open->trace.count > 0 && (merger->finished.count == TRACES_MAX ||
                                         (stack == NULL && merger->stacks.count == STACKS_MAX))) {
        merger->excess_count++;
    } else if (open->trace.count > 0) {
        logged_trace_t *kept = UCSD_NEW(&job->arena, logged_trace_t);

        if (stack == NULL) {
            stack = *ucsd_table_slot(&merger->stacks, &job->arena, &key, sizeof(key)) =
                UCSD_NEW(&job->arena, ucsd_trace_t);
            *stack = ucsd_job_keep_trace(job, &open->trace);
            stack->end = open->is_cut ? UCSD_STEP_DOUBTFUL_END : UCSD_STEP_END;
        }
        *kept = (logged_trace_t){.origin = open->origin, .trace = *stack};
        ucsd_list_add(&merger->finished, &job->arena, kept);
    }
    free(open->trace.frames);
    *open = (logged_trace_t){.origin = open->trace.count > 0
                                           ? (origin_t){.identity = open->origin.identity}
                                           : open->origin};
}

/* What came before a lost frame is still true, but one frame alone would only mislead the tree. */
static void lose_frame(logged_trace_t *open)
{
    bool is_worth_keeping = open->has_left_handler && open->trace.count >= 2;

    open->is_mixed |= !open->is_cut && !is_worth_keeping;
    open->is_cut |= is_worth_keeping;
}

static logged_trace_t *trace_of(ucsd_log_merger_t *merger, uint64_t stream)
{
    logged_trace_t *open = ucsd_table_find(&merger->streams, &stream, sizeof(stream));

    if (open == NULL && merger->open.count < TRACES_MAX) {
        open = *ucsd_table_slot(&merger->streams, &merger->job->arena, &stream, sizeof(stream)) =
            UCSD_NEW(&merger->job->arena, logged_trace_t);
        open->origin.identity.rank = -1;
        ucsd_list_add(&merger->open, &merger->job->arena, open);
    }
    return open;
}

static void append_frames(ucsd_log_merger_t *merger, ucsd_trace_t *trace,
                          const ucsd_log_line_t *line)
{
    ucsd_job_t *job = merger->job;

    for (size_t i = 0;
         i < line->frames.count && trace->count < FRAMES_MAX && merger->stacks.count < STACKS_MAX;
         i++) {
        ucsd_frame_t frame = line->frames.frames[i];

        if (frame.function != NULL && frame.kind == UCSD_FRAME_NATIVE) {
            frame.function = ucsd_demangle(&job->scratch, frame.function, frame.file);
        }
        frame = ucsd_job_keep_frame(job, &frame);
        frame.ip = line->logged.kind == UCSD_LOGGED_GLIBC ? line->logged.address : frame.ip;
        trace->frames =
            ucsd_checked(realloc(trace->frames, (trace->count + 1) * sizeof(*trace->frames)));
        trace->frames[trace->count++] = frame;
    }
    ucsd_arena_reset(&job->scratch);
}

/* The address at which @a open has shown @a module, or 0. */
static uint64_t address_in(const logged_trace_t *open, const ucsd_module_record_t *module)
{
    for (size_t i = 0; i < open->trace.count && module != NULL; i++) {
        const ucsd_frame_t *frame = &open->trace.frames[i];

        if (frame->module != NULL && strcmp(frame->module->path, module->path) == 0) {
            return frame->ip;
        }
    }
    return 0;
}

/* Each process loads a module elsewhere. NULL unless all the others are known to have done so. */
static logged_trace_t *find_owner(const ucsd_log_merger_t *merger, const ucsd_log_line_t *line)
{
    logged_trace_t *owner = NULL;

    if (merger->open.count > SUITORS_MAX || line->is_unplaced || line->is_signal_return ||
        line->is_interrupted) {
        return NULL;
    }
    UCSD_FOR_EACH (logged_trace_t, open, &merger->open) {
        uint64_t shown = address_in(open, line->frames.frames->module);
        bool is_near = line->logged.address - shown + MODULE_REACH < 2 * MODULE_REACH;

        if (open->origin.is_announced && (shown == 0 || (is_near && owner != NULL))) {
            return NULL;
        }
        owner = open->origin.is_announced && is_near ? open : owner;
    }
    return owner;
}

static void add_torn_frame(ucsd_log_merger_t *merger, logged_trace_t *open,
                           const ucsd_log_line_t *line)
{
    logged_trace_t *owner = find_owner(merger, line);

    /* Once any frame is lost, this one need not be the next of its trace. */
    if (owner != NULL && !owner->is_cut && !merger->has_lost_frame) {
        append_frames(merger, &owner->trace, line);
        owner->next_index++;
        return;
    }
    merger->has_lost_frame = true;
    if (line->stream != 0) {
        lose_frame(open);
    }
}

/* A frame of the C library in a trace that has no modules is known only by its name. */
static bool is_named(const ucsd_log_line_t *line, const char *const *starts)
{
    const ucsd_frame_t *frame = &line->logged.named;

    return line->logged.kind == UCSD_LOGGED_NAMED && !ucsd_frame_has_line(frame) &&
           ucsd_starts_with_one_of(frame->function ?: "", starts);
}

static void add_frame(ucsd_log_merger_t *merger, logged_trace_t *open, const ucsd_log_line_t *line)
{
    /* libbfd names the return from a signal after the symbol before it. */
    static const char *const signal_returns[] = {
        "__restore_rt", "__funlockfile", "killpg", "__GI___sigaction",
        "__sigaction",  "_L_unlock",     NULL};
    int index = line->logged.index;
    ucsd_trace_t *trace = &open->trace;

    if (line->is_torn) {
        add_torn_frame(merger, open, line);
        return;
    }
    if (index == 0) {
        close_trace(merger, open);
    }

    /* Our own reports leave out recursion, so their numbers may skip. */
    bool has_gap = index >= 0 && index != open->next_index;
    if (line->stream == 0) {
        open->is_mixed |= merger->untagged_open > 1 || has_gap;
    } else if (has_gap && line->has_label) {
        lose_frame(open);
    }
    open->next_index = index + 1;
    open->has_left_handler |= line->is_signal_return || line->is_interrupted;
    open->is_aside |= trace->count > 0 &&
                      is_named(line, (const char *const[]){"__libc_start_", "start_thread", NULL});
    if (open->is_cut || open->is_aside) {
        return;
    }

    /* What comes before the return from the signal is the handler that printed the trace. */
    if (line->is_signal_return || (trace->count < 3 && is_named(line, signal_returns)) ||
        (line->logged.kind == UCSD_LOGGED_FORTRAN && index < 3 &&
         line->frames.frames->module == NULL && line->logged.named.function == NULL)) {
        trace->count = 0;
        return;
    }
    trace->count = line->is_interrupted ? 0 : trace->count;
    append_frames(merger, trace, line);
}

static void keep_message(ucsd_log_merger_t *merger, origin_t *origin, const char *message)
{
    if (message != NULL && merger->job->index.texts.count < MESSAGES_MAX) {
        origin->message =
            ucsd_job_text(merger->job, ucsd_quote_line(message, &merger->job->scratch));
        ucsd_arena_reset(&merger->job->scratch);
    }
}

static void start_report(ucsd_log_merger_t *merger, logged_trace_t *open,
                         const ucsd_logged_t *logged)
{
    close_trace(merger, open);
    open->origin.signal = logged->signal ?: open->origin.signal;
    open->origin.is_announced = true;
    open->origin.is_bystander = open->origin.signal == SIGTERM || open->origin.signal == SIGINT;
    open->is_aside = logged->is_aside;
    keep_message(merger, &open->origin, logged->is_aside ? NULL : logged->message);
    open->origin.was_sent |= logged->was_sent;
    open->origin.has_address = logged->has_address && !open->origin.was_sent;
    open->origin.address = logged->address;
    if (logged->tid != 0) {
        *ucsd_table_slot(&merger->by_tid, &merger->job->arena, &logged->tid, sizeof(pid_t)) = open;
    }
}

/* PyTorch prints the stack of its watchdog right after the time-out, and may leave it untagged. */
static void take_timeout(ucsd_log_merger_t *merger, logged_trace_t *open,
                         const ucsd_logged_t *logged)
{
    logged_trace_t *followers[] = {open, trace_of(merger, 0)};

    ucsd_log_words_add_timeout(&merger->words, merger->job, logged->identity.rank, logged->message);
    for (size_t i = 0; i < UCSD_COUNT(followers) && followers[i] != NULL; i++) {
        close_trace(merger, followers[i]);
        followers[i]->origin = (origin_t){.identity = logged->identity, .is_bystander = true};
    }
}

static void take_remark(ucsd_log_merger_t *merger, logged_trace_t *open,
                        const ucsd_logged_t *logged)
{
    if (logged->kind == UCSD_LOGGED_MESSAGE && open->origin.is_announced &&
        open->origin.signal == 0 && open->origin.message == NULL) {
        keep_message(merger, &open->origin, logged->message);
    } else if (logged->kind == UCSD_LOGGED_THREAD) {
        open->is_aside = logged->is_aside;
    } else if (logged->kind == UCSD_LOGGED_TIMEOUT) {
        take_timeout(merger, open, logged);
    } else if (logged->kind == UCSD_LOGGED_TIME_LIMIT) {
        merger->words.is_time_limit = true;
    }
}

void ucsd_log_merger_add(ucsd_log_merger_t *merger, const ucsd_log_line_t *line)
{
    const ucsd_logged_t *logged = &line->logged;
    logged_trace_t *open =
        logged->kind != UCSD_LOGGED_NOTHING ? trace_of(merger, line->stream) : NULL;

    if (open == NULL) {
        /* Bare frames have no end but the next line that is none. */
        open = ucsd_table_find(&merger->streams, &(uint64_t){0}, sizeof(uint64_t));
        if (open != NULL && open->next_index == 0 && open->trace.count > 0) {
            close_trace(merger, open);
        }
        return;
    }
    if (logged->identity.host[0] != '\0' ||
        (logged->identity.rank >= 0 && open->origin.identity.rank < 0)) {
        open->origin.identity = logged->identity;
    }

    const logged_trace_t *heading = ucsd_table_find(&merger->by_tid, &logged->tid, sizeof(pid_t));
    if (logged->kind == UCSD_LOGGED_SIGNAL) {
        start_report(merger, open, logged);
    } else if (logged->kind == UCSD_LOGGED_START && line->stream == 0) {
        open->is_mixed = ++merger->untagged_open > 1;
        close_trace(merger, open);
        open->origin = heading != NULL ? heading->origin : (origin_t){.identity.rank = -1};
    } else if (logged->kind == UCSD_LOGGED_END) {
        merger->untagged_open -= line->stream == 0 && merger->untagged_open > 0;
        close_trace(merger, open);
    } else if (logged->kind == UCSD_LOGGED_LOCATION && open->trace.count > 0) {
        open->trace.frames[open->trace.count - 1].file =
            ucsd_job_text(merger->job, logged->named.file);
        open->trace.frames[open->trace.count - 1].line = logged->named.line;
    } else if (line->frames.count > 0) {
        add_frame(merger, open, line);
    } else {
        take_remark(merger, open, logged);
    }
}

static void **rank_slot(ucsd_log_merger_t *merger, const char *host, pid_t pid)
{
    char key[128];

    snprintf(key, sizeof(key), "%.*s:%d", (int)strcspn(host, "."), host, pid);
    return ucsd_table_named_slot(&merger->ranks, &merger->job->arena, key);
}

static void name_rank(ucsd_log_merger_t *merger, const char *host, pid_t pid, int rank)
{
    if (pid != 0 && merger->ranks.count < TRACES_MAX) {
        *rank_slot(merger, host, pid) = (void *)(intptr_t)(rank + 1);
    }
}

void ucsd_log_merger_add_ending(ucsd_log_merger_t *merger, const ucsd_ending_t *ending,
                                const char *line)
{
    ucsd_log_words_add_ending(&merger->words, merger->job, ending, line);
    name_rank(merger, ending->host ?: "", ending->pid, ending->rank);
}

/* Open MPI often gives no pid. Its rank can still be that of a trace, if all that fit are alike. */
static void give_first_rank(ucsd_log_merger_t *merger)
{
    const ucsd_ending_t *ending = &merger->words.first;
    logged_trace_t *fitting = NULL;

    if (merger->words.ended.count == 0 || ending->may_be_launchers) {
        return;
    }
    UCSD_FOR_EACH (logged_trace_t, trace, &merger->finished) {
        const ucsd_identity_t *identity = &trace->origin.identity;
        bool fits = identity->rank < 0 && !trace->origin.is_bystander &&
                    (ending->pid == 0 || identity->pid == 0) &&
                    (ending->signal == 0 || trace->origin.signal == 0 ||
                     ending->signal == trace->origin.signal) &&
                    (identity->host[0] == '\0' || ending->host == NULL ||
                     strncmp(identity->host, ending->host, strcspn(ending->host, ".")) == 0);

        if (identity->rank == ending->rank ||
            (fits && fitting != NULL && fitting->trace.frames != trace->trace.frames)) {
            return;
        }
        fitting = fitting == NULL && fits ? trace : fitting;
    }
    if (fitting != NULL && merger->mixed_count == 0 && !merger->has_lost_frame) {
        ucsd_identity_t *identity = &fitting->origin.identity;

        identity->rank = ending->rank;
        name_rank(merger, identity->host, identity->pid, identity->rank);
    }
}

static void add_to_job(ucsd_job_t *job, const logged_trace_t *logged, size_t order)
{
    UCSD_AUTO(ucsd_record_release) ucsd_record_t record;
    const origin_t *origin = &logged->origin;

    ucsd_record_init(&record);
    record.identity = origin->identity;
    record.kind = origin->is_bystander ? UCSD_VERDICT_NONE : UCSD_VERDICT_CRASH;
    record.message = origin->message;
    record.time = (double)order + 1;
    if (origin->signal != 0) {
        siginfo_t *info = UCSD_NEW(&record.arena, siginfo_t);

        info->si_signo = origin->signal;
        info->si_code = origin->has_address ? UCSD_SI_ADDRESS_ONLY : UCSD_SI_UNKNOWN;
        info->si_addr = (void *)origin->address;
        record.signal = info;
        record.message =
            ucsd_record_text(&record, "signal %d (%s)", origin->signal, strsignal(origin->signal));
    }
    ucsd_record_add_thread(&record, origin->identity.pid, logged->trace);
    ucsd_find_cause(&(ucsd_evidence_t){.record = &record, .source = UCSD_SOURCE_LOG});
    ucsd_job_add_process(job, &record);
}

void ucsd_log_merger_finish(ucsd_log_merger_t *merger)
{
    ucsd_job_t *job = merger->job;
    ucsd_rank_set_t numbered = {0};
    int next_number = 0;

    UCSD_FOR_EACH (logged_trace_t, open, &merger->open) {
        close_trace(merger, open);
    }
    UCSD_FOR_EACH (logged_trace_t, trace, &merger->finished) {
        ucsd_identity_t *identity = &trace->origin.identity;

        identity->rank = identity->rank >= 0
                             ? identity->rank
                             : (int)(intptr_t)*rank_slot(merger, identity->host, identity->pid) - 1;
        identity->rank = identity->rank < UCSD_RANKS_MAX - TRACES_MAX ? identity->rank : -1;
    }
    give_first_rank(merger);
    UCSD_FOR_EACH (logged_trace_t, trace, &merger->finished) {
        ucsd_identity_t *identity = &trace->origin.identity;
        const char *host = ucsd_log_words_host(&merger->words, identity->rank);

        if (identity->host[0] == '\0' && host != NULL) {
            ucsd_format(identity->host, sizeof(identity->host), "%s", host);
        }
        next_number = UCSD_MAX(next_number, identity->rank + 1);
    }

    /* One crash may be printed twice, by two handlers. */
    UCSD_FOR_EACH (logged_trace_t, trace, &merger->finished) {
        ucsd_identity_t *identity = &trace->origin.identity;

        if (identity->rank < 0) {
            intptr_t known = (intptr_t)*rank_slot(merger, identity->host, identity->pid);

            identity->rank = known > 0 ? (int)known - 1 : next_number++;
            name_rank(merger, identity->host, identity->pid, identity->rank);
            ucsd_rank_set_add(&numbered, &job->arena, identity->rank);
        }
        add_to_job(job, trace, trace_index);
    }

    if (job->processes.count == 0) {
        ucsd_log_words_judge(&merger->words, job);
    }
    if (numbered.count > 0) {
        ucsd_job_note(job,
                      "the log names no rank for %zu of its traces, so %s %s; run with "
                      "--tag-output or -l for true ranks",
                      ucsd_rank_set_size(&numbered), ucsd_rank_set_phrase(&numbered, &job->arena),
                      ucsd_rank_set_size(&numbered) == 1 ? "is only a number for it"
                                                         : "are only numbers for them");
    }
    if (merger->mixed_count > 0 || merger->has_lost_frame) {
        ucsd_job_note(
            job, "traces were cut or left out because the lines of several processes are mixed, "
                 "and carry no tag to part them");
    }
    if (merger->excess_count > 0) {
        ucsd_job_note(job, "%zu traces were left out, past the limit of %d, or of %d distinct ones",
                      merger->excess_count, TRACES_MAX, STACKS_MAX);
    }
}
