#include "report/record.h"

#include "report/trace.h"

void ucsd_record_init(ucsd_record_t *record)
{
    *record = (ucsd_record_t){.identity.size = 1,
                              .threads = UCSD_VECTOR_OF(ucsd_thread_record_t),
                              .notes = UCSD_VECTOR_OF(const char *)};
}

void ucsd_record_release(ucsd_record_t *record)
{
    ucsd_vector_release(&record->threads);
    ucsd_vector_release(&record->notes);
    ucsd_arena_release(&record->arena);
}

const char *ucsd_record_text(ucsd_record_t *record, const char *format, ...)
{
    char buffer[UCSD_LINE_MAX];
    va_list args;

    va_start(args, format);
    ucsd_vformat(buffer, sizeof(buffer), format, args);
    va_end(args);
    return ucsd_arena_strdup(&record->arena, buffer) ?: "(out of memory)";
}

const char *ucsd_record_short_path(const ucsd_record_t *record, const char *file)
{
    const char *directory = record->directory;

    if (directory != NULL && ucsd_starts_with(file, directory) && file[strlen(directory)] == '/') {
        file += strlen(directory) + 1;
    }
    while (ucsd_starts_with(file, "./")) {
        file += strlen("./");
    }
    return file;
}

void ucsd_record_summarize(const ucsd_record_t *record, ucsd_text_t *text)
{
    static const char *const verbs[] = {"is", "crashed", "met a network error"};
    const ucsd_frame_t *frame = ucsd_trace_focus(ucsd_record_trace(record));
    const char *reason = record->cause.text ?: record->message;

    ucsd_text_add(text, "%srank %d", record->forked_from != 0 ? "a child of " : "",
                  record->identity.rank);
    if (record->identity.host[0] != '\0') {
        ucsd_text_add(text, " on %s", record->identity.host);
    }
    ucsd_text_add(text, " %s in %s", verbs[record->kind],
                  frame != NULL && frame->function != NULL ? frame->function
                                                           : "an unknown function");
    if (frame != NULL && frame->file != NULL && frame->line != 0) {
        ucsd_text_add(text, " (%s:%u)", ucsd_record_short_path(record, frame->file), frame->line);
    }
    if (reason != NULL) {
        ucsd_text_add(text, ": %s", reason);
    } else if (record->signal != NULL && record->kind == UCSD_VERDICT_CRASH) {
        ucsd_text_add(text, ": ");
        ucsd_signal_describe(text, record->signal, record->identity.pid);
    }
}
