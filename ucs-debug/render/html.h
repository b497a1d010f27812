/* The parts of the page. html.c puts them together with the tree and the map of hosts. */
#ifndef UCSD_RENDER_HTML_H
#define UCSD_RENDER_HTML_H

#include "model/job.h"

typedef struct {
    ucsd_job_t *job;
    FILE *stream;
} ucsd_html_t;

/* In html_text.c. Text is escaped, so that it is safe in an element and in an attribute. */
void ucsd_html_text(const ucsd_html_t *html, const char *text);
void ucsd_html_element(const ucsd_html_t *html, const char *tag, const char *class,
                       const char *text);

/** A term and its description, for a list of them; nothing if @a text is NULL. */
void ucsd_html_fact(const ucsd_html_t *html, const char *term, const char *class, const char *text);

/** The source around a frame's line, if it can be read. */
void ucsd_html_excerpt(const ucsd_html_t *html, const ucsd_frame_t *frame);

/* Each of these has a file of its own, and writes nothing if the job has nothing for it. */

/** The command line, the times and the status. */
void ucsd_html_launch(const ucsd_html_t *html);

/** A picture of who waits for whom. */
void ucsd_html_waits(const ucsd_html_t *html);

/** One process for each kind of failure, with its last words, its values and all of its threads. */
void ucsd_html_processes(const ucsd_html_t *html);

#endif
