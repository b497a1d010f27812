#include "model/record.h"

#include "model/trace.h"

const char *const ucsd_verdict_names[] = {"none", "crash",    "network", "mpi-error",
                                          "hang", "deadlock", "killed",  NULL};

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

const char *ucsd_short_path(const char *directory, const char *file)
{
    if (directory != NULL && ucsd_starts_with(file, directory) && file[strlen(directory)] == '/') {
        file += strlen(directory) + 1;
    }
    while (ucsd_starts_with(file, "./")) {
        file += strlen("./");
    }
    return file;
}

const char *ucsd_verdict_verb(ucsd_verdict_kind_t kind)
{
    static const char *const verbs[] = {"is",    "crashed",       "met a network error", "failed",
                                        "hangs", "is deadlocked", "was killed"};

    return verbs[kind];
}

const char *ucsd_record_reason(ucsd_record_t *record)
{
    char buffer[UCSD_LINE_MAX];
    ucsd_text_t text = ucsd_text_init(buffer, sizeof(buffer));

    if (record->cause.text != NULL || record->message != NULL || record->signal == NULL ||
        record->kind != UCSD_VERDICT_CRASH) {
        return record->cause.text ?: record->message;
    }
    ucsd_signal_describe(&text, record->signal, record->identity.pid);
    return ucsd_record_text(record, "%s", buffer);
}

const char *ucsd_record_summary(ucsd_record_t *record)
{
    const ucsd_identity_t *identity = &record->identity;
    const char *reason = ucsd_record_reason(record);

    return ucsd_record_text(
        record, "%srank %d%s%s %s in %s%s%s", record->child_of != 0 ? "a child of " : "",
        identity->rank, identity->host[0] != '\0' ? " on " : "", identity->host,
        ucsd_verdict_verb(record->kind),
        ucsd_trace_place(ucsd_record_trace(record), record->directory, &record->arena),
        reason != NULL ? ": " : "", reason ?: "");
}
