#include "analyze/rules/access.h"

bool ucsd_has_memory_at(const ucsd_evidence_t *evidence, uint64_t address)
{
    const ucsd_kept_mapping_t *mapping = ucsd_mapping_at(evidence, address);

    return mapping != NULL && !mapping->is_inaccessible;
}

bool ucsd_is_general_fault(const ucsd_evidence_t *evidence)
{
    return (ucsd_is_signal(evidence, SIGSEGV) || ucsd_is_signal(evidence, SIGBUS)) &&
           evidence->record->signal->si_code == SI_KERNEL;
}

ucsd_operands_t ucsd_faulting_operands(const ucsd_evidence_t *evidence)
{
    const ucsd_record_t *record = evidence->record;

    if (evidence->space == NULL || record->signal == NULL || record->signal->si_code <= 0) {
        return (ucsd_operands_t){0};
    }
    return ucsd_arch_read_operands(evidence->space, &ucsd_record_thread(record, 0)->regs);
}

bool ucsd_bad_address(const ucsd_evidence_t *evidence, uint64_t *address_p)
{
    if (!ucsd_is_general_fault(evidence)) {
        return ucsd_fault_address(evidence, SIGSEGV, address_p);
    }

    ucsd_operands_t operands = ucsd_faulting_operands(evidence);
    for (size_t i = 0; i < operands.memory_count; i++) {
        if (!ucsd_arch_is_possible_address(operands.memory[i].address)) {
            *address_p = operands.memory[i].address;
            return true;
        }
    }
    return false;
}

ucsd_memory_operand_t ucsd_bad_operand(const ucsd_evidence_t *evidence)
{
    ucsd_operands_t operands = ucsd_faulting_operands(evidence);
    uint64_t address;

    for (size_t i = 0; i < operands.memory_count && ucsd_bad_address(evidence, &address); i++) {
        ucsd_memory_operand_t operand = operands.memory[i];

        /* Unscaled, the two registers are only added, and either may be the pointer. */
        if (operand.scale == 1 && !ucsd_has_memory_at(evidence, operand.base) &&
            ucsd_has_memory_at(evidence, (uint64_t)operand.index)) {
            operand.base = (uint64_t)operands.memory[i].index;
            operand.index = (int64_t)operands.memory[i].base;
        }
        if (address - operand.address < operand.size) {
            return operand;
        }
    }
    return (ucsd_memory_operand_t){0};
}

/* An instruction of the line itself, and not of something that it has called. */
static bool is_on_users_line(const ucsd_evidence_t *evidence)
{
    const ucsd_trace_t *trace = ucsd_record_trace(evidence->record);
    const ucsd_frame_t *users = ucsd_trace_innermost_of_user(trace);

    for (const ucsd_frame_t *frame = trace->frames; users != NULL && frame < users; frame++) {
        if (!frame->is_inlined) {
            return false;
        }
    }
    return users != NULL;
}

/* Fortran counts from 1. Only of a large index can it be no chance that it is so close. */
static bool is_same_index(int64_t in_source, int64_t in_register)
{
    const int64_t large = 1000;

    return in_source == in_register || ((in_source > large || in_source < -large) &&
                                        (uint64_t)in_source - (uint64_t)in_register == 1);
}

/* @a access with what it lacks taken from @a operand, or NULL if the two do not agree. */
static const ucsd_access_t *complete(const ucsd_evidence_t *evidence, const ucsd_access_t *access,
                                     const ucsd_memory_operand_t *operand)
{
    bool has_same_index = access->base_address == 0 && access->lack == NULL && access->has_index &&
                          is_same_index(access->index, operand->index) &&
                          operand->scale == access->stride &&
                          ucsd_has_memory_at(evidence, operand->base);
    bool has_same_base = access->base_address != 0 && access->base_address == operand->base &&
                         access->indices == NULL && access->stride != 0 &&
                         ucsd_has_memory_at(evidence, operand->base);

    if (access->size != 0 || operand->scale == 0 || !(has_same_index || has_same_base)) {
        return NULL;
    }

    ucsd_access_t *whole = UCSD_NEW(&evidence->record->arena, ucsd_access_t);
    *whole = *access;
    whole->base_address = operand->base;
    whole->address = operand->address;
    whole->size = operand->size;
    if (has_same_base && evidence->may_quote_values) {
        int64_t distance = (int64_t)(operand->address - operand->base);

        whole->indices = UCSD_SAY(evidence, "%ld", access->first_index + distance / access->stride);
        whole->is_out_of_bounds = true;
    }
    return whole;
}

static const ucsd_access_t *find_by_instruction(const ucsd_evidence_t *evidence)
{
    ucsd_memory_operand_t operand = ucsd_bad_operand(evidence);
    const ucsd_access_t *found = NULL;

    UCSD_FOR_EACH (const ucsd_access_t, access, &evidence->record->accesses) {
        const ucsd_access_t *whole = complete(evidence, access, &operand);

        if (whole != NULL && found != NULL && strcmp(found->expression, whole->expression) != 0) {
            return NULL;
        }
        found = whole ?: found;
    }
    return found;
}

const ucsd_access_t *ucsd_faulting_access(const ucsd_evidence_t *evidence)
{
    uint64_t address = 0;
    bool has_address = ucsd_bad_address(evidence, &address);

    UCSD_FOR_EACH (const ucsd_access_t, access, &evidence->record->accesses) {
        if (has_address ? address - ucsd_arch_reported_address(access->address) < access->size
                        : ucsd_is_general_fault(evidence) && access->size != 0 &&
                              !ucsd_arch_is_possible_address(access->address)) {
            return access;
        }
    }
    return has_address && is_on_users_line(evidence) ? find_by_instruction(evidence) : NULL;
}

static bool may_lie_at(const ucsd_evidence_t *evidence, const ucsd_access_t *access,
                       uint64_t address)
{
    bool is_write = strcmp(evidence->record->access ?: "", "write") == 0;
    bool is_read = evidence->record->access != NULL && !is_write;

    if (!access->is_dereference || access->base_address != 0 || access->size != 0 ||
        (is_read && access->is_only_written)) {
        return false;
    }
    return access->member_size == 0 || address - access->member_offset < access->member_size;
}

const ucsd_access_t *ucsd_only_unknown_access(const ucsd_evidence_t *evidence, uint64_t address)
{
    const ucsd_access_t *found = NULL;

    UCSD_FOR_EACH (const ucsd_access_t, access, &evidence->record->accesses) {
        if (access->is_opaque || (found != NULL && may_lie_at(evidence, access, address) &&
                                  strcmp(found->base, access->base) != 0)) {
            return NULL;
        }
        found = found == NULL && may_lie_at(evidence, access, address) ? access : found;
    }
    return is_on_users_line(evidence) ? found : NULL;
}

const char *ucsd_describe_lacks(const ucsd_evidence_t *evidence)
{
    ucsd_arena_t *arena = &evidence->record->arena;
    ucsd_list_t lacks = {0};

    UCSD_FOR_EACH (const ucsd_access_t, access, &evidence->record->accesses) {
        const char *lack = UCSD_SAY(evidence, "`%s` is %s", access->base, access->lack ?: "");

        if (access->lack != NULL && !ucsd_list_has(&lacks, lack)) {
            ucsd_list_add(&lacks, arena, lack);
        }
    }
    return lacks.count > 0 ? ucsd_list_join(&lacks, arena, " and ") : NULL;
}
