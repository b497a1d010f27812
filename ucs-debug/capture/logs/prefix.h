/* What stands before the text of a line in a job's log: launchers' tags, times, and our own. */
#ifndef UCSD_CAPTURE_LOGS_PREFIX_H
#define UCSD_CAPTURE_LOGS_PREFIX_H

#include "base/identity.h"

/** "[n3:4121 rank 4] " */
typedef struct {
    const char *start;
    size_t length;
    ucsd_identity_t identity;
} ucsd_own_prefix_t;

/** Anywhere in the line, since a launcher's tag or the job's unfinished line may precede it. */
bool ucsd_find_own_prefix(const char *line, size_t length, ucsd_own_prefix_t *prefix);

/**
 * A line's text without the launchers' tags and the times. Open MPI tags each piece that it reads,
 * so there may be more inside; of the pieces, those of the rank that ends the line are kept.
 *
 * @param [out] rank_p  That rank, or -1.
 */
char *ucsd_remove_tags(char *line, int *rank_p);

/** Whether tags and times make up all of @a text. */
bool ucsd_is_launcher_tag(const char *text, size_t length);

#endif
