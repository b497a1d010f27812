/* Ranks that wait alike, at one place, share a box. The boxes stand in two columns. */
#include "analyze/wait_graph.h"
#include "render/html.h"

#define BOXES_MAX 8 /* the last takes all the ranks that are left */
#define NO_BOX    UINT8_MAX

#define WIDTH      440
#define HEIGHT     68
#define COLUMN_GAP 100
#define ROW_GAP    44
#define MARGIN     70 /* for the arrows that pass a box of their own column */
#define LABEL_MAX  62

typedef struct {
    ucsd_rank_set_t ranks;
    const ucsd_rank_t *model; /* NULL if they are not alike */
    unsigned awaited;         /* a bit for each box */
    bool is_suspect;
    int column, x, y; /* of its top left corner */
} box_t;

typedef struct {
    ucsd_job_t *job;
    ucsd_graph_t graph;
    uint8_t *box_of; /* by rank */
    box_t boxes[BOXES_MAX];
    size_t count;
} picture_t;

/* Returns whether it is the first of its box. */
static bool place_rank(picture_t *picture, int number)
{
    const ucsd_rank_t *rank = &picture->job->ranks[number];
    size_t index = 0;

    if (picture->box_of[number] != NO_BOX) {
        return false;
    }
    while (index < picture->count && picture->boxes[index].model != NULL &&
           (picture->boxes[index].model->waiters != rank->waiters ||
            picture->boxes[index].model->group != rank->group)) {
        index++;
    }

    bool is_new = index == picture->count && index < BOXES_MAX;
    if (is_new) {
        picture->boxes[picture->count++].model = rank;
    } else if (index == BOXES_MAX) {
        picture->boxes[--index].model = NULL;
    }
    picture->box_of[number] = (uint8_t)index;
    ucsd_rank_set_add(&picture->boxes[index].ranks, &picture->job->arena, number);
    return is_new;
}

/* The first rank that @a node waits for, perhaps by way of a collective; or -1. */
static int first_awaited(const picture_t *picture, ucsd_vertex_t node)
{
    const ucsd_adjacency_t *edges = &picture->graph.forward;

    for (int step = 0; step < 2 && ucsd_graph_degree(edges, node) > 0; step++) {
        node = edges->nodes[edges->starts[node]];
        if (node < (ucsd_vertex_t)picture->job->rank_count) {
            return (int)node;
        }
    }
    return -1;
}

/* The suspects come first, each followed by those that it waits for, so that a cycle is in order.
 */
static void fill_boxes(picture_t *picture)
{
    ucsd_job_t *job = picture->job;
    ucsd_rank_set_t *suspects =
        job->verdict.suspects.count > 0 ? &job->verdict.suspects : &job->verdict.ranks;

    memset(picture->box_of, NO_BOX, (size_t)job->rank_count);
    UCSD_FOR_EACH_RANK (suspect, suspects) {
        for (int rank = suspect;
             rank >= 0 && rank < job->rank_count && place_rank(picture, rank);) {
            rank = first_awaited(picture, (ucsd_vertex_t)rank);
        }
        if (suspect < job->rank_count) {
            picture->boxes[picture->box_of[suspect]].is_suspect = true;
        }
    }
    for (int rank = 0; rank < job->rank_count; rank++) {
        place_rank(picture, rank);
    }
}

/* The nodes after the ranks are collectives and wildcards, whose edges lead back to ranks. */
static bool link_boxes(picture_t *picture)
{
    const ucsd_adjacency_t *edges = &picture->graph.forward;
    size_t rank_count = (size_t)picture->job->rank_count;
    unsigned *awaited = UCSD_NEW_ARRAY(&picture->job->arena, unsigned, picture->graph.flags.count);
    bool has_arrow = false;

    for (size_t node = picture->graph.flags.count; node-- > 0;) {
        for (uint32_t edge = edges->starts[node]; edge < edges->starts[node + 1]; edge++) {
            ucsd_vertex_t target = edges->nodes[edge];

            awaited[node] |= target < rank_count ? 1U << picture->box_of[target] : awaited[target];
        }
        if (node < rank_count) {
            picture->boxes[picture->box_of[node]].awaited |=
                awaited[node] & ~(1U << picture->box_of[node]);
            has_arrow |= picture->boxes[picture->box_of[node]].awaited != 0;
        }
    }
    return has_arrow;
}

/* Clockwise: the first at the top left, then down the right column and up the left. */
static size_t lay_out(picture_t *picture)
{
    size_t rows = (picture->count + 1) / 2;

    for (size_t i = 0; i < picture->count; i++) {
        box_t *box = &picture->boxes[i];
        size_t row = i == 0 ? 0 : i <= rows ? i - 1 : picture->count - i;

        box->column = i > 0 && i <= rows;
        box->x = MARGIN + box->column * (WIDTH + COLUMN_GAP);
        box->y = 2 + (int)row * (HEIGHT + ROW_GAP);
    }
    return rows;
}

typedef struct {
    int x, y;
} point_t;

