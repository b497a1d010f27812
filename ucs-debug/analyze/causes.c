#include "analyze/rules/rules.h"

static const ucsd_rule_t *const rules[] = {
#define PROCESS_RULE(name) &ucsd_rule_##name,
#define JOB_RULE(name)
#include "analyze/rules/rules.def"
};

void ucsd_find_cause(const ucsd_evidence_t *evidence)
{
    ucsd_record_t *record = evidence->record;

    if (record->kind == UCSD_VERDICT_NONE || record->kind == UCSD_VERDICT_HANG) {
        return;
    }
    for (size_t i = 0; i < UCSD_COUNT(rules); i++) {
        const ucsd_rule_t *rule = rules[i];
        bool has_cause = record->cause.text != NULL;

        if (evidence->source < rule->needs || (has_cause && !rule->is_worth_a_note)) {
            continue;
        }

        const char *reason = rule->test(evidence);
        if (reason != NULL && !has_cause) {
            record->cause = (ucsd_cause_t){
                rule->name, reason, rule->advise != NULL ? rule->advise(evidence) : rule->remedy};
        } else if (reason != NULL && strcmp(record->cause.name ?: "", rule->name) != 0) {
            ucsd_record_note(record, "Besides, %s", reason);
        }
    }
    ucsd_add_clues(evidence);
}
