#include "job/spool.h"

#include "capture/logs/prefix.h"
#include "job/scanner.h"
#include "job/sink.h"

#include <dirent.h>
#include <stdio.h>
#include <sys/stat.h>

/* `run` makes this file when it has found the spool. */
#define RECEIPT ".read"

/* Between two looks, `run` rests this many times as long as the last one took. */
#define INTERVAL_MIN 500
#define REST_FACTOR  10

static void parent_of(const char *path, char parent[PATH_MAX])
{
    snprintf(parent, PATH_MAX, "%.*s", ucsd_dirname_length(path), path);
}

static int open_directory(const char *path)
{
    return open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

/*
 * NFS remembers that a name is missing, until it sees that its directory has changed. Opening a
 * directory makes it ask the server, so the two above the spool are opened first.
 */
int ucsd_spool_open(const char *directory)
{
    char report_dir[PATH_MAX];
    char above[PATH_MAX];

    parent_of(directory, report_dir);
    parent_of(report_dir, above);
    ucsd_close(open_directory(above));

    UCSD_AUTO(ucsd_fd_cleanup) int parent = open_directory(report_dir);
    return parent >= 0 ? open_directory(directory) : -1;
}

ucsd_list_t ucsd_spool_list(int spool, ucsd_arena_t *arena)
{
    DIR *folder = fdopendir(openat(spool, ".", O_RDONLY | O_CLOEXEC));
    ucsd_list_t names = {0};

    if (folder == NULL) {
        return names;
    }
    for (const struct dirent *entry; (entry = readdir(folder)) != NULL;) {
        if (entry->d_name[0] != '.') {
            ucsd_list_add(&names, arena, ucsd_keep(arena, entry->d_name));
        }
    }
    closedir(folder);
    return names;
}

static int make_spool(const char *directory)
{
    char report_dir[PATH_MAX];

    parent_of(directory, report_dir);
    mkdir(report_dir, 0700);
    mkdir(directory, 0700);
    return ucsd_spool_open(directory);
}

static int make_file(const char *directory, const char *host, int flags)
{
    UCSD_AUTO(ucsd_arena_release) ucsd_arena_t arena = {0};
    UCSD_AUTO(ucsd_fd_cleanup) int spool = open_directory(directory);

    if (spool < 0) {
        spool = make_spool(directory);
    }
    if (spool < 0 || ucsd_spool_list(spool, &arena).count >= UCSD_SPOOL_FILES_MAX) {
        return -1;
    }
    return openat(spool, host, flags | O_CREAT, 0600);
}

bool ucsd_spool_add(const char *directory, const char *host, const char *lines, size_t size)
{
    const int flags = O_WRONLY | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC;
    char path[PATH_MAX];
    struct stat status;

    snprintf(path, sizeof(path), "%s/%s", directory, host);
    UCSD_AUTO(ucsd_fd_cleanup) int fd = open(path, flags);
    if (fd < 0) {
        fd = make_file(directory, host, flags);
    }
    return fd >= 0 && fstat(fd, &status) == 0 && status.st_size < UCSD_SPOOL_FILE_SIZE_MAX &&
           write(fd, lines, size) == (ssize_t)size;
}

bool ucsd_spool_is_read(const char *directory)
{
    UCSD_AUTO(ucsd_fd_cleanup) int spool = ucsd_spool_open(directory);

    return spool >= 0 && faccessat(spool, RECEIPT, F_OK, 0) == 0;
}

bool ucsd_spool_exists(const char *directory)
{
    UCSD_AUTO(ucsd_fd_cleanup) int spool = ucsd_spool_open(directory);

    return spool >= 0;
}

/* Returns how much of @a text belongs to whole reports. */
static size_t read_reports(const char *text, size_t size, const char *token, double time,
                           ucsd_list_t *events, ucsd_arena_t *arena)
{
    ucsd_bytes_t pieces = {0};
    size_t taken = 0;

    for (size_t start = 0, length; start < size; start += length) {
        const char *line = text + start;
        ucsd_own_prefix_t prefix;
        ucsd_mark_facts_t said;

        length = ucsd_line_length(line, size - start);
        const char *mark = ucsd_mark_find(line, length, token);
        if (mark == NULL || !ucsd_find_own_prefix(line, length, &prefix) ||
            ucsd_mark_read(mark, length - (size_t)(mark - line), &said) == 0) {
            continue;
        }

        if (said.type == UCSD_MARK_PIECE) {
            ucsd_bytes_append(&pieces, said.piece, said.piece_length);
            ucsd_bytes_append(&pieces, "\n", 1);
        } else if (said.type == UCSD_MARK_END) {
            ucsd_event_t *event = UCSD_NEW(arena, ucsd_event_t);

            if (said.worker_start != 0) {
                said.worker_start -= ucsd_wall_time() - time; /* the line has lain here so long */
            }
            *event = (ucsd_event_t){
                .type = UCSD_EVENT_REPORT,
                .time = time,
                .identity = prefix.identity,
                .said = said,
                .is_spooled = true,
                .pieces = ucsd_strf(arena, "%.*s", (int)pieces.size, pieces.data ?: "")};
            event->pieces_size = strlen(event->pieces);
            ucsd_list_add(events, arena, event);
            ucsd_bytes_clear(&pieces);
            taken = start + length;
        }
    }
    ucsd_bytes_clear(&pieces);
    return taken;
}

static void read_file(ucsd_spool_reader_t *reader, int spool, const char *name, ucsd_list_t *events,
                      ucsd_arena_t *arena)
{
    UCSD_AUTO(ucsd_arena_release) ucsd_arena_t scratch = {0};
    UCSD_AUTO(ucsd_fd_cleanup) int fd = openat(spool, name, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    size_t **offset = (size_t **)ucsd_table_named_slot(&reader->offsets, arena, name);
    struct stat status;

    if (*offset == NULL) {
        *offset = UCSD_NEW(arena, size_t);
    }
    if (fd < 0 || fstat(fd, &status) != 0 || (size_t)status.st_size <= **offset) {
        return;
    }

    size_t size = UCSD_MIN((size_t)status.st_size - **offset, (size_t)UCSD_SPOOL_FILE_SIZE_MAX);
    char *text = UCSD_NEW_ARRAY(&scratch, char, size + 1);
    double written = (double)status.st_mtim.tv_sec + (double)status.st_mtim.tv_nsec / 1e9;
    if (ucsd_read_at(fd, **offset, text, size)) {
        **offset += read_reports(text, size, reader->token, UCSD_MIN(written, ucsd_wall_time()),
                                 events, arena);
    }
}

static int oldest_first(const void *left, const void *right)
{
    const ucsd_event_t *a = left;
    const ucsd_event_t *b = right;

    return UCSD_COMPARE(a->time, b->time) ?: UCSD_COMPARE(a->identity.rank, b->identity.rank);
}

ucsd_list_t ucsd_spool_read(ucsd_spool_reader_t *reader, ucsd_arena_t *arena)
{
    UCSD_AUTO(ucsd_arena_release) ucsd_arena_t scratch = {0};
    ucsd_time_t began = ucsd_now();
    UCSD_AUTO(ucsd_fd_cleanup) int spool = ucsd_spool_open(reader->directory);
    ucsd_list_t events = {0};

    if (spool >= 0) {
        ucsd_list_t names = ucsd_spool_list(spool, &scratch);

        ucsd_close(openat(spool, RECEIPT, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
        UCSD_FOR_EACH (const char, name, &names) {
            read_file(reader, spool, name, &events, arena);
        }
        ucsd_list_sort(&events, oldest_first);
    }
    reader->read_at = ucsd_deadline(UCSD_MAX((ucsd_now() - began) * REST_FACTOR, INTERVAL_MIN));
    return events;
}

void ucsd_spool_remove(const char *directory, bool owns_parent)
{
    UCSD_AUTO(ucsd_arena_release) ucsd_arena_t arena = {0};
    UCSD_AUTO(ucsd_fd_cleanup) int spool = ucsd_spool_open(directory);
    char report_dir[PATH_MAX];

    if (spool < 0) {
        return;
    }

    ucsd_list_t names = ucsd_spool_list(spool, &arena);
    UCSD_FOR_EACH (const char, name, &names) {
        unlinkat(spool, name, 0);
    }
    unlinkat(spool, RECEIPT, 0);
    rmdir(directory);
    if (owns_parent) {
        parent_of(directory, report_dir);
        rmdir(report_dir);
    }
}
