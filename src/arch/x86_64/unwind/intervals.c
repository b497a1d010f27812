/* The public view of instruction analysis. */
#include "base/sys.h"
#include "base/text.h"
#include "unwind/plan.h"

static void describe_return_address(const ucsd_recipe_t *recipe, ucsd_interval_t *interval)
{
    ucsd_reg_rule_t rule = recipe->return_address;
    ucsd_reg_rule_t frame_pointer = recipe->saved[0];

    if (recipe->kind != UCSD_RECIPE_FRAME) {
        return;
    }
    if (rule.kind != UCSD_RULE_AT_CFA) {
        interval->ra_place =
            rule.kind == UCSD_RULE_IN_REG ? UCSD_RA_IN_REGISTER : UCSD_RA_REG_RELATIVE;
        interval->ra_register = rule.reg;
        interval->ra_offset = rule.offset;
        return;
    }

    interval->ra_register = recipe->cfa_reg;
    interval->ra_offset = recipe->cfa_offset + rule.offset;
    if (recipe->cfa_is_indirect) {
        interval->ra_place = UCSD_RA_INDIRECT;
        interval->pointer_offset = recipe->cfa_offset;
        interval->ra_offset = recipe->cfa_addend + rule.offset;
    } else if (recipe->cfa_reg == UCSD_REG_FP) {
        bool is_standard = interval->ra_offset == UCSD_WORD &&
                           frame_pointer.kind == UCSD_RULE_AT_CFA &&
                           frame_pointer.offset == -recipe->cfa_offset;
        interval->ra_place = is_standard ? UCSD_RA_STANDARD_FRAME : UCSD_RA_BP_RELATIVE;
    } else {
        interval->ra_place =
            recipe->cfa_reg == UCSD_REG_SP ? UCSD_RA_SP_RELATIVE : UCSD_RA_REG_RELATIVE;
    }
}

static void describe_frame_pointer(const ucsd_recipe_t *recipe, ucsd_interval_t *interval)
{
    ucsd_reg_rule_t rule = recipe->saved[0];
    bool is_from_cfa = rule.kind == UCSD_RULE_AT_CFA;

    if (rule.kind == UCSD_RULE_SAME) {
        interval->bp_place = UCSD_BP_UNCHANGED;
    } else if (rule.kind == UCSD_RULE_LOST ||
               (is_from_cfa && (recipe->kind != UCSD_RECIPE_FRAME || recipe->cfa_is_indirect))) {
        interval->bp_place = UCSD_BP_LOST;
    } else {
        interval->bp_place = rule.kind == UCSD_RULE_IN_REG ? UCSD_BP_IN_REGISTER : UCSD_BP_SAVED;
        interval->bp_register = is_from_cfa ? recipe->cfa_reg : rule.reg;
        interval->bp_offset = rule.offset + (is_from_cfa ? recipe->cfa_offset : 0);
    }
}

/* Spans also differ in the other saved registers, which an interval does not show. */
static bool say_the_same(const ucsd_interval_t *a, const ucsd_interval_t *b)
{
    const size_t start = offsetof(ucsd_interval_t, ra_place);

    return memcmp((const char *)a + start, (const char *)b + start, sizeof(*a) - start) == 0;
}

UCSD_EXPORT ucs_status_t ucsd_intervals_get(ucsd_space_t *space, uint64_t address,
                                            ucsd_interval_t *intervals, size_t capacity,
                                            size_t *count_p)
{
    UCSD_KEEP_ERRNO();
    ucsd_module_t *module = ucsd_module_at(space, address);
    ucsd_function_t *function = ucsd_function_at(module, address);
    const ucsd_plan_t *plan = function != NULL ? ucsd_plan_get(module, function) : NULL;
    ucsd_interval_t current = {0};

    *count_p = 0;
    if (plan == NULL) {
        return function == NULL ? UCS_ERR_NO_ELEM : UCS_ERR_UNSUPPORTED;
    }
    for (size_t i = 0; i < plan->count; i++) {
        ucsd_interval_t next = {.start = plan->spans[i].start,
                                .has_tail_calls = plan->has_tail_calls};

        describe_return_address(&plan->spans[i].recipe, &next);
        describe_frame_pointer(&plan->spans[i].recipe, &next);
        if (i == 0 || !say_the_same(&current, &next)) {
            current = next;
            ++*count_p;
        }
        current.end = i + 1 < plan->count ? plan->spans[i + 1].start : function->code.end;
        if (*count_p <= capacity) {
            intervals[*count_p - 1] = current;
        }
    }
    return *count_p <= capacity ? UCS_OK : UCS_ERR_BUFFER_TOO_SMALL;
}

UCSD_EXPORT void ucsd_interval_format(const ucsd_interval_t *interval, char *buffer, size_t size)
{
    if (size == 0) {
        return;
    }

    ucsd_text_t text = ucsd_text_init(buffer, size);
    const char *base = ucsd_arch_register_name(interval->ra_register);

    ucsd_text_add(&text, "[0x%lx, 0x%lx) return address ", interval->start, interval->end);
    if (interval->ra_place == UCSD_RA_UNKNOWN) {
        ucsd_text_add(&text, "unknown");
    } else if (interval->ra_place == UCSD_RA_IN_REGISTER) {
        ucsd_text_add(&text, "in %s", base);
    } else if (interval->ra_place == UCSD_RA_INDIRECT) {
        ucsd_text_add(&text, "at [%s%+d]%+d", base, interval->pointer_offset, interval->ra_offset);
    } else {
        ucsd_text_add(&text, "at %s%+d%s", base, interval->ra_offset,
                      interval->ra_place == UCSD_RA_STANDARD_FRAME ? " (standard frame)" : "");
    }

    base = ucsd_arch_register_name(interval->bp_register);
    if (interval->bp_place == UCSD_BP_SAVED) {
        ucsd_text_add(&text, ", rbp saved at %s%+d", base, interval->bp_offset);
    } else if (interval->bp_place == UCSD_BP_IN_REGISTER) {
        ucsd_text_add(&text, ", rbp in %s", base);
    } else {
        ucsd_text_add(&text, ", rbp %s", interval->bp_place == UCSD_BP_LOST ? "lost" : "unchanged");
    }
    ucsd_text_add(&text, "%s", interval->has_tail_calls ? ", tail calls" : "");
}