/* A curve from @a start to @a tip, which @a pull bends. */
static void put_curve(const ucsd_html_t *html, point_t start, point_t pull, point_t tip)
{
    const int head = 12;
    point_t way = {tip.x - pull.x, tip.y - pull.y};
    int length =
        UCSD_MAX(abs(way.x), abs(way.y)) + UCSD_MIN(abs(way.x), abs(way.y)) / 3; /* nearly */
    point_t back = {way.x * head / length, way.y * head / length};

    fprintf(html->stream,
            "<path class=\"arrow\" d=\"M%d %dQ%d %d %d %d\"/>"
            "<path class=\"head\" d=\"M%d %dl%d %dl%d %dz\"/>\n",
            start.x, start.y, pull.x, pull.y, tip.x, tip.y, tip.x, tip.y, -back.x - back.y / 2,
            -back.y + back.x / 2, back.y, -back.x);
}

/* Arrows of opposite directions run side by side. */
static void put_arrow(const ucsd_html_t *html, const box_t *from, const box_t *to)
{
    const int apart = 12;
    int rise = abs(to->y - from->y);
    bool is_down = to->y > from->y;
    point_t start;
    point_t tip;
    int bulge = 0;

    if (from->column != to->column) {
        int shift = HEIGHT / 2 + (from->column == 0 ? -apart : apart);

        start = (point_t){from->x + (from->column == 0) * WIDTH, from->y + shift};
        tip = (point_t){to->x + (to->column == 0) * WIDTH,
                        to->y + shift + UCSD_COMPARE(from->y, to->y) * apart};
    } else if (rise == HEIGHT + ROW_GAP) {
        start =
            (point_t){from->x + WIDTH / 2 + (is_down ? apart : -apart), from->y + is_down * HEIGHT};
        tip = (point_t){start.x, to->y + !is_down * HEIGHT};
    } else {
        int shift = HEIGHT / 2 + (is_down ? apart : -apart);

        start = (point_t){from->x + from->column * WIDTH, from->y + shift};
        tip = (point_t){start.x, to->y + shift};
        bulge = (from->column == 0 ? -rise : rise) / 3;
    }
    put_curve(html, start, (point_t){(start.x + tip.x) / 2 + bulge, (start.y + tip.y) / 2}, tip);
}

static void put_label(const ucsd_html_t *html, const box_t *box, int row, const char *class,
                      const char *text)
{
    size_t length = 0;

    while (text[length] != '\0' && length < LABEL_MAX) {
        length += ucsd_utf8_length(text + length) ?: 1;
    }
    fprintf(html->stream, "<text class=\"%s\" x=\"%d\" y=\"%d\">", class, box->x + WIDTH / 2,
            box->y + 20 + 18 * row);
    ucsd_html_text(html, ucsd_strf(&html->job->arena, "%.*s%s", (int)length, text,
                                   text[length] != '\0' ? "…" : ""));
    if (text[length] != '\0') {
        ucsd_html_element(html, "title", "", text);
    }
    fputs("</text>", html->stream);
}

static const char *describe_state(ucsd_job_t *job, const ucsd_rank_t *rank)
{
    if (rank == NULL) {
        return "in various places";
    }
    if (rank->ending == NULL && rank->waiters != NULL) {
        return ucsd_wait_describe(&rank->waiters->wait, &job->arena);
    }
    return rank->ending
               ?: rank->group == NULL ? "not read"
              : rank->has_progress    ? "outside MPI"
                                      : "its state in MPI is not known";
}

static void put_box(const ucsd_html_t *html, box_t *box)
{
    ucsd_job_t *job = html->job;
    const char *place =
        box->model != NULL ? ucsd_job_place(job, ucsd_rank_set_first(&box->ranks)) : NULL;

    fprintf(html->stream,
            "<g class=\"%s\"><rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\" rx=\"6\"/>",
            box->is_suspect ? "suspect" : "", box->x, box->y, WIDTH, HEIGHT);
    put_label(html, box, 0, "who", ucsd_job_who(job, &box->ranks));
    put_label(html, box, 1, "", describe_state(job, box->model));
    put_label(html, box, 2, "where", place ?: "");
    fputs("</g>\n", html->stream);
}

static void put_picture(const ucsd_html_t *html, picture_t *picture)
{
    int width = 2 * (MARGIN + WIDTH) + COLUMN_GAP;
    int height = (int)lay_out(picture) * (HEIGHT + ROW_GAP) - ROW_GAP + 4;

    fprintf(html->stream,
            "<section id=\"waits\"><h2>Who waits for whom</h2>\n"
            "<svg width=\"%d\" height=\"%d\" viewBox=\"0 0 %d %d\">\n",
            width, height, width, height);
    for (size_t from = 0; from < picture->count; from++) {
        put_box(html, &picture->boxes[from]);
        for (size_t to = 0; to < picture->count; to++) {
            if ((picture->boxes[from].awaited >> to & 1) != 0) {
                put_arrow(html, &picture->boxes[from], &picture->boxes[to]);
            }
        }
    }
    fputs("</svg></section>\n", html->stream);
}

void ucsd_html_waits(const ucsd_html_t *html)
{
    ucsd_job_t *job = html->job;

    /* After a crash, the verdict says in one line who waits for that rank. */
    if (job->waiters.count == 0 || job->is_selection || job->verdict.kind == UCSD_VERDICT_CRASH) {
        return;
    }

    picture_t picture = {.job = job,
                         .graph = ucsd_wait_graph(job),
                         .box_of = UCSD_NEW_ARRAY(&job->arena, uint8_t, job->rank_count)};
    fill_boxes(&picture);
    if (link_boxes(&picture)) {
        put_picture(html, &picture);
    }
    ucsd_graph_release(&picture.graph);
}
