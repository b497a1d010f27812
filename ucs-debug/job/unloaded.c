#include "job/unloaded.h"

#include "base/text.h"
#include "capture/proc.h"
#include "launch/path.h"
#include "protocol/request.h"

static bool has(const char *line, size_t length, const char *part)
{
    return memmem(line, length, part, strlen(part)) != NULL;
}

/* A 32-bit program sees the library, and can do nothing with it. */
bool ucsd_says_unloaded(const char *line, size_t length)
{
    return has(line, length, UCSD_LIBRARY_NAME "' from LD_PRELOAD cannot be preloaded") &&
           !has(line, length, "ELF class");
}

/* The folder that holds both the command and the library. */
static const char *find_prefix(ucsd_arena_t *arena)
{
    char *prefix = ucsd_keep(arena, ucsd_proc_link(arena, getpid(), "exe") ?: "");
    char library[PATH_MAX] = "";
    size_t length = 0;

    ucsd_find_library(library);
    for (size_t i = 0; prefix[i] != '\0' && prefix[i] == library[i]; i++) {
        length = prefix[i] == '/' ? i : length;
    }
    prefix[length] = '\0';
    return prefix;
}

const char *ucsd_unloaded_remedy(ucsd_arena_t *arena)
{
    const char *prefix = find_prefix(arena);

    return ucsd_strf(arena,
                     "make %s visible on every node and in every container, at that path "
                     "(Apptainer: --bind %s)",
                     prefix, prefix);
}
