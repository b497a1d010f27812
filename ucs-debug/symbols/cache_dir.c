#include "symbols/cache_dir.h"

#include "base/text.h"
#include "util/files.h"

#include <dirent.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#define SUFFIX     ".ucsd-symbols"
#define OPEN_FLAGS (O_RDWR | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)

/* Not $TMPDIR, which may be shared between nodes, and is often gone with the job. */
#define DEFAULT_PATH "/tmp/ucs-debug-cache-%u"

bool ucsd_cache_dir_path(const ucsd_config_t *config, char path[UCSD_SETTING_SIZE])
{
    if (config->cache_dir[0] == '\0') {
        snprintf(path, UCSD_SETTING_SIZE, DEFAULT_PATH, geteuid());
        return true;
    }

    /* After a final "/" or "/." the kernel would follow a link even if told not to. */
    snprintf(path, UCSD_SETTING_SIZE, "%s", config->cache_dir);
    for (size_t length = strlen(path);
         length > 1 && (ucsd_ends_with(path, "/") || ucsd_ends_with(path, "/."));) {
        path[--length] = '\0';
    }
    return !ucsd_is_turned_off(path);
}

static const char *distrust(const struct stat *status)
{
    if (status->st_uid != geteuid()) {
        return "it belongs to another user";
    }
    return (status->st_mode & (S_IWGRP | S_IWOTH)) != 0 ? "others may write to it" : NULL;
}

int ucsd_cache_dir_open(const char *path, const char **problem_p)
{
    const int flags = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
    int fd = open(path, flags);
    struct stat status;

    if (fd < 0 && errno == ENOENT) {
        ucsd_make_directories(path);
        fd = open(path, flags);
    }
    if (fd < 0 || fstat(fd, &status) != 0) {
        *problem_p = errno == ENOTDIR || errno == ELOOP ? "it is a link, or no directory"
                     : errno == ENOENT                  ? "it cannot be created"
                                                        : strerror(errno);
    } else if ((*problem_p = distrust(&status)) == NULL) {
        return fd;
    }
    ucsd_close(fd);
    return -1;
}

/* Returns whether there are still too many. Files that are not ours are left alone. */
static bool evict_oldest(int directory)
{
    DIR *listing = fdopendir(openat(directory, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    char oldest[NAME_MAX + 1] = "";
    struct timespec oldest_time = {0};
    struct stat status;
    size_t count = 0;

    if (listing == NULL) {
        return false;
    }
    for (const struct dirent *entry; (entry = readdir(listing)) != NULL;) {
        if (ucsd_ends_with(entry->d_name, SUFFIX) &&
            fstatat(directory, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
            S_ISREG(status.st_mode) &&
            (count++ == 0 ||
             (UCSD_COMPARE(status.st_mtim.tv_sec, oldest_time.tv_sec)
                  ?: UCSD_COMPARE(status.st_mtim.tv_nsec, oldest_time.tv_nsec)) < 0)) {
            oldest_time = status.st_mtim;
            snprintf(oldest, sizeof(oldest), "%s", entry->d_name);
        }
    }
    closedir(listing);
    return count > UCSD_CACHE_FILES_MAX &&
           (unlinkat(directory, oldest, 0) == 0 || errno == ENOENT) &&
           count - 1 > UCSD_CACHE_FILES_MAX;
}

int ucsd_cache_dir_open_file(int directory, const char *key)
{
    char name[NAME_MAX + 1];
    struct stat status;

    snprintf(name, sizeof(name), "%s" SUFFIX, key);

    int fd = openat(directory, name, OPEN_FLAGS | O_CREAT | O_EXCL, S_IRUSR | S_IWUSR);
    if (fd >= 0) {
        while (evict_oldest(directory)) {
        }
        return fd;
    }

    fd = openat(directory, name, OPEN_FLAGS);
    if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode) || status.st_nlink > 1 ||
        distrust(&status) != NULL) {
        ucsd_close(fd);
        return -1;
    }
    futimens(fd, NULL);
    return fd;
}
