/* One page that needs nothing else. It reads without its script, which only adds the search. */
#include "render/html.h"

#include "model/names.h"
#include "model/trace.h"
#include "render/render.h"
#include "render/tree.h"

#define ROWS_MAX      20000
#define EXCERPTS_MAX  200
#define COLOURS       8
#define OPEN_ENDS     12   /* more stacks than this start closed */
#define NESTING_MAX   200  /* browsers flatten what lies deeper than 512 elements */
#define CELLS_MAX     4096 /* a larger job has a bar for each host, and not a cell for each rank */
#define BAR_PARTS_MAX 6
#define TILES_MAX     20000

/* In page.S. */
extern const char ucsd_page_style[], ucsd_page_script[];

typedef struct {
    ucsd_tree_t *tree;
    ucsd_html_t html;
    ucsd_table_t ends; /* ucsd_branch_t, by the address of a group */
    size_t excerpt_count;
} page_t;

static const char *colour_of(const page_t *page, const ucsd_branch_t *end)
{
    if (end == NULL) {
        return "missing";
    }
    if (end->ending != NULL || (end->urgency != UCSD_URGENCY_NONE && end->children.count == 0)) {
        return end->urgency == UCSD_URGENCY_BLAMED ? "blamed" : "failed";
    }
    return end->number <= COLOURS + 2
               ? ucsd_strf(&page->html.job->arena, "c%zu", end->number % COLOURS)
               : "other";
}

static const char *name_kind(const ucsd_verdict_t *verdict)
{
    if (strcmp(verdict->cause ?: "", UCSD_CAUSE_MPI_ABORT) == 0) {
        return "gave up";
    }
    return verdict->kind == UCSD_VERDICT_NONE ? "snapshot" : ucsd_verdict_kinds[verdict->kind].name;
}

static void put_verdict(const page_t *page, const ucsd_list_t *notes)
{
    ucsd_job_t *job = page->html.job;

    fprintf(page->html.stream, "<header class=\"%s\"><p class=\"facts\">",
            job->verdict.kind == UCSD_VERDICT_NONE ? "calm" : "alarm");
    ucsd_html_element(&page->html, "span", "kind", name_kind(&job->verdict));
    fprintf(page->html.stream, " %s on %zu host%s, %zu distinct stack%s</p>",
            ucsd_tree_count(page->tree,
                            job->is_selection ? page->tree->root.count : (size_t)job->rank_count),
            job->hosts.count, job->hosts.count == 1 ? "" : "s", page->tree->ends.count,
            page->tree->ends.count == 1 ? "" : "s");
    ucsd_html_element(&page->html, "h1", "summary", job->verdict.summary);
    UCSD_FOR_EACH (const char, line, &job->verdict.details) {
        ucsd_html_element(&page->html, "p", "detail", line);
    }
    UCSD_FOR_EACH (const char, note, notes) {
        ucsd_html_element(&page->html, "p", "note", note);
    }
    ucsd_html_launch(&page->html);
    fputs("</header>\n", page->html.stream);
}

static void put_frame(page_t *page, const ucsd_branch_t *branch, size_t index)
{
    const ucsd_frame_t *frame = branch->frames.items[index];
    const char *name = ucsd_short_name(ucsd_frame_name(frame), &page->html.job->arena);

    fprintf(page->html.stream, "<span class=\"frame%s\">",
            ucsd_module_is(frame->module, UCSD_LIBRARY_RUNTIME) && !frame->is_folded ? " system"
                                                                                     : "");
    fputs("<span class=\"function\"", page->html.stream);
    if (strcmp(name, ucsd_frame_name(frame)) != 0) {
        fputs(" title=\"", page->html.stream);
        ucsd_html_text(&page->html, ucsd_frame_name(frame));
        fputc('"', page->html.stream);
    }
    fputc('>', page->html.stream);
    ucsd_html_text(&page->html, name);
    fputs("</span>", page->html.stream);
    fputc(' ', page->html.stream);
    ucsd_html_element(&page->html, "span", "location", ucsd_tree_location(page->tree, frame));
    if (index + 1 == branch->frames.count && branch->ending != NULL) {
        fputc(' ', page->html.stream);
        ucsd_html_element(&page->html, "span", "ending", branch->ending);
    }
    fputs("</span>", page->html.stream);
}

