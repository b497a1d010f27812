#include "report/save.h"

#include "report/json.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#define SAME_NAME_MAX 1000

static void make_directories(const char *directory)
{
    char path[PATH_MAX];

    for (int length = 1; directory[length - 1] != '\0'; length++) {
        if (directory[length] == '/' || directory[length] == '\0') {
            ucsd_format(path, sizeof(path), "%.*s", length, directory);
            mkdir(path, S_IRWXU);
        }
    }
}

/* A link cannot replace a file. Where the file system has none, a check has to do. Gives an errno.
 */
static int publish(const char *draft, const char *path)
{
    if (link(draft, path) == 0) {
        return 0;
    }
    if (access(path, F_OK) == 0) {
        return EEXIST;
    }
    return rename(draft, path) == 0 ? 0 : errno;
}

static bool publish_under_new_name(const char *draft, const ucsd_identity_t *identity,
                                   const char *directory, char *path, size_t size)
{
    for (int copy = 1; copy <= SAME_NAME_MAX; copy++) {
        ucsd_text_t text = ucsd_text_init(path, size);

        ucsd_text_add(&text, "%s/rank-%d.%s.%d", directory, identity->rank, identity->host,
                      identity->pid);
        if (copy > 1) {
            ucsd_text_add(&text, ".%d", copy);
        }
        ucsd_text_add(&text, ".json");

        errno = publish(draft, path);
        if (errno != EEXIST) {
            break;
        }
    }
    return errno == 0;
}

void ucsd_save_record(const ucsd_record_t *record, const char *directory, ucsd_output_t *output)
{
    char draft[PATH_MAX];
    char path[PATH_MAX];

    make_directories(directory);
    ucsd_format(draft, sizeof(draft), "%s/.draft-XXXXXX", directory);

    UCSD_AUTO(ucsd_fd_cleanup) int fd = mkostemp(draft, O_CLOEXEC);
    if (fd >= 0 && ucsd_json_write(fd, record, 1) && (fsync(fd) == 0 || errno == EINVAL) &&
        publish_under_new_name(draft, &record->identity, directory, path, sizeof(path))) {
        ucsd_output_line(output, "Record saved in %s", path);
    } else {
        ucsd_output_line(output, "Cannot save the record in %s: %s", directory, strerror(errno));
    }
    if (fd >= 0) {
        unlink(draft);
    }
}
