#include "config/conf_file.h"

#include "base/line_reader.h"
#include "base/output.h"
#include "config/options.h"

#include <stdlib.h>
#include <sys/stat.h>

#define FILE_SIZE_MAX (1 << 20)

/* The first is where UCX 1.13 looks. */
static const char *const beside_libucs[] = {"/../etc", "/../etc/ucx"};

typedef struct {
    void (*visit)(const ucsd_conf_entry_t *, void *);
    void *arg;
    bool is_filtered;
    struct stat latest; /* the home directory is often the working directory too */
} reader_t;

/* A comment starts a line, or follows white space outside quotes. */
static void cut_comment(char *line)
{
    char quote = '\0';

    for (char *at = line; *at != '\0'; at++) {
        if (quote != '\0') {
            quote = (char)(*at == quote ? '\0' : quote);
        } else if ((*at == '"' || *at == '\'') && strchr(at + 1, *at) != NULL) {
            quote = *at;
        } else if ((*at == '#' || *at == ';') && (at == line || at[-1] == ' ' || at[-1] == '\t')) {
            *at = '\0';
            return;
        }
    }
}

static char *unquote(char *value)
{
    char *end = value[0] == '"' || value[0] == '\'' ? strchr(value + 1, value[0]) : NULL;

    if (end == NULL || end[1] != '\0') {
        return value;
    }
    *end = '\0';
    return value + 1;
}

static bool split_entry(char *line, ucsd_conf_entry_t *entry)
{
    char *separator = strpbrk(line, "=:");

    if (separator == NULL) {
        return false;
    }
    *separator = '\0';
    for (char *at = line; *at != '\0'; at++) {
        *at = (char)(*at >= 'a' && *at <= 'z' ? *at - 'a' + 'A' : *at);
    }
    entry->name = ucsd_trim(line + (ucsd_starts_with(line, "EXPORT ") ? strlen("EXPORT ") : 0));
    entry->value = unquote(ucsd_trim(separator + 1));
    return true;
}

static void read_line(reader_t *reader, char *line, ucsd_conf_entry_t *entry)
{
    /* UCX applies the rest of such a section only on hardware that it alone can name. */
    static const char *const filters[] = {"CPU VENDOR", "CPU MODEL", "PRODUCT NAME", NULL};

    line += ucsd_byte_order_mark_length(line);
    cut_comment(line);
    line = ucsd_trim(line);
    if (line[0] == '[') {
        reader->is_filtered = false;
    } else if (!reader->is_filtered && split_entry(line, entry)) {
        reader->is_filtered = ucsd_is_one_of(entry->name, filters);
        reader->visit(entry, reader->arg);
    }
}

static void read_entries(reader_t *reader, int fd, ucsd_conf_entry_t *entry)
{
    ucsd_line_reader_t lines;

    reader->is_filtered = false;
    ucsd_line_reader_init(&lines, fd);
    for (char *rest; (rest = ucsd_line_reader_next(&lines)) != NULL;) {
        while (rest != NULL) {
            read_line(reader, strsep(&rest, "\r"), entry);
        }
    }
}

static void read_file(reader_t *reader, const char *directory, int length, const char *suffix)
{
    char path[PATH_MAX];
    struct stat file;

    if (directory == NULL ||
        !ucsd_format(path, sizeof(path), "%.*s%s/ucx.conf", length, directory, suffix)) {
        return;
    }

    UCSD_AUTO(ucsd_fd_cleanup) int fd = ucsd_open(path);
    if (fd < 0 || fstat(fd, &file) != 0 || !S_ISREG(file.st_mode) ||
        (file.st_ino == reader->latest.st_ino && file.st_dev == reader->latest.st_dev)) {
        return;
    }
    reader->latest = file;
    if (file.st_size > FILE_SIZE_MAX) {
        ucsd_warn("ignoring %s: it is larger than 1 MiB", path);
        return;
    }

    ucsd_conf_entry_t entry = {.path = path,
                               .is_trusted = (file.st_uid == 0 || file.st_uid == geteuid()) &&
                                             (file.st_mode & S_IWOTH) == 0};
    read_entries(reader, fd, &entry);
}

void ucsd_conf_files_read(const char *libucs, void (*visit)(const ucsd_conf_entry_t *, void *arg),
                          void *arg)
{
    reader_t reader = {.visit = visit, .arg = arg};

    read_file(&reader, "/etc/ucx", PATH_MAX, "");
    for (size_t i = 0; libucs != NULL && i < UCSD_COUNT(beside_libucs); i++) {
        read_file(&reader, libucs, ucsd_dirname_length(libucs), beside_libucs[i]);
    }
    read_file(&reader, getenv("HOME"), PATH_MAX, "");
    read_file(&reader, getenv("UCX_CONFIG_DIR"), PATH_MAX, "");
    read_file(&reader, ".", PATH_MAX, "");
}

bool ucsd_conf_file_is_beside(const char *libucs)
{
    char path[PATH_MAX];

    for (size_t i = 0; i < UCSD_COUNT(beside_libucs); i++) {
        ucsd_format(path, sizeof(path), "%.*s%s/ucx.conf", ucsd_dirname_length(libucs), libucs,
                    beside_libucs[i]);
        if (access(path, R_OK) == 0) {
            return true;
        }
    }
    return false;
}