static bool starts_open(const ucsd_branch_t *branch)
{
    UCSD_FOR_EACH (const ucsd_branch_t, child, &branch->children) {
        if (child->is_shown && starts_open(child)) {
            return true;
        }
    }
    return branch->number > 0 && branch->number <= OPEN_ENDS;
}

static void put_children(page_t *page, const ucsd_branch_t *branch, int depth);

static void put_branch(page_t *page, const ucsd_branch_t *branch, int depth)
{
    ucsd_arena_t *arena = &page->html.job->arena;
    ucsd_rank_set_t ranks = ucsd_branch_ranks(page->tree, branch);
    ucsd_rank_set_t own = {0};

    fprintf(page->html.stream, "<details%s", starts_open(branch) ? " open" : "");
    UCSD_FOR_EACH (const ucsd_group_t, group, &branch->groups) {
        ucsd_rank_set_add_all(&own, arena, &group->ranks);
    }
    if (branch->number > 0) {
        fprintf(page->html.stream, " id=\"%c%zu\" data-ranks=\"%s\"",
                page->tree->is_of_threads ? 't' : 's', branch->number,
                ucsd_rank_set_text(&own, arena));
    }
    fprintf(page->html.stream, "><summary><i class=\"%s\"></i>",
            branch->number > 0 && !page->tree->is_of_threads ? colour_of(page, branch) : "fork");
    put_frame(page, branch, 0);
    fprintf(page->html.stream, " <span class=\"ranks\"><b>%s</b> %s</span></summary>\n",
            ucsd_branch_count(page->tree, branch, &ranks), ucsd_rank_set_brief(&ranks, arena));
    UCSD_FOR_EACH (const ucsd_frame_t, frame, &branch->frames) {
        if (frame_index > 0) {
            put_frame(page, branch, frame_index);
        }
        if (frame == branch->focus && page->excerpt_count++ < EXCERPTS_MAX) {
            ucsd_html_excerpt(&page->html, frame);
        }
    }
    put_children(page, branch, depth + 1);
    fputs("</details>\n", page->html.stream);
}

static void put_children(page_t *page, const ucsd_branch_t *branch, int depth)
{
    UCSD_FOR_EACH (ucsd_branch_t, child, &branch->children) {
        child->is_shown &= depth < NESTING_MAX;
        if (child->is_shown) {
            put_branch(page, child, depth);
        }
    }

    const char *rest = ucsd_branch_rest(page->tree, branch);
    if (rest != NULL) {
        fprintf(page->html.stream, "<p class=\"rest\">%s; the JSON has them all</p>\n", rest);
    }
}

static const ucsd_branch_t *end_of(const page_t *page, int rank)
{
    return ucsd_table_find(&page->ends, &page->html.job->ranks[rank].group, sizeof(void *));
}

static void put_cell(const page_t *page, const ucsd_branch_t *end, const char *title, size_t share)
{
    fprintf(page->html.stream, "<a class=\"%s\" title=\"%s%s\"", colour_of(page, end), title,
            end == NULL ? ": not read" : "");
    if (end != NULL) {
        fprintf(page->html.stream, " href=\"#s%zu\"", end->number);
    }
    if (share > 0) {
        fprintf(page->html.stream, " style=\"flex:%zu\"", share);
    }
    fprintf(page->html.stream, ">%s</a>", share > 0 ? "" : title + strlen("rank "));
}

/* The stacks that come first keep a part of their own, and the last part takes the rest. */
static void put_bar(const page_t *page, ucsd_host_t *host)
{
    struct {
        const ucsd_branch_t *end;
        size_t count;
    } parts[BAR_PARTS_MAX] = {0};
    size_t used = 0;

    UCSD_FOR_EACH_RANK (rank, &host->ranks) {
        const ucsd_branch_t *end = end_of(page, rank);
        size_t i = 0;

        while (i < used && i + 1 < BAR_PARTS_MAX && parts[i].end != end) {
            i++;
        }
        if (i == used ||
            (end != NULL && parts[i].end != NULL && end->number < parts[i].end->number)) {
            parts[i].end = end;
        }
        used = UCSD_MAX(used, i + 1);
        parts[i].count++;
    }
    for (size_t i = 0; i < used; i++) {
        put_cell(page, parts[i].end, ucsd_tree_count(page->tree, parts[i].count), parts[i].count);
    }
}

