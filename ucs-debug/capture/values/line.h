/*
 * What a line of source does with its variables. It is not parsed as its language is: each name and
 * the members and subscripts after it are worked out from the values, as far as they can be.
 */
#ifndef UCSD_CAPTURE_VALUES_LINE_H
#define UCSD_CAPTURE_VALUES_LINE_H

#include "capture/values/scope.h"

typedef struct {
    ucsd_list_t operands; /* ucsd_variable_t: "n", "patch->size" */
    ucsd_list_t accesses; /* ucsd_access_t */
} ucsd_line_use_t;

/** @a line is from ucsd_source_statement(). */
ucsd_line_use_t ucsd_read_line_use(ucsd_scope_t *scope, const char *line);

#endif
