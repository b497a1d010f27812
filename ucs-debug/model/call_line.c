#include "model/call_line.h"

#include "model/fold.h"
#include "model/source.h"
#include "model/trace.h"
#include "symbols/dw_index.h"

#include <ctype.h>

#define PROCEDURE_LINES_MAX 20000
#define NAME_CHARACTERS     "abcdefghijklmnopqrstuvwxyz0123456789_"

/* What the line table says of a procedure. Its lines count from the header's. */
typedef struct {
    unsigned header;
    bool *has_code;
    size_t count;
    unsigned before, after; /* the lines of the code on both sides of the call; 0 for none */
} layout_t;

static char *lower_case(const char *text, ucsd_arena_t *arena)
{
    char *copy = ucsd_keep(arena, text);

    for (char *at = copy; *at != '\0'; at++) {
        *at = (char)tolower((unsigned char)*at);
    }
    return copy;
}

/* What follows the first @a word in @a text, or NULL. */
static const char *after_word(const char *text, const char *word)
{
    size_t length = strlen(word);

    for (const char *at = text; (at = strstr(at, word)) != NULL; at++) {
        if ((at == text || strchr(NAME_CHARACTERS, at[-1]) == NULL) &&
            strspn(at, NAME_CHARACTERS) == length) {
            return at + length + strspn(at + length, " \t");
        }
    }
    return NULL;
}

/* "mpi_wait" or "halo::swap_real", in lower case; NULL if the stack does not tell. */
static const char *callee_of(const ucsd_trace_t *trace, size_t index, ucsd_arena_t *arena)
{
    const ucsd_trace_t inner = {trace->frames, index, UCSD_STEP_END};
    const ucsd_frame_t *callee = index > 0 ? &trace->frames[index - 1] : NULL;

    if (callee == NULL) {
        return NULL;
    }

    const char *name = callee->function;
    if (callee->is_folded || ucsd_module_is(callee->module, UCSD_LIBRARY_OF_MPI)) {
        bool is_open_mpis = ucsd_starts_with(name ?: "", "ompi_") && ucsd_ends_with(name, "_f");

        name = is_open_mpis
                   ? ucsd_strf(arena, "%.*s", (int)(strlen(name) - strlen("o_f")), name + 1)
                   : ucsd_trace_mpi_call(&inner, arena);
    }
    return name != NULL ? lower_case(name, arena) : NULL;
}

bool ucsd_may_lack_call_line(const ucsd_trace_t *trace, size_t index)
{
    UCSD_AUTO(ucsd_arena_release) ucsd_arena_t arena = {0};
    const ucsd_frame_t *frame = &trace->frames[index];
    const ucsd_frame_t *callee = index > 0 ? frame - 1 : NULL;

    if (!ucsd_frame_has_line(frame) || !ucsd_is_fortran_file(frame->file) ||
        (callee == NULL && frame->method == UCSD_METHOD_CONTEXT) ||
        strcmp(frame->function ?: "main", "main") == 0) {
        return false;
    }

    /* What the compiler calls on entry, such as malloc, does belong to the header. */
    bool calls_mpi =
        callee == NULL || callee->is_folded || ucsd_module_is(callee->module, UCSD_LIBRARY_OF_MPI);
    if (!calls_mpi && (callee->is_signal_return || callee->is_inlined ||
                       ucsd_module_is(callee->module, UCSD_LIBRARY_RUNTIME) ||
                       strstr(callee->function ?: "__", "__") != NULL)) {
        return false;
    }

    const char *statement = ucsd_source_statement(frame, &arena);
    if (statement == NULL) {
        return calls_mpi;
    }
    statement = lower_case(statement, &arena);
    return after_word(statement, "end") == NULL && (after_word(statement, "program") != NULL ||
                                                    after_word(statement, "subroutine") != NULL ||
                                                    after_word(statement, "function") != NULL ||
                                                    after_word(statement, "procedure") != NULL);
}

/* The procedure of @a frame, which may have been inlined. */
static ucsd_dw_unit_t *find_procedure(ucsd_binary_t *binary, const ucsd_frame_t *frame,
                                      Dwarf_Die *procedure)
{
    ucsd_dw_index_t *index = ucsd_binary_variables(binary);
    ucsd_dw_unit_t *unit = index != NULL ? ucsd_dw_find_unit(index, frame->offset) : NULL;

    if (unit == NULL || !ucsd_dw_find_function(unit, frame->offset, procedure)) {
        return NULL;
    }
    for (const ucsd_frame_t *outer = frame; outer->is_inlined; outer++) {
        Dwarf_Die caller = *procedure;

        if (!ucsd_dw_find_inlined(index, &caller, frame->offset, procedure)) {
            return NULL;
        }
    }
    return unit;
}

