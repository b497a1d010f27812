/*
 * Bad pointers and indices. An expression of the failing line is named only where the address that
 * it works out to is the one that faulted, or where what is said of it is true in any case.
 */
#include "analyze/rules/rules.h"
#include "util/files.h"

/* The kernel maps nothing below this, so a member or an element of a null pointer lies there. */
#define NULL_REACH 65536

/* A loop that runs off a block faults within one of its strides. */
#define OVERRUN_REACH 65536

static bool is_readable(const ucsd_evidence_t *evidence, uint64_t address)
{
    const ucsd_kept_mapping_t *mapping = ucsd_mapping_at(evidence, address);

    return mapping != NULL && !mapping->is_inaccessible;
}

/* For an address that no process can have, the kernel does not say which it was. */
static bool is_general_fault(const ucsd_evidence_t *evidence)
{
    return (ucsd_is_signal(evidence, SIGSEGV) || ucsd_is_signal(evidence, SIGBUS)) &&
           evidence->record->signal->si_code == SI_KERNEL;
}

static const ucsd_access_t *find_faulting_access(const ucsd_evidence_t *evidence)
{
    uint64_t address = 0;
    bool has_address = ucsd_fault_address(evidence, SIGSEGV, &address);

    UCSD_FOR_EACH (const ucsd_access_t, access, &evidence->record->accesses) {
        if (has_address ? address - access->address < access->size
                        : is_general_fault(evidence) && access->size != 0 &&
                              !ucsd_arch_is_possible_address(access->address)) {
            return access;
        }
    }
    return NULL;
}

static const char *describe_lacks(const ucsd_evidence_t *evidence)
{
    ucsd_arena_t *arena = &evidence->record->arena;
    const ucsd_access_t *faulting = find_faulting_access(evidence);
    ucsd_list_t lacks = {0};

    if (faulting != NULL && faulting->lack != NULL) {
        return UCSD_SAY(evidence, ": `%s` is %s in `%s`", faulting->base, faulting->lack,
                        faulting->expression);
    }
    UCSD_FOR_EACH (const ucsd_access_t, access, &evidence->record->accesses) {
        const char *lack = UCSD_SAY(evidence, "`%s` is %s", access->base, access->lack ?: "");

        if (access->lack != NULL && !ucsd_list_has(&lacks, lack)) {
            ucsd_list_add(&lacks, arena, lack);
        }
    }
    return lacks.count > 0 ? UCSD_SAY(evidence, ": %s", ucsd_list_join(&lacks, arena, " and "))
                           : "";
}

static const char *verb_of(const ucsd_evidence_t *evidence)
{
    return evidence->record->access ?: "access";
}

static const char *test_null_pointer(const ucsd_evidence_t *evidence)
{
    const ucsd_access_t *access = find_faulting_access(evidence);
    uint64_t address;

    if (!ucsd_fault_address(evidence, SIGSEGV, &address) ||
        (address >= NULL_REACH && (access == NULL || access->lack == NULL))) {
        return NULL;
    }
    return UCSD_SAY(evidence, "%s through a null pointer%s%s", verb_of(evidence),
                    address != 0 ? UCSD_SAY(evidence, ", at offset 0x%lx", address) : "",
                    describe_lacks(evidence));
}

const ucsd_rule_t ucsd_rule_null_pointer = {
    .name = "null-pointer",
    .needs = UCSD_SOURCE_LOG,
    .test = test_null_pointer,
    .remedy = "look for an allocation that failed, or a pointer that was never set",
};

/* An array that is not there has stale bounds, so its elements may seem to lie anywhere. */
static const char *test_unallocated_array(const ucsd_evidence_t *evidence)
{
    bool is_fault = ucsd_is_signal(evidence, SIGSEGV) && evidence->record->signal->si_code > 0;

    UCSD_FOR_EACH (const ucsd_access_t, access, &evidence->record->accesses) {
        if (is_fault && ucsd_starts_with(access->lack ?: "", "not ") &&
            find_faulting_access(evidence) == NULL) {
            return UCSD_SAY(evidence, "`%s` is %s, and this line uses `%s`", access->base,
                            access->lack, access->expression);
        }
    }
    return NULL;
}

const ucsd_rule_t ucsd_rule_unallocated_array = {
    .name = "null-pointer",
    .needs = UCSD_SOURCE_CORE,
    .test = test_unallocated_array,
    .remedy = "look for an allocation that failed or was skipped",
};

