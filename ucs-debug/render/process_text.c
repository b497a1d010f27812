#include "render/process_text.h"

#include "model/registers.h"
#include "model/trace.h"
#include "render/trace_text.h"
#include "ucx/messages.h"

#define LISTED_THREADS_MAX 16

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

static void print_heading(ucsd_output_t *output, const ucsd_list_t *threads, ucsd_arena_t *arena)
{
    const ucsd_thread_record_t *first = threads->items[0];
    ucsd_list_t tids = {0};

    UCSD_FOR_EACH (const ucsd_thread_record_t, thread, threads) {
        if (thread_index <= LISTED_THREADS_MAX) {
            ucsd_list_add(&tids, arena,
                          thread_index < LISTED_THREADS_MAX ? ucsd_strf(arena, "%d", thread->tid)
                                                            : "...");
        }
    }
    if (threads->count > 1) {
        ucsd_output_line(output, "%zu threads (%s):", threads->count,
                         ucsd_list_join(&tids, arena, ", "));
    } else if (first->name != NULL) {
        ucsd_output_line(output, "Thread %d \"%s\":", first->tid, first->name);
    } else {
        ucsd_output_line(output, "Thread %d:", first->tid);
    }
}

static void print_threads(ucsd_output_t *output, const ucsd_record_t *record, ucsd_detail_t detail)
{
    UCSD_AUTO(ucsd_arena_release) ucsd_arena_t arena = {0};
    ucsd_list_t sets = ucsd_record_thread_sets(record, &arena);
    bool needs_headings =
        record->threads.count > 1 || ucsd_record_thread(record, 0)->tid != record->identity.pid;

    UCSD_FOR_EACH (const ucsd_list_t, set, &sets) {
        const ucsd_thread_record_t *first = set->items[0];

        if (needs_headings) {
            print_heading(output, set, &arena);
        }
        ucsd_print_trace(output, record, &first->trace, detail,
                         set_index == 0 && record->kind != UCSD_VERDICT_NONE);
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
            known->role != UCSD_MESSAGE_FAILS &&
            (record->port == NULL || !ucsd_port_is_down(record->port))) {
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

static void print_registers(ucsd_output_t *output, const ucsd_record_t *record)
{
    UCSD_AUTO(ucsd_arena_release) ucsd_arena_t arena = {0};
    ucsd_list_t lines = ucsd_record_register_lines(record, &arena);

    if (lines.count > 0) {
        ucsd_output_line(output, "Registers:");
    }
    UCSD_FOR_EACH (const char, line, &lines) {
        ucsd_output_line(output, "%s", line);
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
        print_registers(output, record);
        if (record->mappings != NULL) {
            print_mappings(output, record->mappings);
        }
    }
}

void ucsd_print_incident(ucsd_output_t *output, const ucsd_record_t *record, ucsd_detail_t detail)
{
    ucsd_record_t shown = *record;

    if (record->kind == UCSD_VERDICT_CRASH && detail != UCSD_DETAIL_FULL) {
        shown.threads.count = 1;
    }
    ucsd_print_record(output, &shown, detail);
}

static const char *name_set(const char *noun, ucsd_rank_set_t *numbers, ucsd_arena_t *arena)
{
    return numbers->count == 0
               ? ""
               : ucsd_strf(arena, "%s%s %s", noun, ucsd_rank_set_size(numbers) > 1 ? "s" : "",
                           ucsd_rank_set_brief(numbers, arena));
}

static const char *describe_binding(ucsd_binding_t *binding, ucsd_arena_t *arena)
{
    return ucsd_strf(arena, "%s%s%s%s%s",
                     name_set(binding->is_bound ? "Bound to core" : "Not bound: it may run on core",
                              &binding->cores, arena),
                     name_set(" of package", &binding->packages, arena),
                     name_set(", NUMA node", &binding->numa_nodes, arena),
                     binding->device != NULL ? "; nearest network device " : "",
                     binding->device ?: "");
}

void ucsd_print_binding(ucsd_output_t *output, ucsd_record_t *record)
{
    if (record->binding != NULL) {
        ucsd_output_line(output, "%s", describe_binding(record->binding, &record->arena));
    }
}

void ucsd_print_notes(ucsd_output_t *output, const ucsd_record_t *record)
{
    UCSD_FOR_EACH (const char, note, &record->notes) {
        ucsd_output_line(output, "%s", note);
    }
}
