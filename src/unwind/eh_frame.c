#include "unwind/eh_frame.h"

#include "unwind/byte_reader.h"

#include <string.h>

/* The DW_EH_PE_* pointer encodings that linkers and compilers emit. */
enum {
    ENCODING_FORMAT = 0x07,
    ENCODING_2_BYTES = 0x02,
    ENCODING_4_BYTES = 0x03,
    ENCODING_SIGNED = 0x08,
    ENCODING_BASE = 0x70,
    ENCODING_PC_RELATIVE = 0x10,
    ENCODING_SEARCH_TABLE = 0x3b
};

/* For a module whose linker made no search table, as in some static programs. */
typedef struct ucsd_fde_index {
    size_t count;
    const ucsd_fde_t *fdes;
} index_t;

typedef struct {
    ucsd_byte_reader_t bytes;
    uint64_t cie; /* the one that `encoding` was read from */
    uint8_t encoding;
} parser_t;

typedef struct {
    uint64_t base; /* what the entries are relative to */
    uint64_t entries;
    uint64_t count;
} search_table_t;

static void parser_init(parser_t *parser, const ucsd_module_t *module)
{
    ucsd_byte_reader_init(&parser->bytes, module->space);
    parser->cie = 0;
    parser->encoding = 0;
}

static uint64_t take(parser_t *parser, size_t size)
{
    return ucsd_take(&parser->bytes, size);
}

static uint64_t take_pointer(parser_t *parser, uint8_t encoding)
{
    uint64_t base = (encoding & ENCODING_BASE) == ENCODING_PC_RELATIVE ? parser->bytes.at : 0;
    bool is_signed = (encoding & ENCODING_SIGNED) != 0;

    switch (encoding & ENCODING_FORMAT) {
    case ENCODING_2_BYTES:
        return base + (is_signed ? (uint64_t)(int16_t)take(parser, 2) : take(parser, 2));
    case ENCODING_4_BYTES:
        return base + (is_signed ? (uint64_t)(int32_t)take(parser, 4) : take(parser, 4));
    default:
        return base + take(parser, 8);
    }
}

/* How the FDEs of a CIE store their addresses. */
static uint8_t read_encoding(parser_t *parser, const char *augmentation)
{
    for (const char *letter = augmentation + 1; *letter != '\0'; letter++) {
        if (*letter == 'R') {
            return (uint8_t)take(parser, 1);
        }
        if (*letter == 'P') {
            take_pointer(parser, (uint8_t)take(parser, 1));
        } else if (*letter == 'L') {
            take(parser, 1);
        }
    }
    return 0;
}

/* Read the CIE at parser->cie. Returns whether it and its FDEs have data before their instructions.
 */
static bool read_cie(parser_t *parser, ucsd_cfi_program_t *program)
{
    char augmentation[8];
    size_t length = 0;

    parser->bytes.at = parser->cie;
    program->initial.end = parser->cie + 4 + take(parser, 4);
    parser->bytes.at += 5; /* its id and version */
    while ((augmentation[length] = (char)take(parser, 1)) != '\0') {
        if (++length == sizeof(augmentation)) {
            parser->bytes.has_failed = true;
            return false;
        }
    }
    program->code_factor = ucsd_take_uleb128(&parser->bytes);
    program->data_factor = (uint64_t)ucsd_take_sleb128(&parser->bytes);
    program->return_column = ucsd_take_uleb128(&parser->bytes);

    bool has_data = augmentation[0] == 'z';
    uint64_t data_size = has_data ? ucsd_take_uleb128(&parser->bytes) : 0;
    program->initial.start = parser->bytes.at + data_size;
    parser->encoding = has_data ? read_encoding(parser, augmentation) : 0;
    return has_data;
}

/* False if the record at @a address is a CIE, or damaged. */
static bool read_fde(parser_t *parser, uint64_t address, ucsd_fde_t *fde)
{
    parser->bytes.has_failed = false;
    parser->bytes.at = address + 4;

    uint64_t distance = take(parser, 4);
    if (distance == 0) {
        return false;
    }
    if (parser->cie != address + 4 - distance) {
        parser->cie = address + 4 - distance;
        read_cie(parser, &(ucsd_cfi_program_t){0});
    }

    parser->bytes.at = address + 8;
    fde->address = address;
    fde->code.start = take_pointer(parser, parser->encoding);
    fde->code.end = fde->code.start + take_pointer(parser, parser->encoding & ENCODING_FORMAT);
    return !parser->bytes.has_failed && fde->code.start < fde->code.end;
}

