/* A concluded job, in each of the formats. */
#ifndef UCSD_RENDER_RENDER_H
#define UCSD_RENDER_RENDER_H

#include "model/job.h"

#include <stdio.h>

typedef struct {
    const char *name;
    void (*render)(ucsd_job_t *job, FILE *stream);
} ucsd_format_t;

/** By name, in any letter case; or NULL. */
const ucsd_format_t *ucsd_find_format(const char *name);
#define UCSD_FORMAT_NAMES "text|json|dot|html"

typedef enum {
    UCSD_TREE_NONE,
    UCSD_TREE_SCREEN, /* the odd ranks and the largest group; the rest is counted */
    UCSD_TREE_WHOLE
} ucsd_tree_extent_t;

void ucsd_render_text(ucsd_job_t *job, FILE *stream, ucsd_tree_extent_t extent, bool has_colour);
void ucsd_render_dot(ucsd_job_t *job, FILE *stream);
void ucsd_render_html(ucsd_job_t *job, FILE *stream);

/** Whether @a fd is a terminal that shows colour, to a user who has not set NO_COLOR. */
bool ucsd_wants_colour(int fd);

/**
 * Write job.txt, job.json and job.html; or job.2.txt and so on, beside an earlier report.
 *
 * @return The page's path; or NULL, and errno.
 */
const char *ucsd_render_files(ucsd_job_t *job, const char *directory);

/** Replace the files of which that returned @a page, each in one step. False if one stays. */
bool ucsd_render_files_again(ucsd_job_t *job, const char *page);

/** @a text as valid UTF-8, with \xNN for every byte that is not printable. */
char *ucsd_printable(ucsd_arena_t *arena, const char *text);

#endif
