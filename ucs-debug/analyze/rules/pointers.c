/*
 * Bad pointers and indices. An expression of the failing line is named only where the address that
 * it works out to is the one that faulted, or where what is said of it is true in any case.
 */
#include "analyze/rules/access.h"
#include "util/files.h"

/* A loop that runs off a block faults within one of its strides. */
#define OVERRUN_REACH 65536

static const char *verb_of(const ucsd_evidence_t *evidence)
{
    return evidence->record->access ?: "access";
}

static const char *name_null(const ucsd_evidence_t *evidence, uint64_t address)
{
    const ucsd_access_t *access = ucsd_faulting_access(evidence);
    const char *lacks = ucsd_describe_lacks(evidence);

    if (access != NULL && access->lack != NULL && !access->is_scalar) {
        return UCSD_SAY(evidence, ": `%s` is %s in `%s`", access->base, access->lack,
                        access->expression);
    }
    if (lacks != NULL) {
        return UCSD_SAY(evidence, ": %s", lacks);
    }

    access = ucsd_only_unknown_access(evidence, address);
    if (access == NULL) {
        return "";
    }

    /* A member's offset is as good as its address. Without one, we have only ruled out the rest. */
    return access->member_offset != 0
               ? UCSD_SAY(evidence, ": `%s` is null in `%s`", access->base, access->expression)
               : UCSD_SAY(evidence, ": on that line only `%s` can be null", access->base);
}

/* A stream that the C library finds null was most likely never opened. */
static const char *explain_null_stream(const ucsd_evidence_t *evidence)
{
    static const char *const calls[] = {"fprintf", "fscanf",  "fread",  "fwrite", "fgets", "fputs",
                                        "fputc",   "fgetc",   "getc",   "fclose", "fseek", "ftell",
                                        "feof",    "getline", "rewind", NULL};
    ucsd_record_t *record = evidence->record;
    const char *call = ucsd_trace_libc_call(ucsd_record_trace(record), &record->arena);
    int error = record->last_moments != NULL ? record->last_moments->clues.error : 0;

    return ucsd_is_one_of(call ?: "", calls) && (error == ENOENT || error == EACCES)
               ? UCSD_SAY(evidence, "; errno is \"%s\", as after an fopen() that failed",
                          strerror(error))
               : "";
}

static const char *test_null_pointer(const ucsd_evidence_t *evidence)
{
    const ucsd_access_t *access = ucsd_faulting_access(evidence);
    uint64_t address;

    if (!ucsd_fault_address(evidence, SIGSEGV, &address)) {
        return NULL;
    }

    /* The last element of an empty vector lies just below null. */
    bool is_below = address > UINT64_MAX - UCSD_NULL_REACH && ucsd_describe_lacks(evidence) != NULL;
    if (address >= UCSD_NULL_REACH && !is_below && (access == NULL || access->lack == NULL)) {
        return NULL;
    }
    return UCSD_SAY(evidence, "%s through a null pointer%s%s%s", verb_of(evidence),
                    address != 0 ? UCSD_SAY(evidence, ", at offset %s0x%lx", is_below ? "-" : "",
                                            is_below ? -address : address)
                                 : "",
                    name_null(evidence, address), explain_null_stream(evidence));
}

static const char *advise_on_null(const ucsd_evidence_t *evidence)
{
    return evidence->record->has_bad_mpi_argument
               ? "correct the argument that is wrong, which this MPI has used without a check"
               : "look for an allocation that failed, or a pointer that was never set";
}

const ucsd_rule_t ucsd_rule_null_pointer = {
    .name = "null-pointer",
    .needs = UCSD_SOURCE_LOG,
    .test = test_null_pointer,
    .advise = advise_on_null,
};

