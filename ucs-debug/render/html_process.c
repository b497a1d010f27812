#include "model/names.h"
#include "model/trace.h"
#include "render/html.h"

#define PROCESSES_MAX 8
#define STACKS_MAX    64 /* of one process */
#define FRAMES_MAX    256

static void put_values(const ucsd_html_t *html, const ucsd_frame_t *frame)
{
    fputs("<dl class=\"values\">", html->stream);
    UCSD_FOR_EACH (const ucsd_variable_t, variable, frame->variables) {
        ucsd_html_element(html, "dt", variable->is_on_line ? "used" : "", variable->name);
        ucsd_html_element(html, "dd", "", variable->value);
    }
    fputs("</dl>", html->stream);
}

static const char *describe_location(ucsd_job_t *job, const ucsd_frame_t *frame)
{
    const char *place = ucsd_frame_has_line(frame)
                            ? ucsd_strf(&job->arena, "%s:%u",
                                        ucsd_short_path(job->directory, frame->file), frame->line)
                        : frame->module != NULL
                            ? ucsd_strf(&job->arena, "%s+0x%lx", frame->module->path, frame->offset)
                            : "";

    return ucsd_strf(&job->arena, "%s%s%s", place, frame->is_inlined ? " (inlined)" : "",
                     ucsd_frame_is_guessed(frame) ? " (guessed)" : "");
}

static void put_call(const ucsd_html_t *html, const ucsd_trace_t *trace, const ucsd_frame_t *frame,
                     bool with_source)
{
    ucsd_arena_t *arena = &html->job->arena;
    const char *whole = ucsd_frame_name(frame);
    const char *name = ucsd_short_name(whole, arena);

    fprintf(html->stream, "<li%s>",
            ucsd_frame_class(trace, frame) == UCSD_CODE_RUNTIME ? " class=\"system\"" : "");
    ucsd_html_element(html, "span", "function", name);
    fputc(' ', html->stream);
    ucsd_html_element(html, "span", "location", describe_location(html->job, frame));
    if (strcmp(name, whole) != 0) {
        ucsd_html_element(html, "span", "whole", whole);
    }
    if (with_source) {
        ucsd_html_excerpt(html, frame);
    }
    if (frame->variables != NULL && frame->variables->count > 0) {
        put_values(html, frame);
    }
    if (frame->cycle * frame->repeats + frame->omitted > 0) {
        fprintf(html->stream, "<p class=\"rest\">%lu more frames%s</p>",
                frame->cycle * frame->repeats + frame->omitted,
                frame->repeats > 0 ? " of that recursion" : "");
    }
    fputs("</li>\n", html->stream);
}

static void put_stack(const ucsd_html_t *html, const ucsd_list_t *threads, bool is_first)
{
    const ucsd_thread_record_t *thread = threads->items[0];
    const ucsd_trace_t *trace = &thread->trace;
    const ucsd_frame_t *focus = ucsd_trace_focus(trace);
    size_t count = ucsd_trace_count_without_startup(trace);
    ucsd_job_t *job = html->job;

    fprintf(html->stream, "<details%s><summary>Thread %d", is_first ? " open" : "", thread->tid);
    if (thread->name != NULL) {
        ucsd_html_text(html, ucsd_strf(&job->arena, " \"%s\"", thread->name));
    }
    if (threads->count > 1) {
        fprintf(html->stream, " and %zu more", threads->count - 1);
    }
    ucsd_html_text(html, count > 0 ? ucsd_strf(&job->arena, ", in %s",
                                               ucsd_trace_place(trace, job->directory, &job->arena))
                                   : ", which has no stack");
    fputs("</summary><ol class=\"calls\" start=\"0\">\n", html->stream);
    for (size_t i = 0; i < UCSD_MIN(count, (size_t)FRAMES_MAX); i++) {
        put_call(html, trace, &trace->frames[i], is_first && &trace->frames[i] == focus);
    }
    fputs("</ol>", html->stream);
    if (count > FRAMES_MAX) {
        fprintf(html->stream, "<p class=\"rest\">%zu more frames; the JSON has them all</p>",
                count - FRAMES_MAX);
    }
    fputs("</details>\n", html->stream);
}

static void put_lines(const ucsd_html_t *html, const char *term, const char *class,
                      const ucsd_list_t *lines)
{
    if (lines->count > 0) {
        ucsd_html_element(html, "dt", "", term);
        fprintf(html->stream, "<dd class=\"%s\">", class);
        UCSD_FOR_EACH (const char, line, lines) {
            fputs(line_index > 0 ? "\n" : "", html->stream);
            ucsd_html_text(html, line);
        }
        fputs("</dd>", html->stream);
    }
}

static void put_process(const ucsd_html_t *html, ucsd_record_t *process)
{
    ucsd_job_t *job = html->job;
    ucsd_list_t stacks = ucsd_record_thread_sets(process, &job->arena);

    fputs("<div class=\"process\">", html->stream);
    ucsd_html_element(html, "h3", "",
                      ucsd_strf(&job->arena, "%s%s, pid %d",
                                ucsd_record_is_child(process) ? "a child of " : "",
                                ucsd_job_who(job, &UCSD_ONE_RANK(process->identity.rank)),
                                process->identity.pid));
    fputs("<dl>", html->stream);
    ucsd_html_fact(html, "Program", "code", process->executable);
    ucsd_html_fact(html, "Event", "", process->headline);
    ucsd_html_fact(html, "Cause", "", process->cause.text);
    put_lines(html, process->last_words.is_unprinted ? "Held text" : "Last words", "code",
              &process->last_words.lines);
    ucsd_html_fact(html, "Read from", "code", process->last_words.file);
    put_lines(html, "Clues", "", &process->clues);
    put_lines(html, "Notes", "", &process->notes);
    ucsd_html_fact(html, "Core file", "code", process->core);
    fputs("</dl>\n", html->stream);
    UCSD_FOR_EACH (const ucsd_list_t, threads, &stacks) {
        if (threads_index < STACKS_MAX) {
            put_stack(html, threads, threads_index == 0);
        }
    }
    if (stacks.count > STACKS_MAX) {
        fprintf(html->stream, "<p class=\"rest\">%zu more stacks; the JSON has them all</p>",
                stacks.count - STACKS_MAX);
    }
    fputs("</div>\n", html->stream);
}

void ucsd_html_processes(const ucsd_html_t *html)
{
    ucsd_job_t *job = html->job;
    ucsd_table_t seen = {0};

    /* A log has nothing that the tree does not show. */
    if (job->processes.count == 0 || job->is_from_log) {
        return;
    }
    fputs("<section id=\"processes\"><h2>Threads and values</h2>\n", html->stream);
    UCSD_FOR_EACH (ucsd_record_t, process, &job->processes) {
        if (ucsd_table_add(&seen, &job->arena, &process->signature, sizeof(process->signature)) &&
            seen.count <= PROCESSES_MAX) {
            put_process(html, process);
        }
    }
    if (seen.count > PROCESSES_MAX) {
        fprintf(html->stream, "<p class=\"rest\">%zu more processes; the JSON has them all</p>",
                seen.count - PROCESSES_MAX);
    }
    fputs("</section>\n", html->stream);
}
