#include "capture/probes/log_file.h"

#include "base/text.h"
#include "capture/proc.h"
#include "protocol/clues.h"
#include "remote/linux.h"

#include <dirent.h>
#include <stdlib.h>
#include <sys/stat.h>

/* Of the files that have just changed. Each may cost a request to a file server. */
#define READ_FILES_MAX 8

/* It takes what the kernel has cached, so a file server that is down cannot stall the report. */
static bool has_just_changed(const char *link, ucsd_time_t age_max)
{
    struct statx status;

    return statx(AT_FDCWD, link, AT_STATX_DONT_SYNC, STATX_TYPE | STATX_MTIME, &status) == 0 &&
           S_ISREG(status.stx_mode) &&
           (ucsd_wall_time() - (double)status.stx_mtime.tv_sec) * UCSD_SECOND < (double)age_max;
}

/* Where the process's latest write has ended; or 0 if it only reads. */
static size_t find_end_of_writing(pid_t pid, int fd, ucsd_arena_t *arena)
{
    const char *info = ucsd_strf(arena, "fdinfo/%d", fd);
    char position[32];
    char flags[32];

    ucsd_linux_field(pid, info, "pos:", position, sizeof(position));
    ucsd_linux_field(pid, info, "flags:", flags, sizeof(flags));
    return (strtoul(flags, NULL, 8) & O_ACCMODE) != O_RDONLY ? strtoul(position, NULL, 10) : 0;
}

/* What comes before @a end, or nothing if that is no text. */
static const char *read_tail(const char *link, size_t end, ucsd_arena_t *arena)
{
    UCSD_AUTO(ucsd_fd_cleanup) int fd = ucsd_open(link);
    size_t size = UCSD_MIN(end, (size_t)UCSD_TAIL_SIZE);
    char *text = UCSD_NEW_ARRAY(arena, char, size + 1);

    return ucsd_read_at(fd, end - size, text, size) && strlen(text) == size ? text : "";
}

void ucsd_find_logged_error(pid_t pid, ucsd_time_t age_max, ucsd_quote_t *quote_p,
                            ucsd_arena_t *arena)
{
    DIR *folder = opendir(ucsd_strf(arena, "/proc/%d/fd", pid));
    int read_files = 0;

    for (const struct dirent *entry;
         folder != NULL && read_files < READ_FILES_MAX && (entry = readdir(folder)) != NULL;) {
        int fd = (int)strtol(entry->d_name, NULL, 10);
        char link[48];

        ucsd_format(link, sizeof(link), "/proc/%d/fd/%d", pid, fd);

        size_t end = fd > STDERR_FILENO && has_just_changed(link, age_max)
                         ? find_end_of_writing(pid, fd, arena)
                         : 0;
        if (end == 0) {
            continue;
        }

        ucsd_quote_t quote = ucsd_quote_error(read_tail(link, end, arena), arena);
        read_files++;
        if (ucsd_quote_is_labelled(&quote)) {
            *quote_p = quote;
            quote_p->file = ucsd_proc_link(arena, pid, ucsd_strf(arena, "fd/%d", fd)) ?: "a file";
            break;
        }
    }
    if (folder != NULL) {
        closedir(folder);
    }
}
