/* The tree for Graphviz: a box for each frame, and the ranks on the edges. */
#include "model/trace.h"
#include "render/render.h"
#include "render/tree.h"

/* Graphviz takes minutes to lay out more. */
#define NODES_MAX 2000

/* Its reader refuses a longer string. */
#define LABEL_MAX 1000

typedef struct {
    ucsd_tree_t *tree;
    FILE *stream;
    size_t node_count;
} drawing_t;

/* In a label, Graphviz reads both backslash escapes and HTML entities. */
static void put_text(const drawing_t *drawing, const char *text)
{
    ucsd_arena_t *arena = &drawing->tree->job->arena;

    for (text = ucsd_printable(arena, ucsd_strf(arena, "%.*s", LABEL_MAX, text)); *text != '\0';
         text++) {
        if (*text == '&') {
            fputs("&amp;", drawing->stream);
        } else {
            fprintf(drawing->stream, "%s%c", *text == '"' || *text == '\\' ? "\\" : "", *text);
        }
    }
}

/* @a parent is 0 for none. Returns the node's number. */
static size_t add_node(drawing_t *drawing, size_t parent, const char *const lines[3],
                       const char *ranks, const char *style)
{
    size_t node = ++drawing->node_count;

    fprintf(drawing->stream, "  n%zu [label=\"", node);
    for (size_t i = 0; i < 3; i++) {
        if (lines[i] != NULL && lines[i][0] != '\0') {
            fputs(i > 0 ? "\\n" : "", drawing->stream);
            put_text(drawing, lines[i]);
        }
    }
    fprintf(drawing->stream, "\"%s];\n", style);
    if (parent != 0) {
        fprintf(drawing->stream, "  n%zu -> n%zu [label=\" %s\"];\n", parent, node, ranks);
    }
    return node;
}

static void add_branch(drawing_t *drawing, const ucsd_branch_t *branch, size_t node)
{
    ucsd_arena_t *arena = &drawing->tree->job->arena;
    const char *rest = ucsd_branch_rest(drawing->tree, branch);

    UCSD_FOR_EACH (const ucsd_frame_t, frame, &branch->frames) {
        bool is_last = frame_index + 1 == branch->frames.count;
        ucsd_rank_set_t ranks =
            frame_index == 0 ? ucsd_branch_ranks(drawing->tree, branch) : (ucsd_rank_set_t){0};
        const char *const lines[] = {ucsd_frame_name(frame),
                                     ucsd_tree_location(drawing->tree, frame),
                                     is_last ? branch->ending : NULL};

        node = add_node(drawing, node, lines,
                        frame_index == 0 ? ucsd_strf(arena, "%s: %s",
                                                     ucsd_tree_count(drawing->tree, branch->count),
                                                     ucsd_rank_set_brief(&ranks, arena))
                                         : "",
                        branch->urgency != UCSD_URGENCY_NONE && branch->children.count == 0
                            ? ", fillcolor=\"#fbd5d0\""
                            : "");
    }
    UCSD_FOR_EACH (const ucsd_branch_t, child, &branch->children) {
        if (child->is_shown) {
            add_branch(drawing, child, node);
        }
    }
    if (rest != NULL) {
        add_node(drawing, node, (const char *const[3]){rest}, "", ", style=dashed");
    }
}

static size_t count_nodes(const ucsd_branch_t *branch)
{
    return branch->frames.count;
}

void ucsd_render_dot(ucsd_job_t *job, FILE *stream)
{
    drawing_t drawing = {ucsd_tree_build(job, &job->groups), stream, 0};

    ucsd_tree_choose(drawing.tree, NODES_MAX, count_nodes);
    fputs("digraph job {\n  labelloc=t;\n  fontname=\"sans-serif\";\n  label=\"", stream);
    put_text(&drawing, job->verdict.summary);
    fputs("\";\n  node [shape=box, style=\"rounded,filled\", fillcolor=\"#eef2f7\", "
          "fontname=\"sans-serif\"];\n"
          "  edge [fontname=\"sans-serif\"];\n",
          stream);
    add_branch(&drawing, &drawing.tree->root,
               add_node(&drawing, 0,
                        (const char *const[3]){
                            "job", ucsd_tree_count(drawing.tree, drawing.tree->root.count)},
                        "", ""));
    fputs("}\n", stream);
}
