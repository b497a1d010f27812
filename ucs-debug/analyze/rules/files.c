/* SIGBUS in a mapped file: the page is past the file's end, or there is no room to store it. */
#include "analyze/rules/rules.h"
#include "capture/proc.h"

#include <dirent.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

/* Other processes free and take pages while we look. */
#define NEARLY_NONE ((uint64_t)16 * UCSD_PAGE_SIZE)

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

ucsd_cause_t ucsd_rule_mapped_file(const ucsd_evidence_t *evidence)
{
    ucsd_arena_t *arena = &evidence->record->arena;
    const ucsd_kept_mapping_t *mapping = NULL;
    struct statfs system;
    struct stat file;
    uint64_t address;

    if (!evidence->is_live || !ucsd_fault_address(evidence, SIGBUS, &address) ||
        evidence->record->signal->si_code != BUS_ADRERR ||
        (mapping = ucsd_mapping_at(evidence, address)) == NULL || mapping->path[0] != '/') {
        return UCSD_NO_CAUSE;
    }

    uint64_t offset = mapping->file_offset + (address - mapping->range.start);
    bool has_size = mapping->is_deleted ? stat_deleted(evidence, mapping, &file)
                                        : stat(mapping->path, &file) == 0;
    if (has_size && offset >= (uint64_t)file.st_size) {
        return (ucsd_cause_t){
            "file-truncated",
            UCSD_SAY(evidence,
                     "the mapped file %s has only %ld bytes, and was accessed at offset %lu",
                     mapping->path, file.st_size, offset),
            "find what truncates or rewrites that file during the job, or size it before mapping "
            "it"};
    }

    const char *directory =
        UCSD_SAY(evidence, "%.*s", UCSD_MAX(ucsd_dirname_length(mapping->path), 1), mapping->path);
    if (ucsd_starts_with(mapping->path, "/memfd:") || ucsd_starts_with(mapping->path, "/SYSV") ||
        statfs(directory, &system) != 0 || system.f_blocks == 0 ||
        system.f_bavail * (uint64_t)system.f_bsize >= NEARLY_NONE) {
        return UCSD_NO_CAUSE;
    }

    bool is_memory = system.f_type == TMPFS_MAGIC;
    return (ucsd_cause_t){
        is_memory ? "shm-full" : "disk-full",
        UCSD_SAY(evidence, "%s is full (size %s, %s free), so %s got no page", directory,
                 ucsd_size_text(system.f_blocks * (uint64_t)system.f_bsize, arena),
                 ucsd_size_text(system.f_bavail * (uint64_t)system.f_bsize, arena),
                 ucsd_basename(mapping->path)),
        is_memory
            ? "enlarge it (in a container, --shm-size), or remove what earlier jobs left there"
            : "free space on that file system"};
}
