#include "unwind/eh_frame.h"

#include "base/sys.h"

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
    ucsd_window_t window;
    uint64_t at;
    bool failed;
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
    ucsd_window_init(&parser->window, module->space);
    parser->at = parser->cie = 0;
    parser->encoding = 0;
    parser->failed = false;
}

static uint64_t take(parser_t *parser, size_t size)
{
    uint64_t value = 0;

    parser->failed |= !ucsd_window_get(&parser->window, parser->at, &value, size);
    parser->at += size;
    return value;
}

static void skip_leb128(parser_t *parser)
{
    while ((take(parser, 1) & 0x80) != 0) {
    }
}

static uint64_t take_pointer(parser_t *parser, uint8_t encoding)
{
    uint64_t base = (encoding & ENCODING_BASE) == ENCODING_PC_RELATIVE ? parser->at : 0;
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

/* How the FDEs of this CIE store their addresses. */
static uint8_t read_cie_encoding(parser_t *parser, uint64_t cie)
{
    char augmentation[8];
    size_t length = 0;

    parser->at = cie + 9; /* past its length, id and version */
    while ((augmentation[length] = (char)take(parser, 1)) != '\0') {
        if (++length == sizeof(augmentation)) {
            parser->failed = true;
            return 0;
        }
    }
    for (int field = 0; field < 4; field++) {
        skip_leb128(parser); /* two alignment factors, the return column, the size of the rest */
    }
    for (size_t i = 1; i < length; i++) {
        if (augmentation[i] == 'R') {
            return (uint8_t)take(parser, 1);
        }
        if (augmentation[i] == 'P') {
            take_pointer(parser, (uint8_t)take(parser, 1));
        } else if (augmentation[i] == 'L') {
            take(parser, 1);
        }
    }
    return 0;
}

/* False if the record at @a address is a CIE, or damaged. */
static bool read_fde(parser_t *parser, uint64_t address, ucsd_fde_t *fde)
{
    parser->failed = false;
    parser->at = address + 4;

    uint64_t distance = take(parser, 4);
    if (distance == 0) {
        return false;
    }
    if (parser->cie != address + 4 - distance) {
        parser->cie = address + 4 - distance;
        parser->encoding = read_cie_encoding(parser, parser->cie);
    }

    parser->at = address + 8;
    fde->address = address;
    fde->code.start = take_pointer(parser, parser->encoding);
    fde->code.end = fde->code.start + take_pointer(parser, parser->encoding & ENCODING_FORMAT);
    return !parser->failed && fde->code.start < fde->code.end;
}

static bool read_search_table(parser_t *parser, const ucsd_module_t *module, search_table_t *table)
{
    table->base = parser->at = module->eh_frame_header;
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
    table->entries = parser->at;
    return !parser->failed && table->count < (module->range.end - module->range.start) / 8;
}

/* Column 0 is the function and column 1 its FDE. */
static uint64_t table_cell(parser_t *parser, const search_table_t *table, uint64_t row, int column)
{
    parser->at = table->entries + 8 * row + 4 * (uint64_t)column;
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
        for (uint64_t row = 0; row < table.count && !index.failed; row++) {
            if (read_fde(&records, table_cell(&index, &table, row, 1), &fde)) {
                ucsd_vector_push(fdes, &fde);
            }
        }
        return;
    }

    ucsd_range_t section = find_section(module);
    for (index.at = section.start; index.at < section.end;) {
        uint64_t address = index.at;
        uint64_t length = take(&index, 4);

        if (length == 0) {
            break;
        }
        if (read_fde(&records, address, &fde)) {
            ucsd_vector_push(fdes, &fde);
        }
        index.at += length;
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
