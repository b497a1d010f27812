/* The reader of values, on real programs whose debug information and stacks are damaged. */
#include "analyze/causes.h"
#include "capture/core_record.h"
#include "render/process_text.h"
#include "targets.h"

#include <gelf.h>

#define PROGRAM_COUNT 3    /* run.sh makes program0, core0 and so on */
#define STACK_SIZE    1024 /* the part that the frames use */

/** The input is a byte that chooses the program, and then these. */
typedef struct {
    uint16_t offset;
    uint8_t is_in_stack; /* its lowest bit */
    uint8_t flips;
} damage_t;

static ucsd_range_t find_debug_sections(int fd)
{
    Elf *elf = (elf_version(EV_CURRENT), elf_begin(fd, ELF_C_READ, NULL));
    ucsd_range_t all = {UINT64_MAX, 0};
    GElf_Shdr header;
    size_t names;

    EXPECT(elf_getshdrstrndx(elf, &names) == 0);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section)) != NULL;) {
        EXPECT(gelf_getshdr(section, &header) != NULL);
        if (ucsd_starts_with(elf_strptr(elf, names, header.sh_name), ".debug_")) {
            all.start = UCSD_MIN(all.start, header.sh_offset);
            all.end = UCSD_MAX(all.end, header.sh_offset + header.sh_size);
        }
    }
    elf_end(elf);
    return all;
}

static ucsd_range_t find_stack(const char *path)
{
    UCSD_AUTO(ucsd_core_close) ucsd_core_t core;

    EXPECT(ucsd_core_open(&core, path, NULL) == UCS_OK);
    const ucsd_core_thread_t *thread = ucsd_vector_at(&core.threads, 0);
    uint64_t top = thread->regs.value[UCSD_REG_SP];
    for (size_t i = 0; i < core.dumped.count; i++) {
        const ucsd_core_extent_t *extent = ucsd_vector_at(&core.dumped, i);

        if (ucsd_range_holds(extent->range, top)) {
            uint64_t start = extent->offset + top - extent->range.start;
            return (ucsd_range_t){start, start + UCSD_MIN(STACK_SIZE, extent->range.end - top)};
        }
    }
    abort();
}

/* Doing it again undoes it. */
static void flip(input_t input, const int files[2], const ucsd_range_t ranges[2])
{
    damage_t damage;
    uint8_t byte;

    for (size_t at = 1; at + sizeof(damage) <= input.size; at += sizeof(damage)) {
        memcpy(&damage, input.bytes + at, sizeof(damage));
        int which = damage.is_in_stack & 1;
        ucsd_range_t range = ranges[which];
        off_t offset = (off_t)(range.start + damage.offset % (range.end - range.start));

        EXPECT(pread(files[which], &byte, 1, offset) == 1);
        byte ^= damage.flips;
        EXPECT(pwrite(files[which], &byte, 1, offset) == 1);
    }
}

/* Returns whether any frame has values. */
static bool report(const char *path)
{
    UCSD_AUTO(ucsd_job_release) ucsd_job_t job;
    UCSD_AUTO(ucsd_core_close) ucsd_core_t core;
    UCSD_AUTO(ucsd_record_release) ucsd_record_t record;
    bool has_values = false;

    ucsd_job_init(&job, &fuzz_config);
    ucsd_record_init(&record);
    EXPECT(ucsd_core_open(&core, path, NULL) == UCS_OK);
    ucsd_record_core(&record, &core, path, &job.resolver);
    ucsd_find_cause(&(ucsd_evidence_t){&record, &core.space, UCSD_SOURCE_CORE, true});
    ucsd_print_record(&(ucsd_output_t){.fd = STDOUT_FILENO}, &record, UCSD_DETAIL_FULL);

    const ucsd_trace_t *trace = &ucsd_record_thread(&record, 0)->trace;
    EXPECT(trace->count > 0);
    for (size_t i = 0; i < trace->count; i++) {
        has_values |= trace->frames[i].variables != NULL;
    }
    return has_values;
}

void fuzz_values(input_t input)
{
    char program[16];
    char core[16];

    ucsd_format(program, sizeof(program), "program%d", (uint8_t)input.bytes[0] % PROGRAM_COUNT);
    ucsd_format(core, sizeof(core), "core%d", (uint8_t)input.bytes[0] % PROGRAM_COUNT);
    UCSD_AUTO(ucsd_fd_cleanup) int program_fd = open(program, O_RDWR | O_CLOEXEC);
    UCSD_AUTO(ucsd_fd_cleanup) int core_fd = open(core, O_RDWR | O_CLOEXEC);
    const int files[] = {program_fd, core_fd};
    const ucsd_range_t ranges[] = {find_debug_sections(program_fd), find_stack(core)};

    fuzz_config.symbolizer = UCSD_SYMBOLIZER_DW; /* libbfd reads no values, and leaks on damage */
    flip(input, files, ranges);
    bool has_values = report(core);
    flip(input, files, ranges);
    EXPECT(has_values || input.size > sizeof(damage_t));
}