static bool read_search_table(parser_t *parser, const ucsd_module_t *module, search_table_t *table)
{
    table->base = parser->bytes.at = module->eh_frame_header;
    if (table->base == 0 || take(parser, 1) != 1) {
        return false;
    }

    uint8_t section_encoding = (uint8_t)take(parser, 1);
    uint8_t count_encoding = (uint8_t)take(parser, 1);
    if (take(parser, 1) != ENCODING_SEARCH_TABLE) {
        return false;
    }
    take_pointer(parser, section_encoding);
    table->count = take_pointer(parser, count_encoding);
    table->entries = parser->bytes.at;
    return !parser->bytes.has_failed &&
           table->count < (module->range.end - module->range.start) / 8;
}

/* Column 0 is the function and column 1 its FDE. */
static uint64_t table_cell(parser_t *parser, const search_table_t *table, uint64_t row, int column)
{
    parser->bytes.at = table->entries + 8 * row + 4 * (uint64_t)column;
    return table->base + (uint64_t)(int32_t)take(parser, 4);
}

static ucsd_range_t find_section(const ucsd_module_t *module)
{
    ucsd_range_t range = {0, 0};
    ucsd_image_t image;
    Elf64_Shdr section;
    char name[16];

    bool has_sections = ucsd_module_open_image(module, &image);
    for (unsigned i = 0; has_sections && ucsd_image_section(&image, i, &section); i++) {
        ucsd_image_section_name(&image, &section, name, sizeof(name));
        if (strcmp(name, ".eh_frame") == 0) {
            range.start = module->bias + section.sh_addr;
            range.end = range.start + section.sh_size;
        }
    }
    ucsd_close(image.fd);
    return range;
}

void ucsd_fde_list(const ucsd_module_t *module, ucsd_vector_t *fdes)
{
    parser_t records;
    parser_t index;
    search_table_t table;
    ucsd_fde_t fde;

    parser_init(&records, module);
    parser_init(&index, module);
    if (read_search_table(&index, module, &table)) {
        for (uint64_t row = 0; row < table.count && !index.bytes.has_failed; row++) {
            if (read_fde(&records, table_cell(&index, &table, row, 1), &fde)) {
                ucsd_vector_push(fdes, &fde);
            }
        }
        return;
    }

    ucsd_range_t section = find_section(module);
    for (index.bytes.at = section.start; index.bytes.at < section.end;) {
        uint64_t address = index.bytes.at;
        uint64_t length = take(&index, 4);

        if (length == 0) {
            break;
        }
        if (read_fde(&records, address, &fde)) {
            ucsd_vector_push(fdes, &fde);
        }
        index.bytes.at += length;
    }
}

static const index_t *get_index(ucsd_module_t *module)
{
    index_t *index = UCSD_LOAD(module->fdes);
    if (index != NULL) {
        return index;
    }

    ucsd_arena_t *arena = &module->space->arena;
    UCSD_SCOPED_VECTOR(fdes, ucsd_fde_t);
    ucsd_fde_list(module, &fdes);
    if (fdes.is_incomplete || !ucsd_module_is_loaded(module)) {
        return NULL;
    }
    ucsd_vector_sort(&fdes, ucsd_compare_keys);

    index_t draft = {fdes.count, ucsd_arena_copy(arena, fdes.items, fdes.count * fdes.item_size)};
    index = draft.fdes != NULL ? ucsd_arena_copy(arena, &draft, sizeof(draft)) : NULL;
    UCSD_STORE(module->fdes, index);
    return index;
}

bool ucsd_fde_find(ucsd_module_t *module, uint64_t ip, ucsd_fde_t *fde)
{
    parser_t parser;
    search_table_t table;

    parser_init(&parser, module);
    if (!read_search_table(&parser, module, &table)) {
        const index_t *index = get_index(module);
        const ucsd_fde_t *found =
            index != NULL ? ucsd_search(index->fdes, index->count, sizeof(*fde), ip) : NULL;

        *fde = found != NULL ? *found : (ucsd_fde_t){0};
        return ucsd_range_holds(fde->code, ip);
    }

    uint64_t low = 0;
    for (uint64_t high = table.count; low < high;) {
        uint64_t middle = low + (high - low) / 2;
        if (table_cell(&parser, &table, middle, 0) <= ip) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low > 0 && read_fde(&parser, table_cell(&parser, &table, low - 1, 1), fde) &&
           ucsd_range_holds(fde->code, ip);
}

bool ucsd_fde_program(const ucsd_module_t *module, const ucsd_fde_t *fde,
                      ucsd_cfi_program_t *program)
{
    ucsd_fde_t again;
    parser_t parser;

    parser_init(&parser, module);
    if (!read_fde(&parser, fde->address, &again)) {
        return false;
    }

    uint64_t after_addresses = parser.bytes.at;
    bool has_data = read_cie(&parser, program);

    parser.bytes.at = after_addresses;
    uint64_t data_size = has_data ? ucsd_take_uleb128(&parser.bytes) : 0;
    program->instructions.start = parser.bytes.at + data_size;
    parser.bytes.at = fde->address;
    program->instructions.end = fde->address + 4 + take(&parser, 4);
    return !parser.bytes.has_failed;
}
