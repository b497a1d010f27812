/* The rules, and what they share. Each returns a cause without text if it does not apply. */
#ifndef UCSD_ANALYZE_RULES_RULES_H
#define UCSD_ANALYZE_RULES_RULES_H

#include "analyze/rules/causes.h"
#include "model/trace.h"

typedef ucsd_cause_t ucsd_rule_t(const ucsd_evidence_t *evidence);

/* faults.c */
ucsd_rule_t ucsd_rule_sent_signal, ucsd_rule_wild_jump, ucsd_rule_null_pointer,
    ucsd_rule_stack_overflow, ucsd_rule_arithmetic, ucsd_rule_unsupported_instruction;

/* files.c */
ucsd_rule_t ucsd_rule_mapped_file;

/* mpi.c */
ucsd_rule_t ucsd_rule_device_pointer, ucsd_rule_wrong_mpi_inside, ucsd_rule_wrong_mpi,
    ucsd_rule_ucx_message;

/* glibc.c and exception.c */
ucsd_rule_t ucsd_rule_glibc_abort, ucsd_rule_fault_in_malloc, ucsd_rule_uncaught_exception;

#define UCSD_NO_CAUSE ((ucsd_cause_t){0})

/** Format into the record's memory. */
#define UCSD_SAY(evidence, ...) ucsd_record_text((evidence)->record, __VA_ARGS__)

bool ucsd_is_signal(const ucsd_evidence_t *evidence, int signo);

/** Whether the process called abort() itself. */
bool ucsd_has_aborted(const ucsd_evidence_t *evidence);

/** Whether the processor raised @a signo, and for which address. */
bool ucsd_fault_address(const ucsd_evidence_t *evidence, int signo, uint64_t *address_p);

/** The mapping that holds @a address, or NULL. */
const ucsd_kept_mapping_t *ucsd_mapping_at(const ucsd_evidence_t *evidence, uint64_t address);

/** The mapping after @a previous (or NULL) of another file that starts like one of @a names. */
const ucsd_kept_mapping_t *ucsd_next_library(const ucsd_evidence_t *evidence,
                                             const ucsd_kept_mapping_t *previous,
                                             const char *const *names);

/** Text from the process, up to its first line break; or NULL. */
const char *ucsd_read_text(const ucsd_evidence_t *evidence, uint64_t address);

#endif
