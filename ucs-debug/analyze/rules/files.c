/* SIGBUS in a mapped file: the page is past the file's end, or there is no room to store it. */
#include "analyze/rules/rules.h"
#include "capture/proc.h"

#include <dirent.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

/* Other processes free and take pages while we look. */
#define NEARLY_NONE ((uint64_t)16 * ucsd_page_size())

/* Segments of shared memory are mostly unlinked at once, but may still be open. */
static bool stat_deleted(const ucsd_evidence_t *evidence, const ucsd_kept_mapping_t *mapping,
                         struct stat *status)
{
    ucsd_record_t *record = evidence->record;
    pid_t pid = record->identity.pid;
    bool found = stat(UCSD_SAY(evidence, "/proc/%d/map_files/%lx-%lx", pid, mapping->range.start,
                               mapping->range.end),
                      status) == 0;
    DIR *folder = opendir(UCSD_SAY(evidence, "/proc/%d/fd", pid));

    for (const struct dirent *entry;
         !found && folder != NULL && (entry = readdir(folder)) != NULL;) {
        found = fstatat(dirfd(folder), entry->d_name, status, 0) == 0 &&
                status->st_ino == mapping->inode && S_ISREG(status->st_mode);
    }
    if (folder != NULL) {
        closedir(folder);
    }
    return found;
}

/* The mapped file in which a page could not be had, or NULL. */
static const ucsd_kept_mapping_t *find_file(const ucsd_evidence_t *evidence, uint64_t *offset_p)
{
    uint64_t address;

    if (!ucsd_fault_address(evidence, SIGBUS, &address) ||
        evidence->record->signal->si_code != BUS_ADRERR) {
        return NULL;
    }

    const ucsd_kept_mapping_t *mapping = ucsd_mapping_at(evidence, address);
    if (mapping == NULL || mapping->path[0] != '/') {
        return NULL;
    }
    *offset_p = mapping->file_offset + (address - mapping->range.start);
    return mapping;
}

static const char *test_file_truncated(const ucsd_evidence_t *evidence)
{
    uint64_t offset;
    const ucsd_kept_mapping_t *mapping = find_file(evidence, &offset);
    struct stat file;

    if (mapping == NULL) {
        return NULL;
    }

    bool has_size = mapping->is_deleted ? stat_deleted(evidence, mapping, &file)
                                        : stat(mapping->path, &file) == 0;
    if (!has_size || offset < (uint64_t)file.st_size) {
        return NULL;
    }
    return UCSD_SAY(evidence,
                    "the mapped file %s has only %ld bytes, and was accessed at offset %lu",
                    mapping->path, file.st_size, offset);
}

const ucsd_rule_t ucsd_rule_file_truncated = {
    .name = "file-truncated",
    .needs = UCSD_SOURCE_LIVE,
    .test = test_file_truncated,
    .remedy =
        "find what truncates or rewrites that file during the job, or size it before mapping it",
};

static const char *describe_full(const ucsd_evidence_t *evidence, bool is_memory)
{
    ucsd_arena_t *arena = &evidence->record->arena;
    uint64_t offset;
    const ucsd_kept_mapping_t *mapping = find_file(evidence, &offset);
    struct statfs system;

    if (mapping == NULL || ucsd_starts_with(mapping->path, "/memfd:") ||
        ucsd_starts_with(mapping->path, "/SYSV")) {
        return NULL;
    }

    const char *directory =
        UCSD_SAY(evidence, "%.*s", UCSD_MAX(ucsd_dirname_length(mapping->path), 1), mapping->path);
    if (statfs(directory, &system) != 0 || (system.f_type == TMPFS_MAGIC) != is_memory ||
        system.f_blocks == 0 || system.f_bavail * (uint64_t)system.f_bsize >= NEARLY_NONE) {
        return NULL;
    }
    return UCSD_SAY(evidence, "%s is full (size %s, %s free), so %s got no page", directory,
                    ucsd_size_text(system.f_blocks * (uint64_t)system.f_bsize, arena),
                    ucsd_size_text(system.f_bavail * (uint64_t)system.f_bsize, arena),
                    ucsd_basename(mapping->path));
}

static const char *test_shm_full(const ucsd_evidence_t *evidence)
{
    return describe_full(evidence, true);
}

const ucsd_rule_t ucsd_rule_shm_full = {
    .name = "shm-full",
    .needs = UCSD_SOURCE_LIVE,
    .test = test_shm_full,
    .remedy = "enlarge it (in a container, --shm-size), or remove what earlier jobs left there",
};

static const char *test_disk_full(const ucsd_evidence_t *evidence)
{
    return describe_full(evidence, false);
}

const ucsd_rule_t ucsd_rule_disk_full = {
    .name = "disk-full",
    .needs = UCSD_SOURCE_LIVE,
    .test = test_disk_full,
    .remedy = "free space on that file system",
};
