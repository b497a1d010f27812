#include "analyze/from_log.h"

#include "analyze/causes.h"
#include "model/merge.h"
#include "model/trace.h"

#include <stdio.h>
#include <stdlib.h>

/* These bound the memory, whatever the log's size. */
#define TRACES_MAX 200000
#define STACKS_MAX 10000
#define FRAMES_MAX 128

typedef struct {
    ucsd_identity_t identity;
    int signal;
    bool was_sent;
    bool has_address;
    uint64_t address;
} origin_t;

typedef struct {
    origin_t origin;
    ucsd_trace_t trace; /* from malloc() while it is open */
    int next_index;
    bool is_mixed;
} logged_trace_t;

static void close_trace(ucsd_log_merger_t *merger, logged_trace_t *open)
{
    ucsd_job_t *job = merger->job;
    uint64_t key = ucsd_trace_hash(&open->trace);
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
        }
        *kept = (logged_trace_t){.origin = open->origin, .trace = *stack};
        ucsd_list_add(&merger->finished, &job->arena, kept);
    }
    free(open->trace.frames);
    *open = (logged_trace_t){.origin = open->trace.count > 0
                                           ? (origin_t){.identity = open->origin.identity}
                                           : open->origin};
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

static void add_frame(ucsd_log_merger_t *merger, logged_trace_t *open, const ucsd_log_line_t *line)
{
    int index = line->logged.index;
    ucsd_trace_t *trace = &open->trace;

    if (line->is_torn) {
        merger->mixed_count++;
        open->is_mixed |= line->stream != 0;
        return;
    }
    if (index == 0) {
        close_trace(merger, open);
    }

    /* Our own reports leave out recursion, so their numbers may skip. */
    bool has_gap = index >= 0 && index != open->next_index;
    open->is_mixed |=
        line->stream == 0 ? merger->untagged_open > 1 || has_gap : has_gap && line->has_label;
    open->next_index = index + 1;

    /* What comes before the return from the signal is the handler that printed the trace. */
    if (line->is_signal_return ||
        (line->logged.kind == UCSD_LOGGED_FORTRAN && index < 3 &&
         line->frames.frames->module == NULL && line->logged.named.function == NULL)) {
        trace->count = 0;
        return;
    }
    trace->count = line->is_interrupted ? 0 : trace->count;
    for (size_t i = 0;
         i < line->frames.count && trace->count < FRAMES_MAX && merger->stacks.count < STACKS_MAX;
         i++) {
        trace->frames =
            ucsd_checked(realloc(trace->frames, (trace->count + 1) * sizeof(*trace->frames)));
        trace->frames[trace->count++] = ucsd_job_keep_frame(merger->job, &line->frames.frames[i]);
    }
}

static void start_report(ucsd_log_merger_t *merger, logged_trace_t *open,
                         const ucsd_logged_t *logged)
{
    close_trace(merger, open);
    open->origin.signal = logged->signal ?: open->origin.signal;
    open->origin.was_sent |= logged->was_sent;
    open->origin.has_address = logged->has_address && !open->origin.was_sent;
    open->origin.address = logged->address;
    if (logged->tid != 0) {
        *ucsd_table_slot(&merger->by_tid, &merger->job->arena, &logged->tid, sizeof(pid_t)) = open;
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
    }
}

static void **rank_slot(ucsd_log_merger_t *merger, const char *host, pid_t pid)
{
    char key[128];

    snprintf(key, sizeof(key), "%.*s:%d", (int)strcspn(host, "."), host, pid);
    return ucsd_table_named_slot(&merger->ranks, &merger->job->arena, key);
}

void ucsd_log_merger_name_rank(ucsd_log_merger_t *merger, const char *host, pid_t pid, int rank)
{
    if (pid != 0 && merger->ranks.count < TRACES_MAX) {
        *rank_slot(merger, host, pid) = (void *)(intptr_t)(rank + 1);
    }
}

static void add_to_job(ucsd_job_t *job, const logged_trace_t *logged, size_t order)
{
    UCSD_AUTO(ucsd_record_release) ucsd_record_t record;
    const origin_t *origin = &logged->origin;

    ucsd_record_init(&record);
    record.identity = origin->identity;
    record.kind = UCSD_VERDICT_CRASH;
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
        next_number = UCSD_MAX(next_number, identity->rank + 1);
    }

    /* One crash may be printed twice, by two handlers. */
    UCSD_FOR_EACH (logged_trace_t, trace, &merger->finished) {
        ucsd_identity_t *identity = &trace->origin.identity;

        if (identity->rank < 0) {
            intptr_t known = (intptr_t)*rank_slot(merger, identity->host, identity->pid);

            identity->rank = known > 0 ? (int)known - 1 : next_number++;
            ucsd_log_merger_name_rank(merger, identity->host, identity->pid, identity->rank);
            ucsd_rank_set_add(&numbered, &job->arena, identity->rank);
        }
        add_to_job(job, trace, trace_index);
    }

    if (numbered.count > 0) {
        ucsd_job_note(job,
                      "the log names no rank for %zu of its traces, so %s only %s them; run with "
                      "--tag-output or -l for true ranks",
                      ucsd_rank_set_size(&numbered), ucsd_rank_set_phrase(&numbered, &job->arena),
                      ucsd_rank_set_size(&numbered) == 1 ? "counts" : "count");
    }
    if (merger->mixed_count > 0) {
        ucsd_job_note(job, "traces were left out because the lines of several processes are mixed, "
                           "and carry no tag to part them");
    }
    if (merger->excess_count > 0) {
        ucsd_job_note(job, "%zu traces were left out, past the limit of %d, or of %d distinct ones",
                      merger->excess_count, TRACES_MAX, STACKS_MAX);
    }
}
