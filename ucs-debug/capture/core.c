/* Reading a core's headers and notes. */
#include "capture/core.h"

#include "base/output.h"
#include "base/sys.h"
#include "unwind/maps.h"

#include <gelf.h>
#include <string.h>
#include <sys/procfs.h>
#include <sys/stat.h>

#define THREADS_MAX 32768

static void read_thread(ucsd_core_t *core, const char *data, size_t size)
{
    struct elf_prstatus status;
    ucsd_kernel_regs_t regs;

    if (size < sizeof(status) || core->threads.count > THREADS_MAX) {
        return;
    }
    memcpy(&status, data, sizeof(status));
    memcpy(&regs, status.pr_reg, sizeof(regs));

    ucsd_core_thread_t thread = {.tid = status.pr_pid};
    ucsd_arch_regs_from_kernel(&regs, &thread.regs);
    ucsd_vector_push(&core->threads, &thread);
}

static uint64_t word_at(const char *data, size_t index)
{
    uint64_t word;

    memcpy(&word, data + index * sizeof(word), sizeof(word));
    return word;
}

static void read_auxiliary_vector(ucsd_core_t *core, const char *data, size_t size)
{
    for (size_t i = 0; i + 1 < size / UCSD_WORD; i += 2) {
        if (word_at(data, i) == AT_ENTRY) {
            core->entry_point = word_at(data, i + 1);
        } else if (word_at(data, i) == AT_SYSINFO_EHDR) {
            core->vdso = word_at(data, i + 1);
        }
    }
}

/* A count, a page size, {start, end, page in the file} for each mapping, then their paths. */
static void read_mapped_files(ucsd_core_t *core, const char *data, size_t size)
{
    const size_t head = 2;
    const size_t row = 3;
    size_t words = size / UCSD_WORD;
    ucsd_mapping_t mapping = {0};
    uint64_t previous_offset = 0;

    if (words < head || word_at(data, 0) > (words - head) / row) {
        return;
    }

    const char *previous_path = "";
    const char *path = data + (head + row * word_at(data, 0)) * UCSD_WORD;
    for (size_t i = 0; i < word_at(data, 0) && memchr(path, '\0', (size_t)(data + size - path));
         i++) {
        ucsd_core_extent_t extent = {
            {word_at(data, head + row * i), word_at(data, head + row * i + 1)},
            word_at(data, head + row * i + 2) * word_at(data, 1)};

        mapping.range = extent.range;
        ucsd_mapping_track_image(&mapping, strcmp(path, previous_path) == 0, extent.offset,
                                 previous_offset);
        ucsd_mapping_set_path(&mapping, path);
        ucsd_mappings_add(&core->mappings, &core->space.arena, &mapping);
        ucsd_vector_push(&core->backed, &extent);
        previous_offset = extent.offset;
        previous_path = path;
        path += strlen(path) + 1;
    }
}

static void read_notes(ucsd_core_t *core, Elf *elf, const GElf_Phdr *segment)
{
    uint64_t present = segment->p_offset < core->size ? core->size - segment->p_offset : 0;
    Elf_Data *notes = elf_getdata_rawchunk(elf, (int64_t)segment->p_offset,
                                           UCSD_MIN(segment->p_filesz, present), ELF_T_NHDR);
    size_t name;
    size_t content;
    GElf_Nhdr note;

    for (size_t at = 0;
         notes != NULL && (at = gelf_getnote(notes, at, &note, &name, &content)) > 0;) {
        const char *data = (const char *)notes->d_buf + content;

        if (note.n_type == NT_PRSTATUS) {
            read_thread(core, data, note.n_descsz);
        } else if (note.n_type == NT_PRFPREG && note.n_descsz >= sizeof(ucsd_kernel_fp_regs_t) &&
                   core->threads.count > 0) {
            ucsd_core_thread_t *thread = ucsd_vector_at(&core->threads, core->threads.count - 1);

            memcpy(&thread->fp_regs, data, sizeof(thread->fp_regs));
            thread->has_fp_regs = true;
        } else if (note.n_type == NT_PRPSINFO && note.n_descsz >= sizeof(struct elf_prpsinfo)) {
            memcpy(&core->pid, data + offsetof(struct elf_prpsinfo, pr_pid), sizeof(core->pid));
        } else if (note.n_type == NT_SIGINFO && note.n_descsz >= sizeof(core->info) &&
                   core->threads.count <= 1) {
            memcpy(&core->info, data, sizeof(core->info));
        } else if (note.n_type == NT_AUXV) {
            read_auxiliary_vector(core, data, note.n_descsz);
        } else if (note.n_type == NT_FILE) {
            read_mapped_files(core, data, note.n_descsz);
        }
    }
}

