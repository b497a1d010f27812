#include "model/record.h"

#include "model/fold.h"
#include "model/names.h"
#include "model/trace.h"
#include "util/table.h"

#define KEY_VALUE_MAX 48
#define KEY_LINE_MAX  120
#define GAP           "..." /* for arguments that are left out */

void ucsd_record_init(ucsd_record_t *record)
{
    *record = (ucsd_record_t){.identity.size = 1, .threads = UCSD_VECTOR_OF(ucsd_thread_record_t)};
}

void ucsd_record_release(ucsd_record_t *record)
{
    ucsd_vector_release(&record->threads);
    ucsd_arena_release(&record->arena);
}

const char *ucsd_record_text(ucsd_record_t *record, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    const char *text = ucsd_vstrf(&record->arena, format, args);
    va_end(args);
    return text;
}

ucsd_thread_record_t *ucsd_record_add_thread(ucsd_record_t *record, pid_t tid, ucsd_trace_t trace)
{
    const ucsd_thread_record_t thread = {.tid = tid, .trace = trace};

    return ucsd_checked(ucsd_vector_push(&record->threads, &thread));
}

ucsd_list_t ucsd_record_thread_sets(const ucsd_record_t *record, ucsd_arena_t *arena)
{
    ucsd_table_t index = {0};
    ucsd_list_t sets = {0};
    void **slot = NULL;

    for (size_t i = 0; i < record->threads.count; i++) {
        const ucsd_thread_record_t *thread = ucsd_record_thread(record, i);

        /* Threads that were read from a file share their frames. */
        if (slot == NULL || thread->trace.frames != thread[-1].trace.frames ||
            thread->trace.count != thread[-1].trace.count) {
            uint64_t key = ucsd_trace_exact_hash(&thread->trace);

            slot = ucsd_table_slot(&index, arena, &key, sizeof(key));
        }
        if (*slot == NULL) {
            *slot = UCSD_NEW(arena, ucsd_list_t);
            ucsd_list_add(&sets, arena, *slot);
        }
        ucsd_list_add(*slot, arena, thread);
    }
    return sets;
}

uint64_t ucsd_record_failure(const ucsd_record_t *record)
{
    return ucsd_failure_signature(ucsd_record_trace(record), record->kind, record->cause.name,
                                  ucsd_record_is_child(record));
}