static const char *name_block(const ucsd_evidence_t *evidence, const ucsd_kept_mapping_t *block)
{
    const char *size =
        ucsd_size_text(block->range.end - block->range.start, &evidence->record->arena);

    if (strcmp(block->path, "[heap]") == 0) {
        return "the heap";
    }
    return block->path[0] == '/' ? UCSD_SAY(evidence, "the %s that are mapped from %s", size,
                                            ucsd_basename(block->path))
                                 : UCSD_SAY(evidence, "a block of %s", size);
}

static const char *describe_distance(const ucsd_evidence_t *evidence, uint64_t address,
                                     const ucsd_kept_mapping_t *block)
{
    bool is_past = address >= block->range.end;
    uint64_t distance = is_past ? address - block->range.end : block->range.start - address;

    return UCSD_SAY(evidence, "%s %s of %s",
                    distance == 0 ? "just" : ucsd_size_text(distance, &evidence->record->arena),
                    is_past ? "past the end" : "before the start", name_block(evidence, block));
}

static const char *test_bad_index(const ucsd_evidence_t *evidence)
{
    const ucsd_access_t *access = find_faulting_access(evidence);

    if (access == NULL || access->indices == NULL) {
        return NULL;
    }

    const char *start = UCSD_SAY(evidence, "%s out of bounds: in `%s` the index is %s%s",
                                 verb_of(evidence), access->expression, access->indices,
                                 access->has_wrapped ? ", having wrapped around in 32 bits" : "");
    if (access->is_out_of_bounds && access->bounds != NULL) {
        return UCSD_SAY(evidence, "%s, and `%s` has %s", start, access->base, access->bounds);
    }

    const ucsd_kept_mapping_t *block = ucsd_mapping_at(evidence, access->base_address);
    if (access->bounds != NULL || !is_readable(evidence, access->base_address) ||
        ucsd_range_holds(block->range, access->address)) {
        return NULL;
    }
    return UCSD_SAY(evidence, "%s, %s that `%s` points into", start,
                    describe_distance(evidence, access->address, block), access->base);
}

static const char *advise_on_index(const ucsd_evidence_t *evidence)
{
    const ucsd_access_t *access = find_faulting_access(evidence);

    return access != NULL && access->has_wrapped
               ? "work that index out in a type of 64 bits"
               : "check where the index or the loop's limit comes from";
}

const ucsd_rule_t ucsd_rule_bad_index = {
    .name = "out-of-bounds",
    .needs = UCSD_SOURCE_CORE,
    .test = test_bad_index,
    .advise = advise_on_index,
};

static const char *test_wild_pointer(const ucsd_evidence_t *evidence)
{
    const ucsd_access_t *access = find_faulting_access(evidence);

    if (access == NULL || access->base_address == 0 || evidence->record->mappings == NULL ||
        is_readable(evidence, access->base_address)) {
        return NULL;
    }

    /* One that a loop has moved along has merely left its block. */
    if (is_readable(evidence, access->base_address - access->size) ||
        is_readable(evidence, access->base_address + access->size)) {
        return NULL;
    }
    return UCSD_SAY(
        evidence,
        "%s through a wild pointer: in `%s`, `%s` points to 0x%lx, where there is no memory",
        verb_of(evidence), access->expression, access->base, access->base_address);
}

const ucsd_rule_t ucsd_rule_wild_pointer = {
    .name = "wild-pointer",
    .needs = UCSD_SOURCE_CORE,
    .test = test_wild_pointer,
    .remedy = "look for a pointer that was never set, was freed, or was overwritten",
};

/* The one array of the line that lies in @a block, or NULL. */
static const ucsd_access_t *find_array_in(const ucsd_evidence_t *evidence,
                                          const ucsd_kept_mapping_t *block)
{
    const ucsd_access_t *found = NULL;

    UCSD_FOR_EACH (const ucsd_access_t, access, &evidence->record->accesses) {
        if (ucsd_range_holds(block->range, access->base_address)) {
            if (found != NULL && strcmp(found->base, access->base) != 0) {
                return NULL;
            }
            found = access;
        }
    }
    return found;
}

/* Large blocks lie side by side, so a loop may have run through its neighbours up to @a last. */
static const ucsd_access_t *find_array_below(const ucsd_evidence_t *evidence,
                                             const ucsd_kept_mapping_t *last)
{
    ucsd_kept_mapping_t run = *last;

    while (is_readable(evidence, run.range.start - 1)) {
        run.range.start = ucsd_mapping_at(evidence, run.range.start - 1)->range.start;
    }
    return find_array_in(evidence, &run);
}

