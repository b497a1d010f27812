/* Where a fault was, and which expression of the failing line led there. */
#ifndef UCSD_ANALYZE_RULES_ACCESS_H
#define UCSD_ANALYZE_RULES_ACCESS_H

#include "analyze/rules/rules.h"
#include "arch/operands.h"

/** The kernel maps nothing below this, so a member or an element of a null pointer lies there. */
#define UCSD_NULL_REACH 65536

bool ucsd_has_memory_at(const ucsd_evidence_t *evidence, uint64_t address);

/** A fault for which the kernel gives no address: an impossible or a misaligned one. */
bool ucsd_is_general_fault(const ucsd_evidence_t *evidence);

/** Of the instruction that faulted. */
ucsd_operands_t ucsd_faulting_operands(const ucsd_evidence_t *evidence);

/** The address that could not be reached, from the kernel or else from the instruction. */
bool ucsd_bad_address(const ucsd_evidence_t *evidence, uint64_t *address_p);

/** The operand that has that address, with the pointer as its base; or all zeros. */
ucsd_memory_operand_t ucsd_bad_operand(const ucsd_evidence_t *evidence);

/**
 * The expression whose address is the bad one, or NULL. Where its pointer or its index is optimized
 * out, the instruction may have both; one of them must then agree with the source.
 */
const ucsd_access_t *ucsd_faulting_access(const ucsd_evidence_t *evidence);

/** After a fault near null: the only expression of the line that is not known to lie elsewhere. */
const ucsd_access_t *ucsd_only_unknown_access(const ucsd_evidence_t *evidence, uint64_t address);

/** "`p` is null and `v` is empty", for all on the line that lack their memory; or NULL. */
const char *ucsd_describe_lacks(const ucsd_evidence_t *evidence);

#endif
