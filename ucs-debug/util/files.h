/* Reading small files whole, and writing reports that appear whole. */
#ifndef UCSD_UTIL_FILES_H
#define UCSD_UTIL_FILES_H

#include "util/memory.h"

/** All of a file, with a NUL after it; or NULL, and errno. Past @a size_max that is EFBIG. */
char *ucsd_file_read(ucsd_arena_t *arena, const char *path, size_t size_max, size_t *size_p);

/** The same for a file of text that people write or that the kernel makes up. */
char *ucsd_file_text(ucsd_arena_t *arena, const char *path);

/** As mkdir -p, private to the user. Returns 0 or an errno. */
int ucsd_make_directories(const char *directory);

/** A private file that gets its name only when it is complete. */
typedef struct {
    int fd; /* -1, with errno set, if it could not be made */
    char path[4096];
} ucsd_draft_t;

void ucsd_draft_open(ucsd_draft_t *draft, const char *directory);

/** Never replaces a file: that is EEXIST. Returns 0 or an errno, and may be tried again. */
int ucsd_draft_publish(const ucsd_draft_t *draft, const char *path);
void ucsd_draft_close(ucsd_draft_t *draft);

#endif
