/* Instruction analysis: of bare code, or of every function if the input is an ELF image. */
#include "targets.h"
#include "unwind/plan.h"
#include "unwind/stack.h"

#define BASE UINT64_C(0x400000)

typedef struct {
    ucsd_space_t space;
    input_t input;
} memory_t;

static ucsd_range_t range_of(const ucsd_space_t *space)
{
    return (ucsd_range_t){BASE, BASE + ((const memory_t *)space)->input.size};
}

static ucs_status_t read_memory(ucsd_space_t *space, uint64_t address, void *buffer, size_t size)
{
    if (address < BASE || address + size > ucsd_page_of(range_of(space).end) + ucsd_page_size()) {
        return UCS_ERR_INVALID_ADDR;
    }
    memset(buffer, 0, size);
    if (address < range_of(space).end) {
        memcpy(buffer, ((memory_t *)space)->input.bytes + (address - BASE),
               UCSD_MIN(size, range_of(space).end - address));
    }
    return UCS_OK;
}

static ucs_status_t find_mapping(ucsd_space_t *space, uint64_t address, ucsd_mapping_t *mapping)
{
    *mapping = (ucsd_mapping_t){
        .range = range_of(space), .image_start = BASE, .is_executable = true, .path = "/image"};
    return ucsd_range_holds(mapping->range, address) ? UCS_OK : UCS_ERR_NO_ELEM;
}

static int open_file(ucsd_space_t *space, const ucsd_module_t *module)
{
    (void)space;
    return ucsd_module_open_at(module, "image");
}

static void analyze_image(memory_t *memory, ucsd_module_t *module)
{
    static ucsd_stack_t stack;

    write_file("image", memory->input);

    const ucsd_function_table_t *table = ucsd_function_table(module);
    if (table == NULL || table->count == 0) {
        return;
    }
    for (size_t i = 0; i < table->count; i++) {
        EXPECT(i == 0 || table->functions[i - 1].code.end <= table->functions[i].code.start);
        ucsd_plan_get(module, &table->functions[i]);
    }

    /* One walk, since it is slow. The end of the image serves as its stack. */
    ucsd_range_t code = table->functions[memory->input.size % table->count].code;
    ucsd_regs_t regs = {.known = UINT64_MAX};
    regs.value[UCSD_REG_IP] = code.start + (code.end - code.start) / 2;
    regs.value[UCSD_REG_SP] = (range_of(&memory->space).end - 256) / UCSD_WORD * UCSD_WORD;
    ucsd_stack_capture(&stack, &memory->space, &regs);
}

static void analyze_code(ucsd_space_t *space)
{
    ucsd_range_t all = range_of(space);
    ucsd_range_t parts[] = {{all.start, all.start + (all.end - all.start) / 3}, all};
    bool has_tail_calls;

    parts[1].start = parts[0].end;
    for (size_t count = 1; count <= UCSD_COUNT(parts) && parts[0].start < parts[0].end; count++) {
        UCSD_SCOPED_VECTOR(spans, ucsd_span_t);

        ucsd_arch_analyze(space, count == 1 ? &all : parts, count, &spans, &has_tail_calls);
        for (size_t i = 0; i < spans.count; i++) {
            const ucsd_span_t *span = ucsd_vector_at(&spans, i);

            EXPECT(ucsd_range_holds(all, span->start) && (i == 0 || span[-1].start < span->start));
        }
    }

    UCSD_SCOPED_VECTOR(stub_spans, ucsd_span_t);
    ucsd_arch_analyze_stubs(space, all, &stub_spans);
}

void fuzz_instructions(input_t input)
{
    static const ucsd_space_ops_t ops = {
        .read = read_memory, .find_mapping = find_mapping, .open_file = open_file};
    memory_t memory = {.input = input};

    EXPECT(ucsd_arch_has_decoder());
    ucsd_space_init(&memory.space, &ops);

    ucsd_module_t *module = ucsd_module_at(&memory.space, BASE);
    if (module != NULL) {
        analyze_image(&memory, module);
    } else {
        analyze_code(&memory.space);
    }
    ucsd_space_release(&memory.space);
}
