/* The signals with which the kernel answers a write that it refuses. */
#include "analyze/rules/rules.h"
#include "capture/proc.h"

/* The kernel names the process as the sender, as kill() would; raise() has a code of its own. */
static bool is_refused_write(const ucsd_evidence_t *evidence, int signo)
{
    const ucsd_record_t *record = evidence->record;
    const ucsd_trace_t *trace = ucsd_record_trace(record);

    return ucsd_is_signal(evidence, signo) && record->signal->si_code == SI_USER &&
           record->signal->si_pid == record->identity.pid && trace->count > 0 &&
           strstr(trace->frames->function ?: "", "kill") == NULL;
}

static const char *test_broken_pipe(const ucsd_evidence_t *evidence)
{
    return is_refused_write(evidence, SIGPIPE)
               ? "Broken pipe (SIGPIPE): it wrote to a pipe or socket that nobody reads"
               : NULL;
}

const ucsd_rule_t ucsd_rule_broken_pipe = {
    .name = "broken-pipe",
    .needs = UCSD_SOURCE_CORE,
    .test = test_broken_pipe,
    .remedy = "find out why the reader has ended, or never started",
};

static const char *test_file_size_limit(const ucsd_evidence_t *evidence)
{
    ucsd_record_t *record = evidence->record;

    if (!is_refused_write(evidence, SIGXFSZ)) {
        return NULL;
    }

    uint64_t limit = ucsd_is_live(evidence) ? ucsd_proc_limit(record->identity.pid, "Max file size")
                                            : UINT64_MAX;
    return UCSD_SAY(evidence, "File size limit exceeded (SIGXFSZ): a file would have grown past %s",
                    limit != UINT64_MAX ? ucsd_size_text(limit, &record->arena) : "the limit");
}

const ucsd_rule_t ucsd_rule_file_size_limit = {
    .name = "file-size-limit",
    .needs = UCSD_SOURCE_CORE,
    .test = test_file_size_limit,
    .remedy = "raise `ulimit -f` where the ranks run, or write smaller files",
};