static void read_layout(ucsd_dw_unit_t *unit, Dwarf_Die *procedure, uint64_t call, layout_t *layout)
{
    Dwarf_Lines *rows;
    size_t count = 0;

    dwarf_getsrclines(&unit->die, &rows, &count);
    for (size_t i = 0; i < count; i++) {
        Dwarf_Line *row = dwarf_onesrcline(rows, i);
        Dwarf_Addr address;
        int line;

        if (dwarf_lineaddr(row, &address) != 0 || dwarf_lineno(row, &line) != 0 ||
            (unsigned)line <= layout->header || (unsigned)line - layout->header >= layout->count) {
            continue;
        }

        unsigned offset = (unsigned)line - layout->header;
        layout->has_code[offset] = true;
        if (dwarf_haspc(procedure, address) == 1) {
            layout->before = address <= call ? offset : layout->before;
            layout->after = address > call && layout->after == 0 ? offset : layout->after;
        }
    }
}

/* Whether the code on both sides is of neighbouring statements, and @a offset lies between. */
static bool is_in_gap(const layout_t *layout, unsigned offset)
{
    size_t next = layout->before + 1;

    while (next < layout->count && !layout->has_code[next]) {
        next++;
    }
    return (layout->after == next || (layout->after == 0 && next == layout->count)) &&
           offset >= layout->before && offset < next;
}

static bool ends_procedure(const char *text)
{
    static const char *const ends[] = {"contains",    "endprogram",   "endsubroutine",
                                       "endfunction", "endprocedure", NULL};
    char packed[32] = "";

    for (size_t length = 0; *text != '\0' && length + 1 < sizeof(packed); text++) {
        if (!isspace((unsigned char)*text)) {
            packed[length++] = *text;
        }
    }
    return strcmp(packed, "end") == 0 ||
           (ucsd_starts_with_one_of(packed, ends) && strchr(packed, '=') == NULL);
}

/* Up to its end. Those of the procedures in an interface block do not count. */
static ucsd_list_t read_procedure(const ucsd_frame_t *frame, ucsd_arena_t *arena)
{
    ucsd_list_t lines = ucsd_source_code(frame, PROCEDURE_LINES_MAX, arena);
    bool is_in_interface = false;

    for (size_t i = 0; i < lines.count; i++) {
        const char *text = lines.items[i] = lower_case(lines.items[i], arena);

        if (after_word(text, "interface") != NULL || after_word(text, "endinterface") != NULL) {
            is_in_interface = !ucsd_starts_with(text + strspn(text, " \t"), "end");
        } else if (!is_in_interface && ends_procedure(text)) {
            lines.count = i;
        }
    }
    return lines;
}

/* A statement that has code of its own has its line too, unless that code is an `if` before it. */
static bool may_be_the_call(const ucsd_list_t *lines, const layout_t *layout, size_t offset,
                            const char *callee)
{
    const char *text = lines->items[offset];
    const char *name = after_word(text, "call");
    bool has_code = layout->has_code[offset];

    for (size_t i = offset; i + 1 < lines->count && strchr(lines->items[i], '&') != NULL &&
                            after_word(lines->items[i + 1], "call") == NULL;
         i++) {
        has_code |= layout->has_code[i + 1];
    }
    if (name == NULL || (has_code && ucsd_starts_with(text + strspn(text, " \t"), "call"))) {
        return false;
    }

    /* MPI's specific procedures are named as their generic ones; a program's need not be. */
    if (callee == NULL || !ucsd_starts_with(callee, "mpi_")) {
        return callee == NULL || !ucsd_starts_with(name, "mpi_");
    }
    return ucsd_starts_with(name, callee) && strspn(name, NAME_CHARACTERS) == strlen(callee);
}

unsigned ucsd_find_call_line(const ucsd_trace_t *trace, size_t index, ucsd_binary_t *binary)
{
    UCSD_AUTO(ucsd_arena_release) ucsd_arena_t arena = {0};
    const ucsd_frame_t *frame = &trace->frames[index];
    Dwarf_Die procedure;
    int header = 0;

    ucsd_dw_unit_t *unit = find_procedure(binary, frame, &procedure);
    if (unit == NULL || dwarf_decl_line(&procedure, &header) != 0 ||
        (unsigned)header != frame->line) {
        return frame->line;
    }

    const char *callee = callee_of(trace, index, &arena);
    ucsd_list_t lines = read_procedure(frame, &arena);
    layout_t layout = {frame->line, UCSD_NEW_ARRAY(&arena, bool, lines.count + 1), lines.count, 0,
                       0};
    read_layout(unit, &procedure, frame->offset, &layout);

    struct {
        size_t count;
        unsigned line;
    } anywhere = {0}, in_gap = {0};
    for (unsigned offset = 1; offset < lines.count; offset++) {
        if (may_be_the_call(&lines, &layout, offset, callee)) {
            anywhere.count++;
            anywhere.line = frame->line + offset;
            in_gap.count += is_in_gap(&layout, offset);
            in_gap.line = is_in_gap(&layout, offset) ? anywhere.line : in_gap.line;
        }
    }

    /* A function of the program's may well be called by the declarations. */
    if (anywhere.count == 0 && callee != NULL && !ucsd_starts_with(callee, "mpi_")) {
        return frame->line;
    }
    return anywhere.count == 1 ? anywhere.line : in_gap.count == 1 ? in_gap.line : 0;
}