static void put_host(const page_t *page, ucsd_host_t *host, bool has_cells)
{
    ucsd_arena_t *arena = &page->html.job->arena;

    fprintf(page->html.stream, "<div class=\"host\" data-ranks=\"%s\">",
            ucsd_rank_set_text(&host->ranks, arena));
    ucsd_html_element(&page->html, "b", host->is_silent ? "silent" : "name", host->name);
    fprintf(page->html.stream, "<div class=\"%s\">", has_cells ? "cells" : "bar");
    if (has_cells) {
        UCSD_FOR_EACH_RANK (rank, &host->ranks) {
            put_cell(page, end_of(page, rank), ucsd_strf(arena, "rank %d", rank), 0);
        }
    } else {
        put_bar(page, host);
    }
    fputs("</div></div>\n", page->html.stream);
}

static bool is_odd(const page_t *page, ucsd_host_t *host)
{
    UCSD_FOR_EACH_RANK (rank, &host->ranks) {
        const ucsd_group_t *group = page->html.job->ranks[rank].group;

        if (group == NULL || group->urgency != UCSD_URGENCY_NONE ||
            group->count * 100 < page->tree->root.count) {
            return true;
        }
    }
    return host->is_silent;
}

static void put_map(page_t *page)
{
    const size_t in_order_max = 64;
    ucsd_job_t *job = page->html.job;
    size_t count = 0;

    UCSD_FOR_EACH (ucsd_branch_t, end, &page->tree->ends) {
        UCSD_FOR_EACH (const ucsd_group_t, group, &end->groups) {
            *ucsd_table_slot(&page->ends, &job->arena, &group, sizeof(void *)) = end;
        }
    }
    fprintf(page->html.stream,
            "<section id=\"map\"><h2>Ranks by host%s</h2><div class=\"hosts\">\n",
            job->hosts.count > in_order_max ? ", the odd ones first" : "");
    for (int pass = 0; pass < 2; pass++) {
        UCSD_FOR_EACH (ucsd_host_t, host, &job->hosts) {
            if ((job->hosts.count > in_order_max && !is_odd(page, host)) == pass &&
                count++ < TILES_MAX) {
                put_host(page, host, job->rank_count <= CELLS_MAX);
            }
        }
    }
    fputs("</div>", page->html.stream);
    if (count > TILES_MAX) {
        fprintf(page->html.stream, "<p class=\"rest\">%zu more hosts; the JSON has them all</p>",
                count - TILES_MAX);
    }
    fputs("</section>\n", page->html.stream);
}

static size_t count_rows(const ucsd_branch_t *branch)
{
    return branch->frames.count;
}

void ucsd_render_html(ucsd_job_t *job, FILE *stream)
{
    page_t page = {.tree = ucsd_tree_build(job, &job->groups), .html = {job, stream}};
    ucsd_list_t notes = ucsd_tree_notes(page.tree);

    ucsd_tree_choose(page.tree, ROWS_MAX, count_rows);
    fputs("<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
          "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
          "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
          "style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n<title>ucs-debug: ",
          stream);
    ucsd_html_text(&page.html, job->verdict.summary);
    fprintf(stream, "</title>\n<style>\n%s</style></head><body>\n", ucsd_page_style);
    put_verdict(&page, &notes);
    ucsd_html_waits(&page.html);
    fputs("<nav><input id=\"search\" type=\"search\" aria-label=\"Search\" "
          "placeholder=\"Search for a function, a file, a host or a rank\">"
          "<button id=\"expand\">Expand all</button><button id=\"collapse\">Collapse all</button>"
          "<span id=\"found\" role=\"status\"></span></nav>\n<main><section "
          "id=\"tree\"><h2>Stacks</h2>\n",
          stream);
    put_children(&page, &page.tree->root, 0);
    if (job->other_threads.count > 0) {
        page_t threads = {.tree = ucsd_tree_build(job, &job->other_threads), .html = {job, stream}};

        ucsd_tree_choose(threads.tree, ROWS_MAX, count_rows);
        fputs("<h2>Other threads</h2>\n", stream);
        put_children(&threads, &threads.tree->root, 0);
    }
    fputs("</section>\n", stream);
    put_map(&page);
    fputs("</main>\n", stream);
    ucsd_html_processes(&page.html);
    fprintf(stream, "<script>\n%s</script></body></html>\n", ucsd_page_script);
}
