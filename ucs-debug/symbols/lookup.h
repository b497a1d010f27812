/* What is known of one address. */
#ifndef UCSD_SYMBOLS_LOOKUP_H
#define UCSD_SYMBOLS_LOOKUP_H

#include "base/compiler.h"

#define UCSD_INLINES_MAX 128

/** What is unknown is NULL or 0. */
typedef struct {
    const char *function;
    const char *file;
    unsigned line;
} ucsd_location_t;

typedef struct {
    size_t count;        /* at least 1 */
    bool is_entry_point; /* the address is the first of a symbol */
    bool may_improve;    /* a file or memory was lacking, so this is not for the cache */

    /* Innermost first: each but the last was inlined into the next, at the next one's line. */
    ucsd_location_t locations[UCSD_INLINES_MAX];
} ucsd_lookup_t;

#endif
