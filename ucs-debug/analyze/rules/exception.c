/*
 * An uncaught C++ exception. The runtime's own pointer to it is in thread-local storage that no
 * symbol names, but the frames between the throw and the abort have saved theirs on the stack.
 */
#include "analyze/rules/rules.h"
#include "model/names.h"
#include "symbols/demangle.h"

#define SCANNED_MAX 8192
#define BASES_MAX   16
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
static bool read_header(const ucsd_evidence_t *evidence, uint64_t address, header_t *header,
                        uint64_t *object_p)
{
    if (address % _Alignof(header_t) != 0 ||
        !ucsd_space_get(evidence->space, address, header, sizeof(*header)) ||
        (header->class & ~UINT64_C(1)) != CLASS_GNU_CXX || header->handlers == 0) {
        return false;
    }
    uint64_t object = address + sizeof(*header);
    if (header->class != CLASS_GNU_CXX) {
        uint64_t earlier = header->earlier;

        object = header->type;
        if (!ucsd_space_get(evidence->space, object - sizeof(*header), header, sizeof(*header))) {
            return false;
        }
        header->earlier = earlier;
    }
    *object_p = object;
    return header->references > 0 && header->references < COUNT_MAX;
}

typedef struct {
    uint64_t type; /* the address of its std::type_info */
    uint64_t object;
} thrown_t;

/* All zeros unless the stack points to just one that is current. */
static thrown_t find_thrown(const ucsd_evidence_t *evidence, uint64_t start, uint64_t end)
{
    static const size_t parts[] = {offsetof(header_t, class), offsetof(header_t, type),
                                   sizeof(header_t)};
    header_t best = {0};
    uint64_t best_address = 0;
    uint64_t best_object = 0;
    uint64_t object;
    uint64_t word;
    header_t header;

    for (uint64_t at = start; at < UCSD_MIN(end, start + SCANNED_MAX) &&
                              ucsd_space_get(evidence->space, at, &word, sizeof(word));
         at += sizeof(word)) {
        for (size_t i = 0; i < UCSD_COUNT(parts); i++) {
            uint64_t address = word - parts[i];

            if (!read_header(evidence, address, &header, &object) ||
                address + offsetof(header_t, type) == best.earlier) {
                continue;
            }
            if (best_address != 0 && header.earlier != best_address + offsetof(header_t, type) &&
                header.type != best.type) {
                return (thrown_t){0};
            }
            best = header;
            best_object = object;
            best_address = address;
        }
    }
    return (thrown_t){best.type, best_object};
}

const char *ucsd_name_cxx_type(const ucsd_evidence_t *evidence, uint64_t type)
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

    return name != NULL && ucsd_starts_with(name, introduction)
               ? ucsd_short_type(name + strlen(introduction), &evidence->record->arena)
               : NULL;
}

/*
 * Calling what() would run the program's code. But most exceptions derive, by single inheritance,
 * from one of two classes that keep their message right after the pointer to their virtual table.
 */
static const char *read_message(const ucsd_evidence_t *evidence, thrown_t thrown)
{
    const size_t word = sizeof(uint64_t);
    uint64_t type = thrown.type;
    uint64_t message;

    for (int depth = 0; depth < BASES_MAX; depth++) {
        const char *name = ucsd_name_cxx_type(evidence, type);

        if (name == NULL) {
            return NULL;
        }
        if (depth == 0 && (strcmp(name, "char const*") == 0 || strcmp(name, "char*") == 0 ||
                           strcmp(name, "std::string") == 0)) {
            return ucsd_space_get(evidence->space, thrown.object, &message, word)
                       ? ucsd_read_text(evidence, message)
                       : NULL;
        }
        if (strcmp(name, "std::runtime_error") == 0 || strcmp(name, "std::logic_error") == 0) {
            return ucsd_space_get(evidence->space, thrown.object + word, &message, word)
                       ? ucsd_read_text(evidence, message)
                       : NULL;
        }

        /* The type_info's own type says whether a pointer to that of its only base follows. */
        uint64_t table;
        uint64_t own_type;
        if (!ucsd_space_get(evidence->space, type, &table, word) ||
            !ucsd_space_get(evidence->space, table - word, &own_type, word) ||
            strcmp(ucsd_name_cxx_type(evidence, own_type) ?: "",
                   "__cxxabiv1::__si_class_type_info") != 0 ||
            !ucsd_space_get(evidence->space, type + 2 * word, &type, word)) {
            return NULL;
        }
    }
    return NULL;
}

ucsd_exception_t ucsd_read_caught_exception(const ucsd_evidence_t *evidence, uint64_t address)
{
    header_t header;
    uint64_t object;

    if (address == 0 ||
        !read_header(evidence, address - offsetof(header_t, type), &header, &object)) {
        return (ucsd_exception_t){0};
    }

    const char *message =
        evidence->may_quote_values ? read_message(evidence, (thrown_t){header.type, object}) : NULL;
    return (ucsd_exception_t){ucsd_name_cxx_type(evidence, header.type),
                              message != NULL ? ucsd_quote_line(message, &evidence->record->arena)
                                              : NULL,
                              object, header.type};
}

/* Any other class knows its own message, and libstdc++ has printed that on its way to abort(). */
static const char *find_printed_message(const ucsd_record_t *record, const char *type)
{
    static const char label[] = "what():";

    UCSD_FOR_EACH (const char, line, &record->last_words.lines) {
        const char *found = strstr(line, label);
        const char *message =
            found != NULL ? found + strlen(label) + strspn(found + strlen(label), " ") : "";

        if (message[0] != '\0' && strcmp(message, type ?: "") != 0) {
            return message;
        }
    }
    return NULL;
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
    thrown_t thrown = evidence->space != NULL
                          ? find_thrown(evidence, trace->frames->sp, outside.frames->sp)
                          : (thrown_t){0};
    const char *type = ucsd_name_cxx_type(evidence, thrown.type);
    const char *message = evidence->space != NULL && evidence->may_quote_values
                              ? read_message(evidence, thrown)
                              : NULL;

    message = message ?: find_printed_message(record, type);
    return UCSD_SAY(evidence, "a C++ exception%s was not caught; it was thrown in %s%s",
                    type != NULL ? UCSD_SAY(evidence, " of type %s", type) : "",
                    ucsd_trace_place(&outside, record->directory, &record->arena),
                    message != NULL ? UCSD_SAY(evidence, ", and says \"%s\"", message) : "");
}

const ucsd_rule_t ucsd_rule_uncaught_exception = {
    .name = "uncaught-exception",
    .needs = UCSD_SOURCE_CORE,
    .test = test_uncaught_exception,
    .remedy = "fix what made it throw, or catch it",
};
