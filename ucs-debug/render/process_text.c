#include "render/process_text.h"

#include "model/trace.h"
#include "render/trace_text.h"
#include "ucx/messages.h"

#define LISTED_THREADS_MAX 16
#define REGISTERS_PER_LINE 4

static void print_cause(ucsd_output_t *output, const ucsd_record_t *record, ucsd_detail_t detail)
{
    if (record->forked_from != 0) {
        ucsd_output_line(output, "This is a child process, forked from pid %d",
                         record->forked_from);
    } else if (record->child_of != 0) {
        ucsd_output_line(output, "This is a child process of the rank, which is pid %d",
                         record->child_of);
    }
    if (record->cause.text != NULL) {
        ucsd_output_line(output, "%s cause: %s",
                         strcmp(record->cause.name ?: "", "ucx-error") != 0 ? "Probable" : "Usual",
                         record->cause.text);
    }
    if (record->cause.remedy != NULL && detail != UCSD_DETAIL_BRIEF) {
        ucsd_output_line(output, "Try: %s", record->cause.remedy);
    }
}

static void print_group_heading(ucsd_output_t *output, const ucsd_record_t *record, size_t first)
{
    const ucsd_thread_record_t *leader = ucsd_record_thread(record, first);
    char buffer[UCSD_LINE_MAX];
    ucsd_text_t list = ucsd_text_init(buffer, sizeof(buffer));
    size_t members = 0;

    for (size_t i = first; i < record->threads.count; i++) {
        const ucsd_thread_record_t *thread = ucsd_record_thread(record, i);

        if (ucsd_trace_equal(&thread->trace, &leader->trace) && members++ < LISTED_THREADS_MAX) {
            ucsd_text_add(&list, "%s%d", members > 1 ? ", " : "", thread->tid);
        }
    }

    if (members > 1) {
        ucsd_output_line(output, "%zu threads (%s%s):", members, buffer,
                         members > LISTED_THREADS_MAX ? ", ..." : "");
    } else if (leader->name != NULL) {
        ucsd_output_line(output, "Thread %s \"%s\":", buffer, leader->name);
    } else {
        ucsd_output_line(output, "Thread %s:", buffer);
    }
}

static void print_threads(ucsd_output_t *output, const ucsd_record_t *record, ucsd_detail_t detail)
{
    bool needs_headings =
        record->threads.count > 1 || ucsd_record_thread(record, 0)->tid != record->identity.pid;

    for (size_t i = 0; i < record->threads.count; i++) {
        if (ucsd_thread_leads_group(record, i)) {
            if (needs_headings) {
                print_group_heading(output, record, i);
            }
            ucsd_print_trace(output, record, &ucsd_record_thread(record, i)->trace, detail,
                             i == 0 && record->kind != UCSD_VERDICT_NONE);
        }
    }
}

static void print_ucx_messages(ucsd_output_t *output, const ucsd_record_t *record)
{
    const char *explained = record->cause.text;

    for (size_t i = 0; i < record->ucx_message_count; i++) {
        const ucsd_ucx_message_t *message = &record->ucx_messages[i];
        const ucsd_known_message_t *known = ucsd_known_message(message->text);

        if (i == 0) {
            ucsd_output_line(output, "UCX's latest messages:");
        }
        ucsd_output_line(output, "  %s: %.*s", ucsd_ucx_level_names[message->level],
                         (int)strcspn(message->text, "\n"), message->text);
        if (known != NULL && known->cause != explained &&
            !ucsd_starts_with(record->cause.text ?: "", known->cause) &&
            known->role != UCSD_MESSAGE_FAILS) {
            ucsd_output_line(output, "    usual cause: %s; try: %s", known->cause, known->remedy);
            explained = known->cause;
        }
    }
}

static void print_mpi_state(ucsd_output_t *output, const ucsd_record_t *record,
                            ucsd_detail_t detail)
{
    UCSD_AUTO(ucsd_arena_release) ucsd_arena_t arena = {0};

    UCSD_FOR_EACH (const ucsd_mpi_thread_view_t, thread, &record->mpi->threads) {
        const char *who = record->mpi->threads.count > 1
                              ? ucsd_strf(&arena, "Thread %d", thread->tid)
                              : "The rank";

        if (thread->wait != NULL) {
            ucsd_output_line(output, "%s %s %s", who,
                             thread->wait->is_polling ? "polls with" : "is in",
                             ucsd_wait_describe(thread->wait, &arena));
        }
        if (detail == UCSD_DETAIL_FULL && thread->recent.count > 0) {
            ucsd_output_line(output, "%s last completed, oldest first:", who);
            UCSD_FOR_EACH (const char, call, &thread->recent) {
                ucsd_output_line(output, "  %s", call);
            }
        }
    }
}