uint64_t ucsd_record_signature(const ucsd_record_t *record)
{
    const bool has[] = {record->last_words.lines.count > 0, record->last_words.is_error,
                        record->last_words.is_unprinted, record->core != NULL};

    return ucsd_hash(ucsd_record_failure(record), has, sizeof(has));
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

/* A fault in a library is put on the line that called it, so that must say what it called. */
static const char *describe_callee(ucsd_record_t *record)
{
    const ucsd_trace_t *trace = ucsd_record_trace(record);
    const ucsd_frame_t *focus = ucsd_trace_focus(trace);

    if (record->kind != UCSD_VERDICT_CRASH || focus == NULL || focus == trace->frames) {
        return "";
    }

    const char *call = ucsd_trace_mpi_call(trace, &record->arena);
    if (call != NULL && ucsd_frame_class(trace, focus) != UCSD_CODE_RUNTIME) {
        return ucsd_record_text(record, ", inside %s", call);
    }

    bool is_fault = record->signal != NULL && record->signal->si_code > 0;
    call = is_fault ? ucsd_trace_libc_call(trace, &record->arena) : NULL;
    if (call != NULL) {
        return ucsd_record_text(record, ", inside %s", call);
    }
    if (ucsd_frame_class(trace, focus - 1) >= UCSD_CODE_PACKAGED && focus[-1].function != NULL &&
        (focus[-1].module != focus->module ||
         ucsd_frame_class(trace, focus - 1) != ucsd_frame_class(trace, focus))) {
        return ucsd_record_text(record, ", inside %s",
                                ucsd_frame_place(focus - 1, record->directory, &record->arena));
    }
    return "";
}

/* A cause may name the place that the summary has just named, as that of a throw does. */
static const char *without_place(ucsd_record_t *record, const char *reason, const char *directory)
{
    const char *place =
        ucsd_record_text(record, " in %s",
                         ucsd_trace_place(ucsd_record_trace(record), record->directory ?: directory,
                                          &record->arena));
    const char *found = reason != NULL ? strstr(reason, place) : NULL;

    return found != NULL ? ucsd_record_text(record, "%.*s there%s", (int)(found - reason), reason,
                                            found + strlen(place))
                         : reason;
}

const char *ucsd_record_summary_for(ucsd_record_t *record, const char *who, size_t count,
                                    const char *directory)
{
    const ucsd_verdict_kind_info_t *kind = &ucsd_verdict_kinds[record->kind];
    const char *verb = count > 1 && kind->plural != NULL ? kind->plural : kind->verb;
    const char *place = ucsd_trace_place(ucsd_record_trace(record), directory, &record->arena);
    const char *reason = without_place(record, ucsd_record_reason(record), directory);

    verb = ucsd_record_called_mpi_abort(record) ? "gave up" : verb;
    return ucsd_record_text(record, "%s%s %s in %s%s%s%s",
                            ucsd_record_is_child(record) ? "a child of " : "", who, verb, place,
                            describe_callee(record), reason != NULL ? ": " : "", reason ?: "");
}

const char *ucsd_record_summary(ucsd_record_t *record)
{
    const ucsd_identity_t *identity = &record->identity;
    const char *who = ucsd_record_text(record, "rank %d%s%s", identity->rank,
                                       identity->host[0] != '\0' ? " on " : "", identity->host);

    return ucsd_record_summary_for(record, who, 1, record->directory);
}

/* A value as a verdict shows it, or NULL if it would say nothing there. */
static const char *key_value(ucsd_record_t *record, const ucsd_variable_t *variable)
{
    static const char *const absences[] = {UCSD_OPTIMIZED_OUT,
                                           "<unreadable",
                                           "<bounds unknown",
                                           "<of a type",
                                           "<not read",
                                           "{...}",
                                           "{}",
                                           "{_M_",
                                           NULL};
    const char *value = variable->value;

    /* The address of a structure says less than its members do, and the report has both. */
    if (strlen(value) > KEY_VALUE_MAX && value[0] != '"') {
        int kept = (int)strcspn(value, "{");

        value = value[kept] != '\0' ? ucsd_record_text(record, "%.*s{...}", kept, value) : value;
    }
    return ucsd_starts_with_one_of(value, absences) ? NULL : value;
}

/* Add to @a parts while their line stays within its width. A list of arguments shows its gaps. */
static void add_value(ucsd_record_t *record, const ucsd_variable_t *variable, bool shows_gaps,
                      ucsd_list_t *parts, size_t *width_p)
{
    const char *value = key_value(record, variable);
    const char *part = ucsd_record_text(record, "%s = %s", variable->name, value ?: "");
    bool follows_gap = parts->count > 0 && strcmp(parts->items[parts->count - 1], GAP) == 0;

    if (value != NULL && *width_p + strlen(part) <= KEY_LINE_MAX) {
        *width_p += strlen(part) + strlen(", ");
        ucsd_list_add(parts, &record->arena, part);
    } else if (shows_gaps && !follows_gap) {
        *width_p += strlen(GAP ", ");
        ucsd_list_add(parts, &record->arena, GAP);
    }
}

/* Fortran's MPI has its constants as numbers, and sets a call's status only when it returns. */
static bool is_part_of_binding(const ucsd_variable_t *variable)
{
    return strncasecmp(variable->name, "MPI_", strlen("MPI_")) == 0 ||
           strcasecmp(variable->name, "ierr") == 0 || strcasecmp(variable->name, "ierror") == 0;
}

static bool is_standard_stream(const ucsd_variable_t *variable)
{
    return strcmp(variable->name, "stderr") == 0 || strcmp(variable->name, "stdout") == 0;
}

ucsd_list_t ucsd_record_key_values(ucsd_record_t *record)
{
    const ucsd_frame_t *focus = ucsd_trace_focus(ucsd_record_trace(record));
    ucsd_list_t arguments = {0};
    ucsd_list_t operands = {0};
    ucsd_list_t lines = {0};

    if (focus == NULL || focus->variables == NULL) {
        return lines;
    }

    const char *name = ucsd_bare_name(focus->function ?: "??", &record->arena);
    bool lists_arguments = strcmp(name, "main") != 0;
    bool is_in_mpi = ucsd_trace_mpi_call(ucsd_record_trace(record), &record->arena) != NULL;
    size_t widths[] = {strlen(name), 0};
    UCSD_FOR_EACH (const ucsd_variable_t, variable, focus->variables) {
        if (variable->is_argument && lists_arguments) {
            add_value(record, variable, true, &arguments, &widths[0]);
        } else if (variable->is_on_line && !is_standard_stream(variable) &&
                   !(is_in_mpi && is_part_of_binding(variable))) {
            add_value(record, variable, false, &operands, &widths[1]);
        }
    }
    if (arguments.count > 1 || (arguments.count == 1 && strcmp(arguments.items[0], GAP) != 0)) {
        ucsd_list_add(&lines, &record->arena,
                      ucsd_record_text(record, "%s(%s)", name,
                                       ucsd_list_join(&arguments, &record->arena, ", ")));
    }
    if (operands.count > 0) {
        ucsd_list_add(&lines, &record->arena,
                      ucsd_record_text(record, UCSD_ON_THAT_LINE ", %s.",
                                       ucsd_list_join(&operands, &record->arena, ", ")));
    }
    return lines;
}

const char *ucsd_signal_word(int signo, ucsd_arena_t *arena)
{
    const char *name = ucsd_signal_name(signo);

    return name != NULL ? ucsd_strf(arena, "SIG%s", name) : ucsd_strf(arena, "signal %d", signo);
}