static void read_memory_segment(ucsd_core_t *core, const GElf_Phdr *segment)
{
    ucsd_mapping_t mapping = {.range = {segment->p_vaddr, segment->p_vaddr + segment->p_memsz},
                              .is_executable = (segment->p_flags & PF_X) != 0};
    ucsd_core_extent_t extent = {{segment->p_vaddr, segment->p_vaddr + segment->p_filesz},
                                 segment->p_offset};
    const ucsd_core_extent_t *file = ucsd_vector_search(&core->backed, segment->p_vaddr);

    if (segment->p_filesz > 0) {
        ucsd_vector_push(&core->dumped, &extent);
    }
    if (file == NULL || segment->p_vaddr >= file->range.end) {
        if (segment->p_vaddr == core->vdso) {
            mapping.image_start = core->vdso;
            ucsd_mapping_set_path(&mapping, "[vdso]");
        }
        ucsd_mappings_add(&core->mappings, &core->space.arena, &mapping);
    }
}

static void read_segments(ucsd_core_t *core, Elf *elf)
{
    GElf_Phdr segment;

    for (int i = 0; gelf_getphdr(elf, i, &segment) != NULL; i++) {
        core->expected_size = UCSD_MAX(core->expected_size, segment.p_offset + segment.p_filesz);
        if (segment.p_type == PT_NOTE) {
            read_notes(core, elf, &segment);
        }
    }
    ucsd_vector_sort(&core->backed, ucsd_compare_keys);
    for (int i = 0; gelf_getphdr(elf, i, &segment) != NULL; i++) {
        if (segment.p_type == PT_LOAD) {
            read_memory_segment(core, &segment);
        }
    }
    ucsd_vector_sort(&core->dumped, ucsd_compare_keys);
    ucsd_vector_sort(&core->mappings, ucsd_compare_keys);
}

static const char *name_machine(unsigned machine)
{
    switch (machine) {
    case EM_X86_64:
        return "x86-64";
    case EM_AARCH64:
        return "aarch64";
    default:
        return "neither x86-64 nor aarch64";
    }
}

static void elf_cleanup(Elf **elf_p)
{
    elf_end(*elf_p);
}

ucs_status_t ucsd_core_open(ucsd_core_t *core, const char *path, const char *executable)
{
    struct stat status;
    GElf_Ehdr header;

    *core = (ucsd_core_t){.fd = ucsd_open(path),
                          .executable = executable,
                          .threads = UCSD_VECTOR_OF(ucsd_core_thread_t),
                          .mappings = UCSD_VECTOR_OF(ucsd_kept_mapping_t),
                          .dumped = UCSD_VECTOR_OF(ucsd_core_extent_t),
                          .backed = UCSD_VECTOR_OF(ucsd_core_extent_t)};
    if (core->fd < 0 || fstat(core->fd, &status) != 0) {
        return ucsd_fail(UCS_ERR_IO_ERROR, "cannot open the core file '%s': %s", path,
                         strerror(errno));
    }
    core->size = (uint64_t)status.st_size;
    ucsd_core_space_init(core);

    elf_version(EV_CURRENT);
    UCSD_AUTO(elf_cleanup) Elf *elf = elf_begin(core->fd, ELF_C_READ, NULL);
    if (gelf_getehdr(elf, &header) == NULL || header.e_type != ET_CORE) {
        return ucsd_fail(UCS_ERR_INVALID_PARAM, "'%s' is not a core file%s", path,
                         core->size == 0 ? ": it is empty"
                                         : "; if it is compressed, unpack it first");
    }
    if (header.e_machine != UCSD_ELF_MACHINE || header.e_ident[EI_CLASS] != ELFCLASS64) {
        return ucsd_fail(UCS_ERR_UNSUPPORTED,
                         "'%s' is a core of another architecture (%s), and this ucs-debug reads "
                         "those of %s; read it on such a machine with `stacks --format json`, "
                         "whose output `report` shows anywhere",
                         path,
                         header.e_ident[EI_CLASS] == ELFCLASS64 ? name_machine(header.e_machine)
                                                                : "32 bits",
                         name_machine(UCSD_ELF_MACHINE));
    }

    read_segments(core, elf);
    if (core->threads.is_incomplete || core->mappings.is_incomplete || core->dumped.is_incomplete ||
        core->backed.is_incomplete) {
        return ucsd_fail(UCS_ERR_NO_MEMORY, "no memory to read the core file '%s'", path);
    }
    if (core->threads.count == 0) {
        return ucsd_fail(UCS_ERR_NO_ELEM,
                         "'%s' is truncated or damaged: it holds no thread's registers", path);
    }
    if (core->threads.count > THREADS_MAX) {
        return ucsd_fail(UCS_ERR_EXCEEDS_LIMIT, "'%s' has more threads than the limit of %d", path,
                         THREADS_MAX);
    }
    return UCS_OK;
}

void ucsd_core_close(ucsd_core_t *core)
{
    ucsd_core_space_release(core);
    ucsd_vector_release(&core->threads);
    ucsd_vector_release(&core->mappings);
    ucsd_vector_release(&core->dumped);
    ucsd_vector_release(&core->backed);
    ucsd_close(core->fd);
}

const char *ucsd_core_program(const ucsd_core_t *core)
{
    const ucsd_kept_mapping_t *mapping = ucsd_vector_search(&core->mappings, core->entry_point);

    return mapping != NULL && mapping->path[0] != '\0' ? mapping->path : NULL;
}