static void print_registers(ucsd_output_t *output, const ucsd_regs_t *regs)
{
    char buffer[UCSD_LINE_MAX];

    if (regs->known != 0) {
        ucsd_output_line(output, "Registers:");
    }
    for (unsigned first = 0; first < UCSD_REG_COUNT && regs->known != 0;
         first += REGISTERS_PER_LINE) {
        ucsd_text_t text = ucsd_text_init(buffer, sizeof(buffer));

        for (unsigned reg = first; reg < UCSD_MIN(first + REGISTERS_PER_LINE, UCSD_REG_COUNT);
             reg++) {
            ucsd_text_add(&text, "  %3s 0x%016lx", ucsd_arch_register_name(reg), regs->value[reg]);
        }
        ucsd_output_line(output, "%s", buffer);
    }
}

static void print_mappings(ucsd_output_t *output, const ucsd_vector_t *mappings)
{
    const size_t shown_max = 2000;

    ucsd_output_line(output, "Memory map:");
    for (size_t i = 0; i < UCSD_MIN(mappings->count, shown_max); i++) {
        const ucsd_kept_mapping_t *mapping = ucsd_vector_at(mappings, i);
        ucsd_output_line(output, "  %012lx-%012lx %s %s%s", mapping->range.start,
                         mapping->range.end, mapping->is_executable ? "code" : "data",
                         mapping->path, mapping->is_deleted ? " (deleted)" : "");
    }
    if (mappings->count > shown_max) {
        ucsd_output_line(output, "  ... and %zu more", mappings->count - shown_max);
    }
}

void ucsd_print_record(ucsd_output_t *output, const ucsd_record_t *record, ucsd_detail_t detail)
{
    print_cause(output, record, detail);
    print_threads(output, record, detail);
    if (detail != UCSD_DETAIL_BRIEF) {
        print_ucx_messages(output, record);
    }
    if (detail != UCSD_DETAIL_BRIEF && record->mpi != NULL) {
        print_mpi_state(output, record, detail);
    }
    if (detail == UCSD_DETAIL_FULL) {
        print_registers(output, &ucsd_record_thread(record, 0)->regs);
        if (record->mappings != NULL) {
            print_mappings(output, record->mappings);
        }
    }
}

const char *ucsd_explain_missing_lines(const ucsd_module_record_t *module, ucsd_arena_t *arena)
{
    const char *build_id = module->build_id ?: "none";

    if (!module->has_file && module->path[0] != '[') {
        return ucsd_strf(
            arena, "No names for %s (build-id %s): that file is gone, or is now another build",
            module->path, build_id);
    }
    if (!ucsd_module_is_users(module)) {
        return NULL;
    }
    return ucsd_strf(arena,
                     "No line numbers for code in %s (build-id %s): "
                     "compile it with -g, which does not slow it down",
                     module->path, build_id);
}

void ucsd_note_missing_lines(ucsd_record_t *record)
{
    const ucsd_module_record_t *noted[8];
    size_t count = 0;

    for (size_t t = 0; t < record->threads.count; t++) {
        const ucsd_trace_t *trace = &ucsd_record_thread(record, t)->trace;

        for (size_t i = 0; i < trace->count && count < UCSD_COUNT(noted); i++) {
            const ucsd_frame_t *frame = &trace->frames[i];
            bool is_outermost = i + 1 == trace->count && trace->end == UCSD_STEP_END; /* _start */
            size_t known = 0;

            while (known < count && noted[known] != frame->module) {
                known++;
            }
            if (frame->module != NULL && frame->file == NULL && !is_outermost && known == count) {
                const char *note = ucsd_explain_missing_lines(frame->module, &record->arena);

                noted[count++] = frame->module;
                if (note != NULL) {
                    ucsd_record_note(record, "%s", note);
                }
            }
        }
    }
}

void ucsd_print_binding(ucsd_output_t *output, ucsd_record_t *record)
{
    if (record->binding != NULL) {
        ucsd_output_line(output, "%s", ucsd_binding_describe(record->binding, &record->arena));
    }
}

void ucsd_print_notes(ucsd_output_t *output, const ucsd_record_t *record)
{
    for (size_t i = 0; i < record->notes.count; i++) {
        ucsd_output_line(output, "%s", *(const char **)ucsd_vector_at(&record->notes, i));
    }
}