static bool holds_pointer_into(const ucsd_evidence_t *evidence, const ucsd_kept_mapping_t *block)
{
    const ucsd_regs_t *regs = &ucsd_record_thread(evidence->record, 0)->regs;

    for (int reg = 0; reg < UCSD_REG_COUNT; reg++) {
        if ((regs->known >> reg & 1) != 0 && ucsd_range_holds(block->range, regs->value[reg])) {
            return true;
        }
    }
    return false;
}

/* Whether the program has been working in @a block, rather than being next to it by chance. */
static bool is_in_use(const ucsd_evidence_t *evidence, const ucsd_kept_mapping_t *block,
                      uint64_t address)
{
    const ucsd_kept_mapping_t *reserved = ucsd_mapping_at(evidence, address);

    if (find_array_in(evidence, block) != NULL) {
        return true;
    }

    /* A pointer to the start of reserved memory was handed out, and did not stray there. */
    return block->path[0] != '/' && (reserved == NULL || holds_pointer_into(evidence, block));
}

/* Optimized code often keeps no index, but the fault lies where a loop leaves its block. */
static const char *test_overrun(const ucsd_evidence_t *evidence)
{
    const ucsd_vector_t *mappings = evidence->record->mappings;
    uint64_t address;

    if (!ucsd_fault_address(evidence, SIGSEGV, &address) || mappings == NULL ||
        is_readable(evidence, address)) {
        return NULL;
    }

    const ucsd_kept_mapping_t *nearest = NULL;
    uint64_t least = OVERRUN_REACH;
    for (size_t i = 0; i < mappings->count; i++) {
        const ucsd_kept_mapping_t *block = ucsd_vector_at(mappings, i);
        uint64_t distance =
            address >= block->range.end ? address - block->range.end : block->range.start - address;

        if (distance < least && !block->is_inaccessible && !block->is_executable) {
            nearest = block;
            least = distance;
        }
    }
    if (nearest == NULL) {
        return NULL;
    }

    const ucsd_access_t *array = find_array_in(evidence, nearest);
    const ucsd_access_t *below =
        address == nearest->range.end ? find_array_below(evidence, nearest) : NULL;
    if (array == NULL && below != NULL) {
        return UCSD_SAY(evidence, "%s past the end of `%s`%s%s, and through the memory after it",
                        verb_of(evidence), below->base, below->bounds != NULL ? ", of " : "",
                        below->bounds ?: "");
    }
    if (!is_in_use(evidence, nearest, address)) {
        return NULL;
    }

    const char *distance = describe_distance(evidence, address, nearest);
    if (array == NULL) {
        return UCSD_SAY(evidence, "%s %s", verb_of(evidence), distance);
    }
    if (array->bounds == NULL) {
        return UCSD_SAY(evidence, "%s %s, which `%s` points into", verb_of(evidence), distance,
                        array->base);
    }
    return UCSD_SAY(evidence, "%s %s, which holds `%s`, of %s", verb_of(evidence), distance,
                    array->base, array->bounds);
}

const ucsd_rule_t ucsd_rule_overrun = {
    .name = "out-of-bounds",
    .needs = UCSD_SOURCE_CORE,
    .test = test_overrun,
    .advise = advise_on_index,
};

/* Whether the parent has told the kernel to leave @a address out of its children. */
static bool is_kept_from_children(const ucsd_evidence_t *evidence, uint64_t address)
{
    ucsd_arena_t *arena = &evidence->record->arena;
    const char *maps =
        ucsd_file_text(arena, UCSD_SAY(evidence, "/proc/%d/smaps", evidence->record->forked_from));
    ucsd_list_t lines = ucsd_list_split(maps ?: "", arena, "\n");
    bool holds_address = false;

    UCSD_FOR_EACH (const char, line, &lines) {
        char *end;
        uint64_t start = strtoull(line, &end, 16);

        if (*end == '-') {
            holds_address = address >= start && address < strtoull(end + 1, NULL, 16);
        } else if (holds_address && ucsd_starts_with(line, "VmFlags:")) {
            return strstr(line, " dc") != NULL;
        }
    }
    return false;
}

static const char *test_not_inherited(const ucsd_evidence_t *evidence)
{
    uint64_t address;

    if (evidence->record->forked_from == 0 || !ucsd_fault_address(evidence, SIGSEGV, &address) ||
        !is_kept_from_children(evidence, address)) {
        return NULL;
    }
    return UCSD_SAY(evidence,
                    "0x%lx is in memory that was not inherited: the parent marked it "
                    "MADV_DONTFORK, as is done to registered memory",
                    address);
}

const ucsd_rule_t ucsd_rule_not_inherited = {
    .name = "not-inherited",
    .needs = UCSD_SOURCE_LIVE,
    .test = test_not_inherited,
    .remedy = "start the child with posix_spawn(), or before MPI_Init",
};
