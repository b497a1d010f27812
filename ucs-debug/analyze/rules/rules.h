/* What a rule is, and the questions that rules for processes share. rules.def lists them all. */
#ifndef UCSD_ANALYZE_RULES_RULES_H
#define UCSD_ANALYZE_RULES_RULES_H

#include "analyze/causes.h"
#include "model/job.h"
#include "model/trace.h"

typedef struct {
    const char *name; /* as in verdict.cause, or NULL */
    ucsd_source_t needs;

    /** The reason in words if the rule applies, else NULL. */
    const char *(*test)(const ucsd_evidence_t *evidence);

    /* What to try. Where that depends on the evidence, a function gives it. */
    const char *remedy;
    const char *(*advise)(const ucsd_evidence_t *evidence);

    bool is_worth_a_note; /* even if an earlier rule has given the cause */
} ucsd_rule_t;

/* A rule for jobs sets job->verdict and returns true, if it has the evidence. */
#define PROCESS_RULE(name) extern const ucsd_rule_t ucsd_rule_##name;
#define JOB_RULE(name)     bool ucsd_judge_##name(ucsd_job_t *job);
#include "analyze/rules/rules.def"

/** Format into the record's memory. */
#define UCSD_SAY(evidence, ...) ucsd_record_text((evidence)->record, __VA_ARGS__)

static inline bool ucsd_is_live(const ucsd_evidence_t *evidence)
{
    return evidence->source == UCSD_SOURCE_LIVE;
}

bool ucsd_is_signal(const ucsd_evidence_t *evidence, int signo);

/** Whether the process called abort() itself. */
bool ucsd_has_aborted(const ucsd_evidence_t *evidence);

/** Whether the processor raised @a signo, and for which address. */
bool ucsd_fault_address(const ucsd_evidence_t *evidence, int signo, uint64_t *address_p);

/** The mapping that holds @a address, or NULL. */
const ucsd_kept_mapping_t *ucsd_mapping_at(const ucsd_evidence_t *evidence, uint64_t address);

/** The mapping after @a previous (or NULL) of another file of one of the library @a classes. */
const ucsd_kept_mapping_t *ucsd_next_library(const ucsd_evidence_t *evidence,
                                             const ucsd_kept_mapping_t *previous, unsigned classes);

/** Text from the process, up to its first line break; or NULL. */
const char *ucsd_read_text(const ucsd_evidence_t *evidence, uint64_t address);

typedef struct {
    const char *type;    /* NULL if there is no exception */
    const char *message; /* its what(), or NULL */
    uint64_t object, type_info;
} ucsd_exception_t;

/** The C++ exception whose __cxa_exception is at @a address, which may be 0. */
ucsd_exception_t ucsd_read_caught_exception(const ucsd_evidence_t *evidence, uint64_t address);

/** The name in the std::type_info at @a type, or NULL. */
const char *ucsd_name_cxx_type(const ucsd_evidence_t *evidence, uint64_t type);

/** Fill record->clues, once the record has its cause. */
void ucsd_add_clues(const ucsd_evidence_t *evidence);

/** A line worded as an error that the frames from @a helper up to @a caller point at, or NULL. */
const char *ucsd_find_held_message(const ucsd_evidence_t *evidence, const ucsd_frame_t *helper,
                                   const ucsd_frame_t *caller);

#endif
