/*
 * An uncaught C++ exception. The runtime's own pointer to it is in thread-local storage that no
 * symbol names, but the frames between the throw and the abort have saved theirs on the stack.
 */
#include "analyze/rules/rules.h"
#include "symbols/demangle.h"

#define SCANNED_MAX 8192
#define COUNT_MAX   1000

/* What the Itanium ABI, as libstdc++ has it, puts before the object that was thrown. */
typedef struct {
    int32_t references;
    uint64_t type __attribute__((aligned(16))); /* in a rethrown exception_ptr, the object */
    uint64_t functions[3];
    uint64_t earlier; /* the exception that was being handled when this one was thrown */
    int32_t handlers;
    uint64_t cached[4];
    uint64_t class; /* where the unwinder's part starts */
    uint64_t unwinder[3];
} header_t;

#define CLASS_GNU_CXX UINT64_C(0x474e5543432b2b00) /* "GNUCC++", then 1 for such a rethrow */

/* One that has been handled and freed has no references left. */
static bool read_header(const ucsd_evidence_t *evidence, uint64_t address, header_t *header)
{
    if (address % _Alignof(header_t) != 0 ||
        !ucsd_space_get(evidence->space, address, header, sizeof(*header)) ||
        (header->class & ~UINT64_C(1)) != CLASS_GNU_CXX || header->handlers == 0) {
        return false;
    }
    if (header->class != CLASS_GNU_CXX) {
        uint64_t earlier = header->earlier;

        if (!ucsd_space_get(evidence->space, header->type - sizeof(*header), header,
                            sizeof(*header))) {
            return false;
        }
        header->earlier = earlier;
    }
    return header->references > 0 && header->references < COUNT_MAX;
}

/* The address of its std::type_info, or 0 unless the stack points to just one that is current. */
static uint64_t find_type(const ucsd_evidence_t *evidence, uint64_t start, uint64_t end)
{
    static const size_t parts[] = {offsetof(header_t, class), offsetof(header_t, type),
                                   sizeof(header_t)};
    header_t best = {0};
    uint64_t best_address = 0;
    uint64_t word;
    header_t header;

    for (uint64_t at = start; at < UCSD_MIN(end, start + SCANNED_MAX) &&
                              ucsd_space_get(evidence->space, at, &word, sizeof(word));
         at += sizeof(word)) {
        for (size_t i = 0; i < UCSD_COUNT(parts); i++) {
            uint64_t address = word - parts[i];

            if (!read_header(evidence, address, &header) ||
                address + offsetof(header_t, type) == best.earlier) {
                continue;
            }
            if (best_address != 0 && header.earlier != best_address + offsetof(header_t, type) &&
                header.type != best.type) {
                return 0;
            }
            best = header;
            best_address = address;
        }
    }
    return best.type;
}

static const char *name_type(const ucsd_evidence_t *evidence, uint64_t type)
{
    static const char introduction[] = "typeinfo name for ";
    uint64_t address;
    const char *mangled = type != 0 && ucsd_space_get(evidence->space, type + sizeof(void *),
                                                      &address, sizeof(address))
                              ? ucsd_read_text(evidence, address)
                              : NULL;
    const char *name =
        mangled != NULL
            ? ucsd_demangle(&evidence->record->arena,
                            UCSD_SAY(evidence, "_ZTS%s", mangled + (mangled[0] == '*')), NULL)
            : NULL;

    return name != NULL && ucsd_starts_with(name, introduction) ? name + strlen(introduction)
                                                                : NULL;
}

static const char *test_uncaught_exception(const ucsd_evidence_t *evidence)
{
    static const char *const throws[] = {"__cxa_throw", "__cxa_rethrow", "std::rethrow_exception",
                                         NULL};
    ucsd_record_t *record = evidence->record;
    const ucsd_trace_t *trace = ucsd_record_trace(record);
    size_t thrower = 0;

    while (thrower < trace->count &&
           !ucsd_starts_with_one_of(trace->frames[thrower].function ?: "", throws)) {
        thrower++;
    }
    if (!ucsd_has_aborted(evidence) || thrower == trace->count) {
        return NULL;
    }

    const ucsd_trace_t outside = {trace->frames + thrower, trace->count - thrower, trace->end};
    const char *type =
        evidence->space != NULL
            ? name_type(evidence, find_type(evidence, trace->frames->sp, outside.frames->sp))
            : NULL;
    return UCSD_SAY(evidence, "a C++ exception%s was not caught; it was thrown in %s",
                    type != NULL ? UCSD_SAY(evidence, " of type %s", type) : "",
                    ucsd_trace_place(&outside, record->directory, &record->arena));
}

const ucsd_rule_t ucsd_rule_uncaught_exception = {
    .name = "uncaught-exception",
    .needs = UCSD_SOURCE_CORE,
    .test = test_uncaught_exception,
    .remedy = "fix what made it throw, or catch it; the message above may say more",
};
