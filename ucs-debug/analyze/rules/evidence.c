#include "analyze/rules/rules.h"

#define TEXT_SIZE 400

bool ucsd_is_signal(const ucsd_evidence_t *evidence, int signo)
{
    return evidence->record->signal != NULL && evidence->record->signal->si_signo == signo;
}

bool ucsd_has_aborted(const ucsd_evidence_t *evidence)
{
    return ucsd_is_signal(evidence, SIGABRT) &&
           evidence->record->signal->si_pid == evidence->record->identity.pid;
}

bool ucsd_fault_address(const ucsd_evidence_t *evidence, int signo, uint64_t *address_p)
{
    const ucsd_record_t *record = evidence->record;

    if (!ucsd_is_signal(evidence, signo) || !ucsd_signal_has_address(record->signal) ||
        ucsd_record_trace(record)->count == 0) {
        return false;
    }
    *address_p = (uint64_t)record->signal->si_addr;
    return true;
}

const ucsd_kept_mapping_t *ucsd_mapping_at(const ucsd_evidence_t *evidence, uint64_t address)
{
    const ucsd_vector_t *mappings = evidence->record->mappings;
    const ucsd_kept_mapping_t *mapping =
        mappings != NULL ? ucsd_vector_search(mappings, address) : NULL;

    return mapping != NULL && address < mapping->range.end ? mapping : NULL;
}

const ucsd_kept_mapping_t *ucsd_next_library(const ucsd_evidence_t *evidence,
                                             const ucsd_kept_mapping_t *previous,
                                             const char *const *names)
{
    const ucsd_vector_t *mappings = evidence->record->mappings;

    for (size_t i = 0; mappings != NULL && i < mappings->count; i++) {
        const ucsd_kept_mapping_t *mapping = ucsd_vector_at(mappings, i);

        if ((previous == NULL ||
             (mapping > previous && strcmp(mapping->path, previous->path) != 0)) &&
            ucsd_starts_with_one_of(ucsd_basename(mapping->path), names)) {
            return mapping;
        }
    }
    return NULL;
}

const char *ucsd_read_text(const ucsd_evidence_t *evidence, uint64_t address)
{
    char text[TEXT_SIZE] = "";

    for (size_t i = 0; i + 1 < sizeof(text) && evidence->space != NULL &&
                       ucsd_space_get(evidence->space, address + i, &text[i], 1) && text[i] != '\0';
         i++) {
    }
    return text[0] != '\0' ? UCSD_SAY(evidence, "%.*s", (int)strcspn(text, "\n"), text) : NULL;
}

void ucsd_find_cause(const ucsd_evidence_t *evidence)
{
    /* A cause comes before its symptoms: a broken heap and a foreign handle fault near null too. */
    static ucsd_rule_t *const rules[] = {
        ucsd_rule_sent_signal,     ucsd_rule_wild_jump,
        ucsd_rule_stack_overflow,  ucsd_rule_wrong_mpi_inside,
        ucsd_rule_fault_in_malloc, ucsd_rule_null_pointer,
        ucsd_rule_device_pointer,  ucsd_rule_mapped_file,
        ucsd_rule_arithmetic,      ucsd_rule_unsupported_instruction,
        ucsd_rule_glibc_abort,     ucsd_rule_uncaught_exception,
        ucsd_rule_ucx_message};
    ucsd_record_t *record = evidence->record;

    if (record->kind == UCSD_VERDICT_NONE || record->kind == UCSD_VERDICT_HANG) {
        return;
    }
    for (size_t i = 0; i < UCSD_COUNT(rules) && record->cause.text == NULL; i++) {
        ucsd_cause_t cause = rules[i](evidence);
        record->cause = cause.text != NULL ? cause : record->cause;
    }

    /* A mix of MPIs can explain a crash anywhere, but a plainer cause is more likely. */
    ucsd_cause_t mix = ucsd_rule_wrong_mpi(evidence);
    if (mix.text != NULL && record->cause.text == NULL) {
        record->cause = mix;
    } else if (mix.text != NULL && strcmp(record->cause.name ?: "", mix.name) != 0) {
        ucsd_record_note(record, "Besides, %s", mix.text);
    }
}
