#include "model/names.h"
#include "model/registers.h"
#include "model/trace.h"
#include "render/render.h"
#include "render/tree.h"

#define SCREEN_TREE_LINES 26
#define SCREEN_NOTES      5
#define OUTER_FRAMES      2 /* of a long run, on a screen */
#define INNER_FRAMES      6
#define ALIGNED_MAX       64
#define INDENTS_MAX       16

#define BOLD  "\033[1m"
#define DIM   "\033[2m"
#define RED   "\033[1;31m"
#define CYAN  "\033[36m"
#define PLAIN "\033[0m"

typedef struct {
    const char *lines; /* of the tree, before the name */
    const char *name;
    const char *location;
    const char *ranks;
    const char *ending;
    bool is_urgent;
} row_t;

typedef struct {
    ucsd_tree_t *tree;
    ucsd_arena_t *arena;
    ucsd_list_t rows;
    FILE *stream;
    bool is_whole;
    bool has_colour;
} page_t;

static void put(const page_t *page, const char *colour, const char *text)
{
    bool is_coloured = page->has_colour && colour != NULL && text[0] != '\0';

    fprintf(page->stream, "%s%s%s", is_coloured ? colour : "", ucsd_printable(page->arena, text),
            is_coloured ? PLAIN : "");
}

static size_t width_of(const char *text)
{
    size_t width = 0;

    for (; *text != '\0'; text++) {
        width += (*text & 0xc0) != 0x80;
    }
    return width;
}

static size_t row_width(const row_t *row)
{
    return width_of(row->lines) + width_of(row->name) + (row->location[0] != '\0') +
           width_of(row->location);
}

static row_t *add_row(page_t *page, const char *lines, const char *name, const char *location)
{
    row_t *row = UCSD_NEW(page->arena, row_t);

    *row = (row_t){.lines = lines, .name = name, .location = location};
    ucsd_list_add(&page->rows, page->arena, row);
    return row;
}

static bool is_users(const ucsd_branch_t *branch, size_t index)
{
    return ucsd_tree_is_users(branch->tree, branch->frames.items[index]);
}

/* Rows go to the user's frames, then to what those call, and to where a library faulted. */
static bool deserves_row(const ucsd_branch_t *branch, size_t index)
{
    const ucsd_frame_t *frame = branch->frames.items[index];
    size_t inner_users = 0;

    if (index == 0 || frame == branch->focus || index + 1 == branch->frames.count) {
        return true;
    }
    for (size_t i = index + 1; i < branch->frames.count && inner_users < INNER_FRAMES; i++) {
        inner_users += is_users(branch, i);
    }
    if (is_users(branch, index)) {
        return index < OUTER_FRAMES || inner_users < INNER_FRAMES;
    }
    return inner_users == 0 && is_users(branch, index - 1) && frame->function != NULL;
}

/* A row that says that one frame is left out would save nothing. */
static bool is_elided(const ucsd_branch_t *branch, size_t index)
{
    return !deserves_row(branch, index) &&
           !(deserves_row(branch, index - 1) && deserves_row(branch, index + 1));
}

static size_t count_lines(const ucsd_branch_t *branch)
{
    size_t lines = branch->children.count > 1; /* in case some are left out */

    for (size_t i = 0; i < branch->frames.count; i++) {
        lines += !is_elided(branch, i) || !is_elided(branch, i - 1);
    }
    return lines;
}

static const char *indent(const page_t *page, const char *margin, const char *more)
{
    return width_of(margin) < 3 * INDENTS_MAX || more[0] != ' '
               ? ucsd_strf(page->arena, "%s%s", margin, more)
               : margin;
}

static void add_children(page_t *page, const ucsd_branch_t *branch, const char *margin);

/* @a first_lines lead to the branch's first frame, and @a margin is what continues below them. */
static void add_branch(page_t *page, const ucsd_branch_t *branch, const char *first_lines,
                       const char *margin)
{
    ucsd_rank_set_t ranks = ucsd_branch_ranks(page->tree, branch);
    row_t *row = NULL;
    size_t elided = 0;

    UCSD_FOR_EACH (const ucsd_frame_t, frame, &branch->frames) {
        if (!page->is_whole && is_elided(branch, frame_index)) {
            elided++;
            continue;
        }
        if (elided > 0) {
            add_row(page, indent(page, margin, "└─ "), "",
                    ucsd_strf(page->arena, "... %zu frames", elided));
            margin = indent(page, margin, "   ");
            elided = 0;
        }
        row = add_row(page, row == NULL ? first_lines : indent(page, margin, "└─ "),
                      ucsd_short_name(ucsd_frame_name(frame), page->arena),
                      ucsd_tree_location(page->tree, frame));
        if (frame_index == 0) {
            row->ranks =
                ucsd_strf(page->arena, "%-8s %s", ucsd_branch_count(page->tree, branch, &ranks),
                          ucsd_rank_set_brief(&ranks, page->arena));
            row->is_urgent = branch->urgency != UCSD_URGENCY_NONE && branch->children.count == 0;
        } else {
            margin = indent(page, margin, "   ");
        }
    }
    if (row != NULL) {
        row->ending = branch->ending;
    }
    add_children(page, branch, margin);
}

