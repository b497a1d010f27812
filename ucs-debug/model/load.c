#include "model/load.h"

#include "model/json.h"
#include "util/files.h"

#include <dirent.h>
#include <strings.h>
#include <sys/stat.h>

/* The record of a million ranks has tens of megabytes, and parsing takes ten times its size. */
#define FILE_MEGABYTES_MAX 256

typedef struct {
    const char *path;
    struct stat status;
    int error;
} source_t;

static source_t *examine(ucsd_arena_t *arena, const char *path)
{
    source_t *source = UCSD_NEW(arena, source_t);

    source->path = path;
    source->error = stat(path, &source->status) == 0 ? 0 : errno;
    return source;
}

static void list_directory(ucsd_list_t *sources, ucsd_arena_t *arena, source_t *directory)
{
    DIR *folder = opendir(directory->path);

    if (folder == NULL) {
        directory->error = errno;
        ucsd_list_add(sources, arena, directory);
        return;
    }
    for (const struct dirent *entry; (entry = readdir(folder)) != NULL;) {
        if (entry->d_name[0] != '.' &&
            strcasecmp(strrchr(entry->d_name, '.') ?: "", ".json") == 0) {
            source_t *source =
                examine(arena, ucsd_strf(arena, "%s/%s", directory->path, entry->d_name));

            if (source->error == 0 && !S_ISREG(source->status.st_mode)) {
                source->error = EINVAL; /* a pipe that nobody named would never end */
            }
            ucsd_list_add(sources, arena, source);
        }
    }
    closedir(folder);
}

/* The latest word on a rank counts: a job's report is written after its ranks' own records. */
static int newest_first(const void *left, const void *right)
{
    const source_t *a = left;
    const source_t *b = right;

    return UCSD_COMPARE(b->status.st_mtim.tv_sec, a->status.st_mtim.tv_sec)
               ?: UCSD_COMPARE(b->status.st_mtim.tv_nsec, a->status.st_mtim.tv_nsec)
               ?: strcmp(a->path, b->path);
}

static const char *load(ucsd_job_t *job, const source_t *source)
{
    const size_t size_max = (size_t)FILE_MEGABYTES_MAX << 20;
    UCSD_AUTO(ucsd_arena_release) ucsd_arena_t arena = {0};
    size_t size;

    if (source->error != 0) {
        return source->error == EINVAL ? "it is not a regular file" : strerror(source->error);
    }

    errno = EFBIG;
    const char *text = (size_t)source->status.st_size <= size_max
                           ? ucsd_file_read(&arena, source->path, size_max, &size)
                           : NULL;
    if (text == NULL) {
        return errno == EFBIG ? ucsd_strf(&job->arena, "it is larger than the limit of %d MB",
                                          FILE_MEGABYTES_MAX)
                              : strerror(errno);
    }
    return size > 0 ? ucsd_job_add_text(job, text, size) : "it is empty";
}

ucsd_load_result_t ucsd_job_load(ucsd_job_t *job, char *const *paths, bool names_skips)
{
    UCSD_AUTO(ucsd_arena_release) ucsd_arena_t arena = {0};
    ucsd_load_result_t result = {0};
    ucsd_list_t sources = {0};

    for (; *paths != NULL; paths++) {
        source_t *source = examine(&arena, *paths);

        if (source->error == 0 && S_ISDIR(source->status.st_mode)) {
            list_directory(&sources, &arena, source);
        } else {
            ucsd_list_add(&sources, &arena, source);
        }
    }

    ucsd_list_sort(&sources, newest_first);
    UCSD_FOR_EACH (const source_t, source, &sources) {
        const char *problem = load(job, source);

        if (problem == NULL) {
            result.merged++;
            continue;
        }
        result.skipped++;
        if (names_skips) {
            ucsd_warn("skipped %s: %s", source->path, problem);
        }
    }
    return result;
}
