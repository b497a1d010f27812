/* What stands before the text of a line in a job's log: launchers' tags, times, and our own. */
#ifndef UCSD_LOGS_PREFIX_H
#define UCSD_LOGS_PREFIX_H

#include "base/identity.h"

/** "[n3:4121 rank 4] " */
typedef struct {
    const char *start;
    size_t length;
    ucsd_identity_t identity;
} ucsd_own_prefix_t;

/** Anywhere in the line, since a launcher's tag or the job's unfinished line may precede it. */
bool ucsd_find_own_prefix(const char *line, size_t length, ucsd_own_prefix_t *prefix);

typedef struct {
    size_t length;
    int rank; /* or -1 */
} ucsd_tags_t;

/** The launchers' tags and the times, however many, at the start of a line that ends with a NUL. */
ucsd_tags_t ucsd_read_tags(const char *line);

/** Whether those make up all of @a text. */
bool ucsd_is_launcher_tag(const char *text, size_t length);

#endif
