/* What glibc found wrong. It keeps the message of its last abort in __abort_msg, for debuggers. */
#include "analyze/rules/rules.h"
#include "symbols/elf_names.h"
#include "unwind/module.h"

/* The name of a template can take kilobytes before an assertion's condition. */
#define MESSAGE_SIZE_MAX    (64 << 10)
#define SHORT_ASSERTION_MAX 60

#define FIND_THE_WRITE                                                                             \
    "the damage was done earlier; find it with valgrind, or build with -fsanitize=address"

/* Empty if the process has not aborted, or glibc has said nothing. */
static const char *abort_message(const ucsd_evidence_t *evidence)
{
    if (!ucsd_has_aborted(evidence)) {
        return "";
    }

    const ucsd_kept_mapping_t *mapping = ucsd_next_library(evidence, NULL, UCSD_LIBRARY_LIBC);
    while (mapping != NULL && !ucsd_starts_with(ucsd_basename(mapping->path), "libc")) {
        mapping = ucsd_next_library(evidence, mapping, UCSD_LIBRARY_LIBC); /* past libpthread */
    }

    const ucsd_module_t *libc =
        mapping != NULL ? ucsd_module_at(evidence->space, mapping->range.start) : NULL;
    UCSD_AUTO(ucsd_fd_cleanup)
    int fd = libc != NULL ? evidence->space->ops->open_file(evidence->space, libc) : -1;
    ucsd_elf_name_t variable;
    uint64_t message = 0;

    /* It points to the message's size, an int, and the text after that. */
    if (libc == NULL || !ucsd_elf_find_name(fd, "__abort_msg", &variable) ||
        !ucsd_space_get(evidence->space, libc->bias + variable.value, &message, sizeof(message)) ||
        message == 0) {
        return "";
    }

    unsigned size = 0;
    ucsd_space_get(evidence->space, message, &size, sizeof(size));
    size = UCSD_MIN(UCSD_MAX(size, sizeof(size)) - sizeof(size), MESSAGE_SIZE_MAX);

    char *text = UCSD_NEW_ARRAY(&evidence->record->arena, char, size + 1);
    if (!ucsd_space_get(evidence->space, message + sizeof(size), text, size)) {
        return "";
    }
    text[strcspn(text, "\n")] = '\0';
    return ucsd_quote_line(strstr(text, "malloc.c:") == NULL ? strstr(text, "Assertion `") ?: text
                                                             : text,
                           &evidence->record->arena);
}

static bool is_about_heap(const char *message)
{
    static const char *const starts[] = {"free()",
                                         "malloc",
                                         "realloc()",
                                         "double free",
                                         "corrupted",
                                         "munmap_chunk",
                                         "mremap_chunk",
                                         "invalid fastbin",
                                         "unsorted double",
                                         "int_mallinfo",
                                         "break adjusted",
                                         "Fatal glibc error: malloc",
                                         NULL};

    return ucsd_starts_with_one_of(message, starts) || strstr(message, "malloc.c:") != NULL;
}

static const char *test_heap_check(const ucsd_evidence_t *evidence)
{
    const char *message = abort_message(evidence);

    return is_about_heap(message)
               ? UCSD_SAY(evidence, "the heap is corrupt; glibc says \"%s\"", message)
               : NULL;
}

const ucsd_rule_t ucsd_rule_heap_check = {
    .name = "heap-corruption",
    .needs = UCSD_SOURCE_CORE,
    .test = test_heap_check,
    .remedy = FIND_THE_WRITE,
};

static const char *test_buffer_overflow(const ucsd_evidence_t *evidence)
{
    const char *message = abort_message(evidence);

    return ucsd_starts_with(message, "*** ")
               ? UCSD_SAY(evidence, "a buffer was overrun; glibc says \"%s\"", message)
               : NULL;
}

const ucsd_rule_t ucsd_rule_buffer_overflow = {
    .name = "buffer-overflow",
    .needs = UCSD_SOURCE_CORE,
    .test = test_buffer_overflow,
    .remedy = "check the sizes of the arrays in the innermost function of yours",
};

static const char *test_assertion(const ucsd_evidence_t *evidence)
{
    if (!ucsd_has_aborted(evidence) ||
        !ucsd_trace_has_function(ucsd_record_trace(evidence->record), "__assert_")) {
        return NULL;
    }

    const char *message = abort_message(evidence);
    if (message[0] == '\0') {
        return "an assertion failed";
    }
    bool speaks_for_itself =
        ucsd_starts_with(message, "Assertion ") && strlen(message) > SHORT_ASSERTION_MAX;
    return UCSD_SAY(evidence, "%sglibc says \"%s\"",
                    speaks_for_itself ? "" : "an assertion failed; ", message);
}

const ucsd_rule_t ucsd_rule_assertion = {
    .name = "assertion",
    .needs = UCSD_SOURCE_CORE,
    .test = test_assertion,
    .remedy = "find out why that condition does not hold",
};

/* The allocator touches only its own lists, and the header of what it is given. */
static const char *test_fault_in_malloc(const ucsd_evidence_t *evidence)
{
    static const char *const entries[] = {"malloc",         "calloc",        "realloc",
                                          "free",           "cfree",         "memalign",
                                          "posix_memalign", "aligned_alloc", NULL};
    const ucsd_trace_t *trace = ucsd_record_trace(evidence->record);
    bool is_fault = (ucsd_is_signal(evidence, SIGSEGV) || ucsd_is_signal(evidence, SIGBUS)) &&
                    evidence->record->signal->si_code > 0;

    for (size_t i = 0;
         is_fault && i < trace->count && ucsd_module_is(trace->frames[i].module, UCSD_LIBRARY_LIBC);
         i++) {
        const char *name = trace->frames[i].function ?: "";

        name = strstr(name, "__libc_") != NULL ? strstr(name, "__libc_") + strlen("__libc_") : name;
        if (ucsd_is_one_of(name, entries)) {
            return UCSD_SAY(evidence,
                            "%s() faulted, so the heap is corrupt or it was given a bad pointer",
                            name);
        }
    }
    return NULL;
}

const ucsd_rule_t ucsd_rule_fault_in_malloc = {
    .name = "heap-corruption",
    .needs = UCSD_SOURCE_CORE,
    .test = test_fault_in_malloc,
    .remedy = FIND_THE_WRITE,
};
