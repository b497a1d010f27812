#include "symbols/binary.h"

#include "symbols/cache.h"
#include "symbols/elf_names.h"
#include "symbols/reader.h"
#include "util/memory.h"

#include <stdlib.h>
#include <sys/stat.h>

/* Some file systems keep whole seconds, so a file this young may yet change without showing it. */
#define SETTLING_SECONDS 2

struct ucsd_binary {
    ucsd_reader_t reader;
    ucsd_cache_t *cache; /* or NULL */

    /* Lookups leave out the sections that only variables need, so those have a reader of their own.
     */
    struct {
        bool was_opened;
        ucsd_elf_file_t file;
        void *state;
        struct ucsd_dw_index *index;
    } variables;
};

static uint64_t add_status(uint64_t stamp, const struct stat *status)
{
    const int64_t facts[] = {status->st_size, status->st_mtim.tv_sec, status->st_mtim.tv_nsec};

    return ucsd_hash(stamp, facts, sizeof(facts));
}

/* False if nothing would tell this file from its next version. */
static bool add_file(uint64_t *stamp_p, const ucsd_elf_file_t *file)
{
    struct stat status = {0};

    if (file->elf != NULL && fstat(file->fd, &status) != 0) {
        return false;
    }
    *stamp_p = add_status(*stamp_p, &status);
    if (file->elf != NULL && file->build_id[0] == '\0') {
        const uint64_t identity[] = {status.st_dev, status.st_ino, (uint64_t)status.st_ctim.tv_sec};

        *stamp_p = ucsd_hash(*stamp_p, identity, sizeof(identity));
        return ucsd_wall_time() > (double)(status.st_ctim.tv_sec + SETTLING_SECONDS);
    }

    /* A copy of the vDSO is new each time. */
    return file->elf == NULL || status.st_nlink > 0 || ucsd_elf_file_has_dwarf(file);
}

/* More than the build-id: a copy may be stripped, a debug file installed, or we be upgraded. */
static ucsd_cache_t *open_cache(const ucsd_reader_t *reader, const char *build_id)
{
    uint64_t stamp =
        ucsd_hash(UCSD_HASH_SEED, &reader->config->symbolizer, sizeof(reader->config->symbolizer));
    struct stat self;

    return stat("/proc/self/exe", &self) == 0 && add_file(&stamp, &reader->file) &&
                   add_file(&stamp, &reader->debug_file)
               ? ucsd_cache_open(reader->config, build_id, add_status(stamp, &self))
               : NULL;
}

ucsd_binary_t *ucsd_binary_open(int fd, const char *path, const char *build_id,
                                const ucsd_config_t *config)
{
    ucsd_binary_t *binary = ucsd_checked(calloc(1, sizeof(*binary)));
    ucsd_reader_t *reader = &binary->reader;

    reader->config = config;
    ucsd_elf_file_open(&reader->file, fd, path);
    build_id = build_id ?: reader->file.build_id;
    if (ucsd_elf_file_has_dwarf(&reader->file)) {
        reader->dwarf = &reader->file;
    } else if (ucsd_debug_file_find(&reader->file, path, build_id, config->debug_dirs,
                                    &reader->debug_file)) {
        reader->dwarf = &reader->debug_file;
    } else if (reader->file.elf == NULL) {
        free(binary);
        return NULL;
    }
    binary->cache = open_cache(reader, build_id);
    return binary;
}

void ucsd_binary_close(ucsd_binary_t *binary)
{
    if (binary != NULL) {
        if (binary->variables.state != NULL) {
            ucsd_backend_dw.close(binary->variables.state);
        }
        ucsd_elf_file_close(&binary->variables.file);
        ucsd_cache_close(binary->cache);
        ucsd_reader_release(&binary->reader);
        free(binary);
    }
}

/* Leaves the last answer in @a result. */
static void look_up_all(ucsd_binary_t *binary, const uint64_t *addresses, size_t count,
                        ucsd_lookup_t *result)
{
    if (!binary->reader.has_started && !ucsd_cache_has(binary->cache, addresses, count)) {
        ucsd_cache_claim(binary->cache, addresses, count);
    }
    for (size_t i = 0; i < count; i++) {
        if (!ucsd_cache_find(binary->cache, addresses[i], result)) {
            ucsd_reader_lookup(&binary->reader, addresses[i], result);
            ucsd_cache_add(binary->cache, addresses[i], result);
        }
    }
    ucsd_cache_yield(binary->cache);
}

void ucsd_binary_prepare(ucsd_binary_t *binary, const uint64_t *addresses, size_t count)
{
    ucsd_lookup_t scratch;

    if (binary->cache != NULL && !binary->reader.has_started) {
        look_up_all(binary, addresses, count, &scratch);
    }
}

void ucsd_binary_lookup(ucsd_binary_t *binary, uint64_t address, ucsd_lookup_t *result)
{
    if (binary->cache != NULL) {
        look_up_all(binary, &address, 1, result);
    } else {
        ucsd_reader_lookup(&binary->reader, address, result);
    }
}

bool ucsd_binary_has_debug_info(const ucsd_binary_t *binary)
{
    return binary->reader.dwarf != NULL;
}

struct ucsd_dw_index *ucsd_binary_variables(ucsd_binary_t *binary)
{
    const ucsd_elf_file_t *dwarf = binary->reader.dwarf;

    if (!binary->variables.was_opened && dwarf != NULL &&
        ucsd_elf_file_open(&binary->variables.file, fcntl(dwarf->fd, F_DUPFD_CLOEXEC, 0),
                           dwarf->path)) {
        binary->variables.state = ucsd_dw_open_for_variables(
            &binary->variables.file, binary->reader.config, &binary->variables.index);
    }
    binary->variables.was_opened = true;
    return binary->variables.index;
}

bool ucsd_binary_find_variable(const ucsd_binary_t *binary, const char *name, uint64_t *address_p)
{
    ucsd_elf_name_t found;

    if (binary->reader.dwarf == NULL ||
        !ucsd_elf_find_name(binary->reader.dwarf->fd, name, &found) || !found.is_plain_data) {
        return false;
    }
    *address_p = found.value;
    return true;
}
