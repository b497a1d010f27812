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

    if (!ucsd_is_signal(evidence, signo) || !ucsd_knows_address(record->signal) ||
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
                                             const ucsd_kept_mapping_t *previous, unsigned classes)
{
    const ucsd_vector_t *mappings = evidence->record->mappings;

    for (size_t i = 0; mappings != NULL && i < mappings->count; i++) {
        const ucsd_kept_mapping_t *mapping = ucsd_vector_at(mappings, i);

        if ((previous == NULL ||
             (mapping > previous && strcmp(mapping->path, previous->path) != 0)) &&
            ucsd_library_is(mapping->path, classes)) {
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
