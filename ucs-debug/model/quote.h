/* Choosing, from the end of a program's output, the lines that carry its error. */
#ifndef UCSD_MODEL_QUOTE_H
#define UCSD_MODEL_QUOTE_H

#include "util/list.h"

#define UCSD_QUOTE_LINES_MAX 4

typedef struct {
    ucsd_list_t lines; /* short, and safe for a terminal */
    bool is_error;     /* by its wording; otherwise these are merely the last lines */
    bool is_unprinted; /* it was found in the memory of a function that reports errors */
    int age;           /* in seconds before the failure, or 0 if it came just before */
    const char *file;  /* that they were read from; NULL for stdout and stderr */
} ucsd_quote_t;

ucsd_quote_t ucsd_quote_error(const char *output, ucsd_arena_t *arena);

/** Whether its first line has a label such as "ERROR" or "fatal:", which leaves little doubt. */
bool ucsd_quote_is_labelled(const ucsd_quote_t *quote);

/** Add the lines of @a more that @a quote lacks, as far as it has room. */
void ucsd_quote_extend(ucsd_quote_t *quote, const ucsd_quote_t *more, ucsd_arena_t *arena);

/** A line of untrusted text, made fit to be one of a quote. */
const char *ucsd_quote_line(const char *line, ucsd_arena_t *arena);

#endif