/* An array that is not there has stale bounds, so its elements may seem to lie anywhere. */
static const char *test_unallocated_array(const ucsd_evidence_t *evidence)
{
    bool is_fault = ucsd_is_signal(evidence, SIGSEGV) && evidence->record->signal->si_code > 0;

    UCSD_FOR_EACH (const ucsd_access_t, access, &evidence->record->accesses) {
        if (is_fault && ucsd_starts_with(access->lack ?: "", "not ") &&
            strcmp(access->base, access->expression) != 0 &&
            ucsd_faulting_access(evidence) == NULL) {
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

/* The instruction adds an index to a pointer that is good, but the source does not say which. */
static const char *describe_nameless_index(const ucsd_evidence_t *evidence)
{
    ucsd_memory_operand_t operand = ucsd_bad_operand(evidence);
    const ucsd_kept_mapping_t *block = ucsd_mapping_at(evidence, operand.base);

    if (operand.scale == 0 || !ucsd_has_memory_at(evidence, operand.base) ||
        ucsd_has_memory_at(evidence, operand.address) ||
        operand.address - block->range.end < OVERRUN_REACH ||
        block->range.start - operand.address < OVERRUN_REACH) {
        return NULL;
    }
    return UCSD_SAY(evidence, "%s out of bounds: an index leads %s", verb_of(evidence),
                    describe_distance(evidence, operand.address, block));
}

static const char *test_bad_index(const ucsd_evidence_t *evidence)
{
    const ucsd_access_t *access = ucsd_faulting_access(evidence);

    if (access == NULL || access->indices == NULL) {
        return describe_nameless_index(evidence);
    }

    const char *start = UCSD_SAY(evidence, "%s out of bounds: in `%s` the index is %s%s",
                                 verb_of(evidence), access->expression, access->indices,
                                 access->has_wrapped ? ", having wrapped around in 32 bits" : "");
    if (access->is_out_of_bounds && access->bounds != NULL) {
        return UCSD_SAY(evidence, "%s, and `%s` has %s", start, access->base, access->bounds);
    }

    const ucsd_kept_mapping_t *block = ucsd_mapping_at(evidence, access->base_address);
    if (access->bounds != NULL || !ucsd_has_memory_at(evidence, access->base_address) ||
        ucsd_range_holds(block->range, access->address)) {
        return NULL;
    }
    return UCSD_SAY(evidence, "%s, %s that `%s` points into", start,
                    describe_distance(evidence, access->address, block), access->base);
}

static const char *advise_on_index(const ucsd_evidence_t *evidence)
{
    const ucsd_access_t *access = ucsd_faulting_access(evidence);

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

/* A pointer of the line that leads close to the fault, as through a cast or in what it is given to.
 */
static const ucsd_access_t *find_pointer_near(const ucsd_evidence_t *evidence, uint64_t address)
{
    UCSD_FOR_EACH (const ucsd_access_t, access, &evidence->record->accesses) {
        if (access->base_address != 0 &&
            address - ucsd_arch_reported_address(access->base_address) < ucsd_page_size()) {
            return access;
        }
    }
    return NULL;
}

/* One that a loop has moved along has merely left its block. */
static bool is_wild(const ucsd_evidence_t *evidence, const ucsd_access_t *access)
{
    uint64_t step = UCSD_MAX(access->size, sizeof(uint64_t));

    return access->base_address != 0 && evidence->record->mappings != NULL &&
           !ucsd_has_memory_at(evidence, access->base_address) &&
           !ucsd_has_memory_at(evidence, access->base_address - step) &&
           !ucsd_has_memory_at(evidence, access->base_address + step);
}

static const char *test_wild_pointer(const ucsd_evidence_t *evidence)
{
    const ucsd_access_t *access = ucsd_faulting_access(evidence);
    uint64_t address = 0;
    bool has_address = ucsd_bad_address(evidence, &address);

    if (access != NULL) {
        return is_wild(evidence, access) ? UCSD_SAY(evidence,
                                                    "%s through a wild pointer: in `%s`, `%s` "
                                                    "points to 0x%lx, where there is no memory",
                                                    verb_of(evidence), access->expression,
                                                    access->base, access->base_address)
                                         : NULL;
    }

    access = has_address && ucsd_mapping_at(evidence, address) == NULL
                 ? find_pointer_near(evidence, address)
                 : NULL;
    if (access != NULL && is_wild(evidence, access)) {
        return UCSD_SAY(evidence,
                        "%s through a wild pointer: `%s` points to 0x%lx, where there is no memory",
                        verb_of(evidence), access->base, access->base_address);
    }
    return has_address && ucsd_is_general_fault(evidence)
               ? UCSD_SAY(evidence,
                          "access through a wild pointer, or far out of bounds: no memory can be "
                          "at 0x%lx",
                          address)
               : NULL;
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
        if (ucsd_range_holds(block->range, access->base_address) && !access->is_scalar &&
            strcmp(access->base, "this") != 0) {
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

    while (ucsd_has_memory_at(evidence, run.range.start - 1)) {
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

static bool is_write_to_readable(const ucsd_evidence_t *evidence, uint64_t address)
{
    return evidence->record->signal->si_code == SEGV_ACCERR &&
           strcmp(verb_of(evidence), "write") == 0 && ucsd_has_memory_at(evidence, address);
}

/* A large block often lies just below a library, whose first pages can only be read. */
static bool has_run_into_constants(const ucsd_evidence_t *evidence, uint64_t address)
{
    const ucsd_kept_mapping_t *mapping = ucsd_mapping_at(evidence, address);

    if (!is_write_to_readable(evidence, address) || mapping->path[0] != '/' ||
        mapping->file_offset != 0 || find_array_in(evidence, mapping) != NULL) {
        return false;
    }
    return ucsd_has_memory_at(evidence, mapping->range.start - 1) &&
           address - mapping->range.start < ucsd_page_size();
}

/* Optimized code often keeps no index, but the fault lies where a loop leaves its block. */
static const char *test_overrun(const ucsd_evidence_t *evidence)
{
    const ucsd_vector_t *mappings = evidence->record->mappings;
    uint64_t address;

    if (!ucsd_fault_address(evidence, SIGSEGV, &address) || mappings == NULL ||
        (ucsd_has_memory_at(evidence, address) && !has_run_into_constants(evidence, address))) {
        return NULL;
    }

    const ucsd_kept_mapping_t *nearest = NULL;
    uint64_t least = OVERRUN_REACH;
    for (size_t i = 0; i < mappings->count; i++) {
        const ucsd_kept_mapping_t *block = ucsd_vector_at(mappings, i);
        uint64_t distance =
            address >= block->range.end ? address - block->range.end : block->range.start - address;

        if (distance < least && !block->is_inaccessible && !block->is_executable &&
            !ucsd_range_holds(block->range, address)) {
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

static const char *test_read_only(const ucsd_evidence_t *evidence)
{
    uint64_t address;

    if (!ucsd_fault_address(evidence, SIGSEGV, &address) ||
        !is_write_to_readable(evidence, address)) {
        return NULL;
    }

    const ucsd_kept_mapping_t *mapping = ucsd_mapping_at(evidence, address);
    const ucsd_access_t *access =
        ucsd_faulting_access(evidence) ?: find_pointer_near(evidence, address);
    const char *where =
        mapping->path[0] == '/' ? UCSD_SAY(evidence, " of %s", ucsd_basename(mapping->path)) : "";
    if (access == NULL || !ucsd_range_holds(mapping->range, access->base_address)) {
        return UCSD_SAY(evidence, "write to read-only memory%s", where);
    }
    return UCSD_SAY(evidence, "write to read-only memory%s: `%s` %s a constant", where,
                    access->base, access->is_scalar ? "is" : "points to");
}

const ucsd_rule_t ucsd_rule_read_only = {
    .name = "read-only",
    .needs = UCSD_SOURCE_CORE,
    .test = test_read_only,
    .remedy = "look for a literal or a constant that is passed where a variable is needed",
};

static const char *test_misaligned(const ucsd_evidence_t *evidence)
{
    const unsigned vector_size_min = 16;
    ucsd_operands_t operands =
        ucsd_is_general_fault(evidence) ? ucsd_faulting_operands(evidence) : (ucsd_operands_t){0};
    const ucsd_memory_operand_t *memory = operands.memory;

    if (operands.memory_count != 1 || memory->size < vector_size_min ||
        (memory->size & (memory->size - 1)) != 0 || memory->address % memory->size == 0 ||
        !ucsd_has_memory_at(evidence, memory->address)) {
        return NULL;
    }

    const ucsd_access_t *access = find_pointer_near(evidence, memory->address);
    return UCSD_SAY(evidence,
                    "misaligned access: a vector instruction needs a multiple of %u, and %s 0x%lx",
                    memory->size,
                    access != NULL && access->base_address == memory->address
                        ? UCSD_SAY(evidence, "`%s` points to", access->base)
                        : "the address is",
                    memory->address);
}

const ucsd_rule_t ucsd_rule_misaligned = {
    .name = "misaligned",
    .needs = UCSD_SOURCE_CORE,
    .test = test_misaligned,
    .remedy =
        "allocate it with posix_memalign(), and look for a cast to a type with more alignment",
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
