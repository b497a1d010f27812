#include "model/source.h"
#include "render/html.h"
#include "render/render.h"

#define EXCERPT_LINES 3

void ucsd_html_text(const ucsd_html_t *html, const char *text)
{
    for (text = ucsd_printable(&html->job->arena, text); *text != '\0'; text++) {
        if (strchr("<>&\"'", *text) != NULL) {
            fprintf(html->stream, "&#%d;", *text);
        } else {
            fputc(*text, html->stream);
        }
    }
}

void ucsd_html_element(const ucsd_html_t *html, const char *tag, const char *class,
                       const char *text)
{
    fprintf(html->stream, "<%s class=\"%s\">", tag, class);
    ucsd_html_text(html, text);
    fprintf(html->stream, "</%s>", tag);
}

void ucsd_html_fact(const ucsd_html_t *html, const char *term, const char *class, const char *text)
{
    if (text != NULL) {
        ucsd_html_element(html, "dt", "", term);
        ucsd_html_element(html, "dd", class, text);
    }
}

void ucsd_html_excerpt(const ucsd_html_t *html, const ucsd_frame_t *frame)
{
    ucsd_list_t lines = ucsd_excerpt(&html->job->arena, frame, EXCERPT_LINES);

    fputs(lines.count > 0 ? "<pre>" : "", html->stream);
    UCSD_FOR_EACH (const char, line, &lines) {
        ucsd_html_element(html, "span", line[0] == '>' ? "here" : "near", line);
    }
    fputs(lines.count > 0 ? "</pre>" : "", html->stream);
}