static void add_children(page_t *page, const ucsd_branch_t *branch, const char *margin)
{
    const char *rest = ucsd_branch_rest(page->tree, branch);
    bool is_root = branch->parent == NULL;

    UCSD_FOR_EACH (const ucsd_branch_t, child, &branch->children) {
        bool is_last = child_index + 1 == branch->children.count && rest == NULL;

        if (child->is_shown) {
            add_branch(page, child,
                       is_root ? margin : indent(page, margin, is_last ? "└─ " : "├─ "),
                       is_root ? margin : indent(page, margin, is_last ? "   " : "│  "));
        }
    }
    if (rest != NULL) {
        add_row(page, is_root ? margin : indent(page, margin, "└─ "), "",
                ucsd_strf(page->arena, "... %s", rest));
    }
}

static void print_tree(page_t *page)
{
    size_t column = 0;

    ucsd_tree_choose(page->tree, page->is_whole ? SIZE_MAX : SCREEN_TREE_LINES, count_lines);
    add_children(page, &page->tree->root, "  ");
    UCSD_FOR_EACH (const row_t, row, &page->rows) {
        column = row_width(row) <= ALIGNED_MAX ? UCSD_MAX(column, row_width(row)) : column;
    }

    fputc('\n', page->stream);
    UCSD_FOR_EACH (const row_t, row, &page->rows) {
        put(page, DIM, row->lines);
        put(page, row->ending != NULL ? RED : NULL, row->name);
        fputs(row->name[0] != '\0' && row->location[0] != '\0' ? " " : "", page->stream);
        put(page, row->name[0] != '\0' ? CYAN : DIM, row->location);
        if (row->ranks != NULL || row->ending != NULL) {
            fprintf(page->stream, "%*s", (int)(column - UCSD_MIN(column, row_width(row))) + 4, "");
        }
        put(page, row->is_urgent ? RED : BOLD, row->ranks ?: "");
        fputs(row->ranks != NULL && row->ending != NULL ? "  " : "", page->stream);
        put(page, RED, row->ending ?: "");
        fputc('\n', page->stream);
    }
    fputc('\n', page->stream);
}

static void print_registers(const page_t *page, const ucsd_job_t *job)
{
    UCSD_FOR_EACH (const ucsd_record_t, process, &job->processes) {
        ucsd_list_t lines = ucsd_record_register_lines(process, page->arena);

        if (lines.count > 0) {
            fprintf(page->stream, "ucs-debug: the registers of rank %d:\n", process->identity.rank);
            UCSD_FOR_EACH (const char, line, &lines) {
                fprintf(page->stream, "%s\n", ucsd_printable(page->arena, line));
            }
            return;
        }
    }
}

void ucsd_render_text(ucsd_job_t *job, FILE *stream, ucsd_tree_extent_t extent, bool has_colour)
{
    page_t page = {ucsd_tree_build(job, &job->groups), &job->arena, {0}, stream,
                   extent == UCSD_TREE_WHOLE,          has_colour};
    ucsd_list_t notes = ucsd_tree_notes(page.tree);

    fputs("ucs-debug: ", stream);
    put(&page, job->verdict.kind != UCSD_VERDICT_NONE ? RED : BOLD, job->verdict.summary);
    fputs(ucsd_ends_with(job->verdict.summary, ".") ? "\n" : ".\n", stream);
    UCSD_FOR_EACH (const char, line, &job->verdict.details) {
        fprintf(stream, "           %s\n", ucsd_printable(page.arena, line));
    }
    if (extent != UCSD_TREE_NONE && job->groups.count > 0) {
        print_tree(&page);
    }
    if (extent == UCSD_TREE_WHOLE && job->other_threads.count > 0) {
        page.tree = ucsd_tree_build(job, &job->other_threads);
        page.rows = (ucsd_list_t){0};
        fputs("ucs-debug: the ranks' other threads:\n", stream);
        print_tree(&page);
    }
    if (extent == UCSD_TREE_WHOLE && job->resolver.config->report_detail == UCSD_DETAIL_FULL) {
        print_registers(&page, job);
    }
    UCSD_FOR_EACH (const char, note, &notes) {
        if (!page.is_whole && note_index == SCREEN_NOTES) {
            fprintf(stream, "ucs-debug: and %zu more notes, in the full report\n",
                    notes.count - note_index);
            break;
        }
        fprintf(stream, "ucs-debug: %s\n", ucsd_printable(page.arena, note));
    }
}
