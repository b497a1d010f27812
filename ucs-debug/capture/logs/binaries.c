#include "capture/logs/binaries.h"

#include "symbols/elf_names.h"

#include <stdlib.h>
#include <sys/stat.h>

#define BINARIES_MAX   200 /* each keeps some descriptors open */
#define SYMBOLS_MAX    100000
#define ENTRY_SIZE_MAX 64
#define CLOCK_SLACK    2 /* seconds */

#define DIFFERS "its code does not fit the log's addresses, so it is another build"

static bool find_segment(const ucsd_image_t *image, uint64_t address, size_t size,
                         Elf64_Phdr *segment)
{
    for (unsigned i = 0; image->fd >= 0 && ucsd_image_segment(image, i, segment); i++) {
        if (segment->p_type == PT_LOAD && address >= segment->p_vaddr &&
            address - segment->p_vaddr + size <= segment->p_filesz) {
            return true;
        }
    }
    return false;
}

static ucs_status_t read_file(ucsd_space_t *space, uint64_t address, void *buffer, size_t size)
{
    const ucsd_image_t *image = &((ucsd_log_binary_t *)space)->image;
    Elf64_Phdr segment;

    return find_segment(image, address, size, &segment) &&
                   ucsd_image_read(image, segment.p_offset + (address - segment.p_vaddr), buffer,
                                   size)
               ? UCS_OK
               : UCS_ERR_INVALID_ADDR;
}

bool ucsd_log_binary_has_code_at(const ucsd_log_binary_t *binary, uint64_t offset)
{
    Elf64_Phdr segment;

    return find_segment(&binary->image, offset - 1, 1, &segment) && (segment.p_flags & PF_X) != 0;
}

bool ucsd_log_binary_follows_call(ucsd_log_binary_t *binary, uint64_t offset)
{
    uint64_t target;

    return ucsd_arch_call_before(&binary->space, offset, &target) != UCSD_CALL_NONE;
}

uint64_t ucsd_log_binary_last_return(ucsd_log_binary_t *binary)
{
    uint64_t entry = binary->image.header.e_entry;

    /* Bytes within the instructions before it can look like a call, but it is the last. */
    for (uint64_t offset = entry + ENTRY_SIZE_MAX; offset > entry && binary->problem == NULL;
         offset--) {
        if (ucsd_log_binary_follows_call(binary, offset) &&
            ucsd_arch_is_halt(&binary->space, offset)) {
            return offset;
        }
    }
    return 0;
}

void ucsd_log_binaries_release(ucsd_log_binaries_t *binaries)
{
    UCSD_FOR_EACH (const ucsd_log_binary_t, binary, &binaries->all) {
        ucsd_close(binary->image.fd);
    }
    ucsd_arena_release(&binaries->arena);
}

static bool try_path(ucsd_log_binaries_t *binaries, ucsd_log_binary_t *binary, const char *path,
                     bool is_users_choice)
{
    char build_id[UCSD_BUILD_ID_SIZE];
    char absolute[PATH_MAX];
    struct stat status;

    if (realpath(path, absolute) == NULL || stat(absolute, &status) != 0 ||
        !S_ISREG(status.st_mode)) {
        return false;
    }

    ucsd_image_t image = {.fd = ucsd_open(absolute)};
    if (!ucsd_file_build_id(image.fd, build_id) || !ucsd_image_load(&image)) {
        binary->problem = "it cannot be read, or is not an ELF file of this architecture";
    } else if (binary->record.build_id != NULL && strcmp(binary->record.build_id, build_id) != 0) {
        binary->problem = "its build-id differs from the log's, so it is another build";
    } else if (binary->record.build_id == NULL && !is_users_choice && binaries->log_time != 0 &&
               status.st_mtime > binaries->log_time + CLOCK_SLACK) {
        binary->problem = "it is newer than the log; if it is the same build, name its directory "
                          "with --search-path";
    } else {
        binary->image = image;
        binary->record = (ucsd_module_record_t){
            .path = ucsd_keep(&binaries->arena, absolute),
            .build_id = build_id[0] != '\0' ? ucsd_keep(&binaries->arena, build_id) : NULL};
        binary->problem = NULL;
        return true;
    }
    ucsd_close(image.fd);
    return false;
}

