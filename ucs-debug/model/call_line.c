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
    unsigned *block; /* for each line, the one that opens its block; NULL if that is not certain */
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

static bool starts_with_word(const char *text, const char *word)
{
    text += strspn(text, " \t");
    return ucsd_starts_with(text, word) && strspn(text, NAME_CHARACTERS) == strlen(word);
}

static bool is_header(const char *statement)
{
    return after_word(statement, "end") == NULL && (after_word(statement, "program") != NULL ||
                                                    after_word(statement, "subroutine") != NULL ||
                                                    after_word(statement, "function") != NULL ||
                                                    after_word(statement, "procedure") != NULL);
}

static bool is_do(const char *text)
{
    return starts_with_word(
        strchr(text, ':') != NULL && strchr(text, '(') == NULL ? strchr(text, ':') + 1 : text,
        "do");
}

static bool opens_block(const char *statement)
{
    return ucsd_ends_with(statement, "then") || is_do(statement) ||
           starts_with_word(statement, "select") || starts_with_word(statement, "case");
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

    /* A condition with brackets of its own may call a function. */
    const char *name = calls_mpi ? callee_of(trace, index, &arena) : NULL;
    const char *called = after_word(statement, "call");
    if (name != NULL && strstr(statement, name) != NULL) {
        return false;
    }
    return is_header(statement) ||
           (opens_block(statement) &&
            ((calls_mpi && callee != NULL) || strchr(statement, '(') == strrchr(statement, '('))) ||
           (name != NULL && ucsd_starts_with(called ?: "", "mpi_"));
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

/* Loops that end at a label, and conditions of several lines, are not followed. */
static unsigned *find_blocks(const ucsd_list_t *lines, ucsd_arena_t *arena)
{
    static const char *const ends[] = {"end if",     "endif",     "end do", "enddo",
                                       "end select", "endselect", NULL};
    unsigned *block = UCSD_NEW_ARRAY(arena, unsigned, lines->count + 1);
    unsigned open = 0;

    for (unsigned i = 1; i < lines->count; i++) {
        const char *text = (char *)lines->items[i] + strspn(lines->items[i], " \t");

        if ((is_do(text) && isdigit((unsigned char)*after_word(text, "do"))) ||
            (ucsd_ends_with(text, "then") && strchr(lines->items[i - 1], '&') != NULL)) {
            return NULL;
        }
        if (ucsd_starts_with_one_of(text, ends) ||
            (ucsd_starts_with(text, "else") && ucsd_ends_with(text, "then"))) {
            open = block[open];
        }
        block[i] = open;
        open = opens_block(text) && !starts_with_word(text, "case") ? i : open;
    }
    return open == 0 ? block : NULL;
}

static bool calls(const char *text, const char *callee)
{
    const char *name = after_word(text, "call");

    /* MPI's specific procedures are named as their generic ones; a program's need not be. */
    if (name == NULL || callee == NULL || !ucsd_starts_with(callee, "mpi_")) {
        return name != NULL && (callee == NULL || !ucsd_starts_with(name, "mpi_"));
    }
    return starts_with_word(name, callee);
}

static bool has_own_line(const ucsd_list_t *lines, const layout_t *layout, size_t offset)
{
    bool has_code = layout->has_code[offset];

    for (size_t i = offset; i + 1 < lines->count && ucsd_ends_with(lines->items[i], "&"); i++) {
        has_code |= layout->has_code[i + 1];
    }
    return has_code;
}

/* Each test narrows down the statements that the one before has left. */
typedef enum {
    NOT_A_CALL,
    CALLS_CALLEE,
    LACKS_LINE,
    IS_IN_BLOCK, /* whose line the call was given */
    IS_IN_GAP
} fit_t;

static fit_t fit_of(const ucsd_list_t *lines, const layout_t *layout, unsigned offset,
                    const char *callee, unsigned given)
{
    if (!calls(lines->items[offset], callee)) {
        return NOT_A_CALL;
    }
    if (has_own_line(lines, layout, offset)) {
        return ucsd_starts_with(callee ?: "", "mpi_") ? CALLS_CALLEE : NOT_A_CALL;
    }
    if (layout->block != NULL && layout->block[offset] != given) {
        return LACKS_LINE;
    }
    return is_in_gap(layout, offset) ? IS_IN_GAP : IS_IN_BLOCK;
}

unsigned ucsd_find_call_line(const ucsd_trace_t *trace, size_t index, ucsd_binary_t *binary)
{
    UCSD_AUTO(ucsd_arena_release) ucsd_arena_t arena = {0};
    const ucsd_frame_t *frame = &trace->frames[index];
    ucsd_frame_t start = *frame;
    Dwarf_Die procedure;

    ucsd_dw_unit_t *unit = find_procedure(binary, frame, &procedure);
    if (unit == NULL || dwarf_decl_line(&procedure, (int *)&start.line) != 0 ||
        start.line > frame->line ||
        strcmp(ucsd_basename(dwarf_decl_file(&procedure) ?: ""), ucsd_basename(frame->file)) != 0) {
        return frame->line;
    }

    const char *callee = callee_of(trace, index, &arena);
    ucsd_list_t lines = read_procedure(&start, &arena);
    layout_t layout = {.header = start.line,
                       .has_code = UCSD_NEW_ARRAY(&arena, bool, lines.count + 1),
                       .block = find_blocks(&lines, &arena),
                       .count = lines.count};
    read_layout(unit, &procedure, frame->offset, &layout);

    fit_t best = NOT_A_CALL;
    unsigned line = 0;
    for (unsigned offset = 1; offset < lines.count; offset++) {
        fit_t fit = fit_of(&lines, &layout, offset, callee, frame->line - start.line);

        if (fit != NOT_A_CALL && fit >= best) {
            line = fit > best ? start.line + offset : 0;
            best = fit;
        }
    }

    /* With no name to go by, a statement of another block is no better than the line given. */
    if (ucsd_starts_with(callee ?: "", "mpi_") ? best != NOT_A_CALL : best >= IS_IN_BLOCK) {
        return line;
    }

    /* The declarations may call a function of the program's, but never MPI. */
    return frame->line == start.line && ucsd_starts_with(callee ?: "mpi_", "mpi_") ? 0
                                                                                   : frame->line;
}
