/* An error message that went to a log file, or nowhere, is still in the hands of its reporter. */
#include "analyze/rules/rules.h"

#include <ctype.h>

#define STACK_BYTES_MAX 4096
#define TEXT_BYTES_MIN  16
#define TEXT_BYTES_MAX  512

/* Text that the program has put together. A constant may be a format, or left from another call. */
static const char *read_composed_text(const ucsd_evidence_t *evidence, uint64_t address)
{
    const ucsd_kept_mapping_t *mapping = ucsd_mapping_at(evidence, address);
    char text[TEXT_BYTES_MAX];
    size_t length = 0;

    if (mapping == NULL || mapping->path[0] == '/') {
        return NULL;
    }

    size_t size = UCSD_MIN(sizeof(text), mapping->range.end - address);
    if (!ucsd_space_get(evidence->space, address, text, size)) {
        return NULL;
    }
    while (length < size &&
           (isprint((unsigned char)text[length]) || isspace((unsigned char)text[length]))) {
        length++;
    }
    return length >= TEXT_BYTES_MIN && length < size && text[length] == '\0'
               ? ucsd_keep(&evidence->record->arena, text)
               : NULL;
}

const char *ucsd_find_held_message(const ucsd_evidence_t *evidence, const ucsd_frame_t *helper,
                                   const ucsd_frame_t *caller)
{
    uint64_t end = UCSD_MIN(caller->sp, helper->sp + STACK_BYTES_MAX);
    const char *longest = NULL;
    uint64_t word;

    for (uint64_t at = helper->sp;
         at < end && ucsd_space_get(evidence->space, at, &word, sizeof(word)); at += sizeof(word)) {
        ucsd_quote_t quote =
            ucsd_quote_error(read_composed_text(evidence, word) ?: "", &evidence->record->arena);

        if (quote.is_error && strlen(quote.lines.items[0]) > strlen(longest ?: "")) {
            longest = quote.lines.items[0];
        }
    }
    return longest;
}