/* A program that was started from PATH has no directory in its frames. */
static void search(ucsd_log_binaries_t *binaries, ucsd_log_binary_t *binary, const char *path)
{
    ucsd_arena_t *arena = &binaries->arena;
    ucsd_list_t elsewhere =
        ucsd_list_split(strchr(path, '/') == NULL ? getenv("PATH") : NULL, arena, ":");

    UCSD_FOR_EACH (const char, directory, &binaries->search_path) {
        if (try_path(binaries, binary, ucsd_strf(arena, "%s/%s", directory, path), true) ||
            try_path(binaries, binary, ucsd_strf(arena, "%s/%s", directory, ucsd_basename(path)),
                     true)) {
            return;
        }
    }
    if ((path[0] != '/' && binaries->log_directory != NULL &&
         try_path(binaries, binary, ucsd_strf(arena, "%s/%s", binaries->log_directory, path),
                  false)) ||
        try_path(binaries, binary, path, false)) {
        return;
    }
    UCSD_FOR_EACH (const char, directory, &elsewhere) {
        if (try_path(binaries, binary, ucsd_strf(arena, "%s/%s", directory, path), false)) {
            return;
        }
    }
}

ucsd_log_binary_t *ucsd_log_binary_find(ucsd_log_binaries_t *binaries, const char *path,
                                        const char *build_id)
{
    static const ucsd_space_ops_t ops = {.read = read_file};
    char key[PATH_MAX + UCSD_BUILD_ID_SIZE];

    ucsd_format(key, sizeof(key), "%s %s", build_id ?: "", path);

    ucsd_log_binary_t *binary = ucsd_table_find_named(&binaries->by_name, key);
    if (binary != NULL || binaries->all.count == BINARIES_MAX) {
        return binary;
    }

    binary = *ucsd_table_named_slot(&binaries->by_name, &binaries->arena, key) =
        UCSD_NEW(&binaries->arena, ucsd_log_binary_t);
    *binary =
        (ucsd_log_binary_t){.space.ops = &ops,
                            .image.fd = -1,
                            .named = ucsd_keep(&binaries->arena, path),
                            .problem = "it is not here; name its directory with --search-path"};
    binary->record = (ucsd_module_record_t){.path = binary->named,
                                            .build_id = ucsd_keep(&binaries->arena, build_id)};
    ucsd_list_add(&binaries->all, &binaries->arena, binary);
    search(binaries, binary, path);
    return binary;
}

static const ucsd_elf_name_t *find_symbol(ucsd_log_binaries_t *binaries, ucsd_log_binary_t *binary,
                                          const char *name)
{
    ucsd_elf_name_t *symbol = ucsd_table_find_named(&binary->symbols, name);

    if (symbol == NULL && binary->symbols.count < SYMBOLS_MAX) {
        symbol = *ucsd_table_named_slot(&binary->symbols, &binaries->arena, name) =
            UCSD_NEW(&binaries->arena, ucsd_elf_name_t);
        ucsd_elf_find_name(binary->image.fd, name, symbol);
    }
    return symbol;
}

bool ucsd_log_binary_locate(ucsd_log_binaries_t *binaries, ucsd_log_binary_t *binary,
                            const ucsd_logged_t *logged, uint64_t *offset_p)
{
    bool is_fixed = binary->image.header.e_type == ET_EXEC;

    if (binary->problem != NULL || (!logged->has_offset && !is_fixed)) {
        return false;
    }

    const ucsd_elf_name_t *symbol = logged->symbol != NULL
                                        ? find_symbol(binaries, binary, logged->symbol)
                                        : &(ucsd_elf_name_t){0};
    if (symbol == NULL) {
        return false;
    }

    /* A module is loaded at the start of a page, and a fixed one where it was linked. */
    *offset_p =
        logged->symbol != NULL || !is_fixed ? symbol->value + logged->offset : logged->address;
    if ((logged->symbol != NULL &&
         (symbol->value == 0 || (symbol->size != 0 && logged->offset > symbol->size))) ||
        (is_fixed ? *offset_p != logged->address
                  : (logged->address - *offset_p) % ucsd_page_size() != 0) ||
        !ucsd_log_binary_has_code_at(binary, *offset_p)) {
        binary->problem = DIFFERS;
    }
    return binary->problem == NULL;
}
