#include "capture/values/line.h"

#include "capture/values/describe.h"
#include "capture/values/object.h"

#include <ctype.h>
#include <strings.h>

#define OPERANDS_MAX 16
#define NESTING_MAX  6

typedef struct {
    ucsd_scope_t *scope;
    ucsd_arena_t *arena;
    const char *line;
    const char *at;
    int nesting; /* inside subscripts nothing is noted, since their names get a turn of their own */
    ucsd_line_use_t use;
} reader_t;

/* A name and what has been applied to it so far. */
typedef struct {
    const char *start;
    const char *end;
    ucsd_object_t object;
} path_t;

static bool read_sum(reader_t *reader, int64_t *value_p);

static bool is_in_name(char character)
{
    return isalnum((unsigned char)character) || character == '_';
}

static bool take(reader_t *reader, const char *token)
{
    const char *next = reader->at + strspn(reader->at, " \t");

    if (ucsd_starts_with(next, token)) {
        reader->at = next + strlen(token);
        return true;
    }
    return false;
}

static const char *take_name(reader_t *reader)
{
    const char *start = reader->at + strspn(reader->at, " \t");
    const char *end = start;

    while (is_in_name(*end)) {
        end++;
    }
    if (end == start || isdigit((unsigned char)*start)) {
        return NULL;
    }
    reader->at = end;
    return ucsd_strf(reader->arena, "%.*s", (int)(end - start), start);
}

static const char *text_between(const reader_t *reader, const char *start, const char *end)
{
    return ucsd_strf(reader->arena, "%.*s", (int)(end - start), start);
}

/* @a path is what is being dereferenced or indexed, and the reader is past the operator. */
static ucsd_access_t *note_access(reader_t *reader, const path_t *path, const ucsd_object_t *base)
{
    ucsd_access_t *access = UCSD_NEW(reader->arena, ucsd_access_t);

    access->expression = text_between(reader, path->start, reader->at);
    access->base = text_between(reader, path->start, path->end);
    if (base->place == UCSD_OBJECT_IN_MEMORY) {
        access->base_address = base->address;
        access->lack = base->address == 0 ? "null" : NULL;
    }
    if (reader->nesting == 0) {
        ucsd_list_add(&reader->use.accesses, reader->arena, access);
    }
    return access;
}

static bool is_assignment(const char *at)
{
    at += strspn(at, " \t");
    return at[0] == '=' && at[1] != '=' && at[1] != '>';
}

/* The same where the line itself goes through it. */
static ucsd_access_t *note_dereference(reader_t *reader, const path_t *path,
                                       const ucsd_object_t *base)
{
    ucsd_access_t *access = note_access(reader, path, base);

    access->is_dereference = true;
    access->is_only_written = is_assignment(reader->at);
    return access;
}

static void set_target(ucsd_access_t *access, const ucsd_object_t *target)
{
    if (target->place == UCSD_OBJECT_IN_MEMORY) {
        access->address = target->address;
        access->size = UCSD_MAX(ucsd_type_size(&target->type), 1U);
    }
}

static bool read_member(reader_t *reader, path_t *path)
{
    bool is_pointer = ucsd_type_tag(&path->object.type) == DW_TAG_pointer_type;
    ucsd_object_t whole =
        is_pointer ? ucsd_object_target(reader->scope, &path->object) : path->object;
    const char *name = take_name(reader);
    ucsd_object_t member;

    if (name == NULL || !ucsd_object_member(reader->scope, &whole, name, &member)) {
        return false;
    }
    if (is_pointer) {
        ucsd_access_t *access = note_dereference(reader, path, &whole);
        ucsd_object_t at_null = {.type = whole.type, .place = UCSD_OBJECT_IN_MEMORY};

        set_target(access, &member);
        if (ucsd_object_member(reader->scope, &at_null, name, &at_null) &&
            at_null.place == UCSD_OBJECT_IN_MEMORY) {
            access->member_offset = at_null.address;
            access->member_size = ucsd_type_size(&at_null.type);
        }
    }
    path->object = member;
    return true;
}

static void skip_to_closing(reader_t *reader)
{
    for (int depth = 1; *reader->at != '\0' && depth > 0; reader->at++) {
        depth += strchr("([", *reader->at) != NULL;
        depth -= strchr(")]", *reader->at) != NULL;
    }
}

/* "i, j)" in Fortran, "i][j]" in C. The reader ends after them, even if they are not known. */
static bool read_indices(reader_t *reader, size_t rank, int64_t *indices)
{
    bool is_fortran = reader->scope->is_fortran;
    bool are_known = true;

    reader->nesting++;
    for (size_t i = 0; i < rank && are_known; i++) {
        const char *start = reader->at;
        bool is_last = i + 1 == rank;

        are_known = read_sum(reader, &indices[i]) && take(reader, !is_fortran ? "]"
                                                                  : is_last   ? ")"
                                                                              : ",");
        if (!are_known) {
            reader->at = start;
            skip_to_closing(reader);
        } else if (!is_fortran && !is_last) {
            are_known = take(reader, "[");
        }
    }
    reader->nesting--;
    return are_known;
}

static void note_element(reader_t *reader, const path_t *path, const ucsd_array_t *array,
                         const int64_t *indices, bool has_wrapped)
{
    ucsd_access_t *access = note_dereference(reader, path, &array->first);
    ucsd_list_t parts = {0};
    bool has_bounds = true;

    access->has_wrapped = has_wrapped;
    if (array->rank == 1) {
        access->first_index = array->dimensions->lower;
        access->stride = array->dimensions->stride;
        access->has_index = indices != NULL;
        access->index = indices != NULL ? indices[0] : 0;
    }
    if (array->is_vector && array->dimensions->upper < 0) {
        access->lack = "empty";
    }
    for (size_t i = 0; i < array->rank; i++) {
        const ucsd_dimension_t *dimension = &array->dimensions[i];

        has_bounds &= dimension->has_upper;
        if (indices != NULL) {
            ucsd_list_add(&parts, reader->arena, ucsd_strf(reader->arena, "%ld", indices[i]));
            access->is_out_of_bounds |= dimension->has_upper && (indices[i] < dimension->lower ||
                                                                 indices[i] > dimension->upper);
        }
    }
    if (has_bounds) {
        access->bounds =
            ucsd_strf(reader->arena, reader->scope->is_fortran ? "bounds (%s)" : "size %s",
                      ucsd_array_bounds(reader->scope, array));
    }
    if (indices != NULL) {
        ucsd_object_t element = ucsd_array_element(array, indices);

        access->indices = ucsd_list_join(&parts, reader->arena, ", ");
        set_target(access, &element);
    }
}

static ucsd_array_t array_of(const reader_t *reader, const ucsd_object_t *object)
{
    if (ucsd_type_tag(&object->type) != DW_TAG_pointer_type) {
        return ucsd_object_array(reader->scope, object);
    }

    ucsd_object_t first = ucsd_object_target(reader->scope, object);
    int64_t stride = (int64_t)ucsd_type_size(&first.type);
    if (reader->scope->is_fortran) {
        return ucsd_object_array(reader->scope, &first);
    }
    return (ucsd_array_t){.state = stride > 0 ? UCSD_ARRAY_PRESENT : UCSD_ARRAY_UNKNOWN,
                          .first = first,
                          .rank = 1,
                          .dimensions = {{.stride = stride}}};
}

/* For an array whose place is optimized out, or that is not in the debug information at all. */
static void note_unknown_element(reader_t *reader, const path_t *path)
{
    Dwarf_Die type = path->object.type;
    Dwarf_Die element =
        ucsd_type_tag(&type) == DW_TAG_array_type ? ucsd_type_of(&type) : (Dwarf_Die){0};
    int64_t index = 0;
    bool has_index = read_indices(reader, 1, &index);
    ucsd_access_t *access = note_dereference(reader, path, &(ucsd_object_t){0});

    access->stride = (int64_t)ucsd_type_size(&element);
    access->has_index = has_index;
    access->index = index;
    access->indices = has_index ? ucsd_strf(reader->arena, "%ld", index) : NULL;
}

static bool read_subscript(reader_t *reader, path_t *path)
{
    ucsd_array_t array = array_of(reader, &path->object);
    int64_t indices[UCSD_DIMENSIONS_MAX];

    if (array.state == UCSD_ARRAY_NOT_ALLOCATED || array.state == UCSD_ARRAY_NOT_ASSOCIATED) {
        skip_to_closing(reader);
        note_access(reader, path, &(ucsd_object_t){0})->lack =
            array.state == UCSD_ARRAY_NOT_ALLOCATED ? "not allocated" : "not associated";
    }
    if (array.state == UCSD_ARRAY_UNKNOWN ||
        (array.state == UCSD_ARRAY_NONE && !reader->scope->is_fortran)) {
        note_unknown_element(reader, path);
    }
    if (array.state != UCSD_ARRAY_PRESENT || (array.is_text && reader->scope->is_fortran)) {
        return false;
    }
    if (!read_indices(reader, array.rank, indices)) {
        note_element(reader, path, &array, NULL, false);
        return false;
    }

    /* The program may have worked the index out in 32 bits. The faulting address will tell. */
    note_element(reader, path, &array, indices, false);
    if (array.rank == 1 && indices[0] != (int32_t)indices[0]) {
        note_element(reader, path, &array, (int64_t[]){(int32_t)indices[0]}, true);
        return false;
    }
    path->object = ucsd_array_element(&array, indices);
    return true;
}

static void note_operand(reader_t *reader, const path_t *path)
{
    const char *name = text_between(reader, path->start, path->end);

    UCSD_FOR_EACH (const ucsd_variable_t, known, &reader->use.operands) {
        if (ucsd_scope_same_name(reader->scope, known->name, name)) {
            return;
        }
    }
    if (reader->nesting == 0 && reader->use.operands.count < OPERANDS_MAX) {
        ucsd_variable_t *operand = UCSD_NEW(reader->arena, ucsd_variable_t);

        operand->name = name;
        operand->value = ucsd_describe_object(reader->scope, &path->object);
        operand->is_on_line = true;
        ucsd_list_add(&reader->use.operands, reader->arena, operand);
    }
}

/* Whether the reader is within the brackets of an `allocate`, and within no others there. */
static bool is_in_allocate(const reader_t *reader)
{
    static const char keyword[] = "allocate";
    reader_t probe = *reader;

    for (const char *word = strcasestr(reader->line, keyword); word != NULL && word < reader->at;
         word = strcasestr(word + 1, keyword)) {
        probe.at = word + strlen(keyword);
        if ((word != reader->line && is_in_name(word[-1])) || !take(&probe, "(")) {
            continue;
        }

        int depth = 1;
        for (; probe.at < reader->at && depth > 0; probe.at++) {
            depth += (*probe.at == '(') - (*probe.at == ')');
        }
        if (depth == 1) {
            return true;
        }
    }
    return false;
}

/* In Fortran's `allocate(blocks(i)%cells(n))`, the last brackets hold a shape and no indices. */
static bool is_at_shape(const reader_t *reader)
{
    reader_t probe = *reader;

    if (!reader->scope->is_fortran || !take(&probe, "(")) {
        return false;
    }
    skip_to_closing(&probe);
    return !take(&probe, "%") && is_in_allocate(reader);
}

/* Returns whether all of it was understood. Else @a path is the part that was. */
static bool read_path(reader_t *reader, path_t *path)
{
    bool is_fortran = reader->scope->is_fortran;

    for (;;) {
        path->object = ucsd_object_unwrap(reader->scope, &path->object);

        const path_t base = *path;
        bool is_understood;

        if (is_at_shape(reader)) {
            return false;
        }
        if (is_fortran ? take(reader, "%") : take(reader, "->") || take(reader, ".")) {
            is_understood = read_member(reader, path);
        } else if (take(reader, is_fortran ? "(" : "[")) {
            note_operand(reader, path);
            is_understood = read_subscript(reader, path);
        } else {
            return is_fortran || !take(reader, "(");
        }
        if (!is_understood) {
            *path = base;
            return false;
        }
        if (ucsd_type_tag(&base.object.type) == DW_TAG_pointer_type) {
            int64_t address;

            if (!ucsd_object_integer(reader->scope, &base.object, &address) || address == 0) {
                note_operand(reader, &base);
            }
        }
        path->end = reader->at;
    }
}

static bool start_path(reader_t *reader, path_t *path)
{
    path->start = reader->at + strspn(reader->at, " \t");

    const char *name = take_name(reader);
    path->end = reader->at;
    return name != NULL && ucsd_scope_find(reader->scope, name, &path->object);
}

static bool read_factor(reader_t *reader, int64_t *value_p)
{
    path_t path;
    char *end;

    if (reader->nesting > NESTING_MAX) {
        return false;
    }
    if (take(reader, "-")) {
        reader->nesting++;
        bool is_known = reader->at[0] != '-' && read_factor(reader, value_p);
        reader->nesting--;
        *value_p = is_known ? (int64_t)(0 - (uint64_t)*value_p) : 0;
        return is_known;
    }
    if (take(reader, "(")) {
        reader->nesting++;
        bool is_known = read_sum(reader, value_p) && take(reader, ")");
        reader->nesting--;
        return is_known;
    }
    take(reader, "");
    if (isdigit((unsigned char)*reader->at)) {
        *value_p = strtoll(reader->at, &end, reader->scope->is_fortran ? 10 : 0);
        reader->at = end + strspn(end, "uUlL");
        return true;
    }
    return start_path(reader, &path) && read_path(reader, &path) &&
           ucsd_type_tag(&path.object.type) != DW_TAG_pointer_type &&
           ucsd_object_integer(reader->scope, &path.object, value_p);
}

static bool read_product(reader_t *reader, int64_t *value_p)
{
    bool is_known = read_factor(reader, value_p);
    int64_t right = 0;

    while (is_known) {
        if (take(reader, "*")) {
            is_known =
                read_factor(reader, &right) && !__builtin_mul_overflow(*value_p, right, value_p);
        } else if (take(reader, "/")) {
            is_known = read_factor(reader, &right) && right > 0;
            *value_p /= is_known ? right : 1;
        } else if (take(reader, "%")) {
            is_known = read_factor(reader, &right) && right > 0;
            *value_p %= is_known ? right : 1;
        } else {
            break;
        }
    }
    return is_known;
}

static bool read_sum(reader_t *reader, int64_t *value_p)
{
    bool is_known = read_product(reader, value_p);
    int64_t right = 0;

    while (is_known) {
        if (take(reader, "+")) {
            is_known =
                read_product(reader, &right) && !__builtin_add_overflow(*value_p, right, value_p);
        } else if (take(reader, "-")) {
            is_known =
                read_product(reader, &right) && !__builtin_sub_overflow(*value_p, right, value_p);
        } else {
            break;
        }
    }
    return is_known;
}

/* The last character before @a at that is no space, or a space if there is none. */
static const char *before(const reader_t *reader, const char *at)
{
    while (at > reader->line && isspace((unsigned char)at[-1])) {
        at--;
    }
    return at > reader->line ? at - 1 : " ";
}

/* Whether the name at @a at is a member, or is qualified, and so no variable of this scope. */
static bool is_selected(const reader_t *reader, const char *at)
{
    const char *previous = before(reader, at);

    if (reader->scope->is_fortran) {
        return *previous == '%';
    }
    return *previous == '.' || (previous > reader->line && (strncmp(previous - 1, "->", 2) == 0 ||
                                                            strncmp(previous - 1, "::", 2) == 0));
}

static bool is_divisor(const reader_t *reader, const path_t *path)
{
    const char *previous = before(reader, path->start);

    if (*previous == '=' && previous > reader->line) {
        previous--;
    }
    if (!reader->scope->is_fortran) {
        return *previous == '/' || *previous == '%';
    }
    return *previous == '/' || (*previous == ',' && path->end[strspn(path->end, " ")] == ')' &&
                                (strcasestr(reader->line, "mod(") != NULL ||
                                 strcasestr(reader->line, "modulo(") != NULL));
}

/* "/ (a - b)" */
static void read_bracketed_divisor(reader_t *reader)
{
    path_t path = {.start = reader->at};
    int64_t value = 1;

    reader->nesting++;
    bool is_known = read_factor(reader, &value);
    reader->nesting--;
    if (is_known && value == 0 && reader->at - path.start > 2) {
        path.end = reader->at - 1;
        path.start++;
        note_access(reader, &path, &(ucsd_object_t){0})->is_zero_divisor = true;
    }
}

/* As `double w[n]`: it follows a word that is its type. */
static bool is_being_declared(const reader_t *reader, const char *name)
{
    static const char *const statements[] = {"return", "else",   "do",  "case", "throw",
                                             "delete", "sizeof", "new", NULL};
    size_t end = (size_t)(name - reader->line);

    while (end > 0 && isspace((unsigned char)reader->line[end - 1])) {
        end--;
    }

    size_t start = end;
    while (start > 0 && is_in_name(reader->line[start - 1])) {
        start--;
    }
    return !reader->scope->is_fortran && start < end &&
           !ucsd_is_one_of(text_between(reader, reader->line + start, reader->line + end),
                           statements);
}

/* Whether NAME(...) cannot itself touch memory: a function has a frame of its own. */
static bool is_harmless_call(const reader_t *reader, const char *name)
{
    static const char *const fortran_words[] = {"if",   "while", "min",  "max",  "abs",   "sqrt",
                                                "exp",  "log",   "sin",  "cos",  "mod",   "int",
                                                "nint", "real",  "dble", "size", "merge", NULL};

    for (const char *const *word = fortran_words; reader->scope->is_fortran && *word != NULL;
         word++) {
        if (strcasecmp(name, *word) == 0) {
            return true;
        }
    }
    return !reader->scope->is_fortran && strpbrk(name, "abcdefghijklmnopqrstuvwxyz") != NULL;
}

/* The optimizer may leave out a variable altogether, as it does with those that OpenMP shares. */
static void read_unknown_name(reader_t *reader, path_t *path)
{
    const char *name = text_between(reader, path->start, path->end);

    path->object = (ucsd_object_t){0};
    if (path->end == path->start) {
        return;
    }
    if (take(reader, "[")) {
        note_unknown_element(reader, path);
    } else if (reader->scope->is_fortran ? take(reader, "%") : take(reader, "->")) {
        take_name(reader);
        note_dereference(reader, path, &path->object);
    } else if (take(reader, "(") && !is_harmless_call(reader, name)) {
        note_access(reader, path, &path->object)->is_opaque = true;
    }
}

/* `v.back()` and the like reach the elements without a subscript. */
static void note_use_of_elements(reader_t *reader, const path_t *path)
{
    static const char *const methods[] = {".back(", ".front(",    ".begin(",
                                          ".data(", ".pop_back(", NULL};

    if (ucsd_starts_with_one_of(path->end, methods)) {
        ucsd_array_t array = ucsd_object_array(reader->scope, &path->object);
        ucsd_access_t *access = note_dereference(reader, path, &array.first);

        access->lack =
            array.state == UCSD_ARRAY_PRESENT && array.dimensions->upper < 0 ? "empty" : NULL;
    }
}

static void note_fortran_variable(reader_t *reader, const path_t *path)
{
    ucsd_array_t array = ucsd_object_array(reader->scope, &path->object);

    if (array.state == UCSD_ARRAY_NOT_ALLOCATED || array.state == UCSD_ARRAY_NOT_ASSOCIATED) {
        note_access(reader, path, &(ucsd_object_t){0})->lack =
            array.state == UCSD_ARRAY_NOT_ALLOCATED ? "not allocated" : "not associated";
    } else if (array.state == UCSD_ARRAY_PRESENT) {
        note_element(reader, path, &array, NULL, false);
    } else if (array.state == UCSD_ARRAY_UNKNOWN) {
        note_dereference(reader, path, &(ucsd_object_t){0});
    } else if (path->object.place == UCSD_OBJECT_IN_MEMORY) {
        ucsd_access_t *access = note_access(reader, path, &path->object);

        set_target(access, &path->object);
        access->is_scalar = true;
        access->lack = access->lack != NULL ? "absent or null" : NULL;
    }
}

static void read_use(reader_t *reader)
{
    bool is_fortran = reader->scope->is_fortran;
    path_t path;

    if (!start_path(reader, &path)) {
        read_unknown_name(reader, &path);
        return;
    }

    const char *name_end = path.end;
    bool is_whole = read_path(reader, &path);
    bool is_pointer = ucsd_type_tag(&path.object.type) == DW_TAG_pointer_type;
    const char *previous = before(reader, path.start);
    bool is_starred = is_whole && is_pointer && !is_fortran && *previous == '*' &&
                      !is_in_name(*before(reader, previous));

    reader->at = path.end;
    if (is_fortran && is_whole && !is_pointer && path.end == name_end) {
        note_fortran_variable(reader, &path);
    }

    /* What the line only assigns has no value yet that matters. */
    if (is_whole && !is_starred && is_assignment(path.end) && !(is_pointer && is_fortran)) {
        return;
    }
    note_operand(reader, &path);

    /* Any other pointer may be dereferenced by what the line calls, and Fortran's always is. */
    if (is_pointer) {
        ucsd_object_t target = ucsd_object_target(reader->scope, &path.object);
        ucsd_access_t *access = note_access(reader, &path, &target);

        access->is_dereference = is_starred || is_fortran || ucsd_starts_with(path.end, "->");
        if (is_starred) {
            access->expression = ucsd_strf(reader->arena, "*%s", access->base);
            set_target(access, &target);
        }
    } else if (is_whole && is_divisor(reader, &path)) {
        const char *value = ucsd_describe_object(reader->scope, &path.object);

        note_access(reader, &path, &(ucsd_object_t){0})->is_zero_divisor =
            strcmp(value, "0") == 0 || strcmp(value, "-0") == 0;
    } else {
        note_use_of_elements(reader, &path);
    }
}

/* A method uses its object's members without saying so. */
static void note_this(reader_t *reader)
{
    static const char name[] = "this";
    path_t path = {.start = name, .end = name + strlen(name)};

    if (!reader->scope->is_fortran && ucsd_scope_find(reader->scope, name, &path.object)) {
        ucsd_object_t self = ucsd_object_target(reader->scope, &path.object);

        reader->at = path.end;
        note_access(reader, &path, &self)->is_dereference = true;
    }
}

ucsd_line_use_t ucsd_read_line_use(ucsd_scope_t *scope, const char *line)
{
    reader_t reader = {.scope = scope, .arena = scope->reading->arena, .line = line};

    for (const char *at = line; *at != '\0';) {
        reader.at = at;
        if (*at == '(' && strchr(scope->is_fortran ? "/" : "/%", *before(&reader, at)) != NULL) {
            read_bracketed_divisor(&reader);
        } else if (*at == ')' && (ucsd_starts_with(at, ")->") || ucsd_starts_with(at, ")["))) {
            /* What a cast or a call gives is not followed. */
            note_access(&reader, &(path_t){.start = at, .end = at}, &(ucsd_object_t){0})
                ->is_opaque = true;
        } else if (is_in_name(*at) && !is_selected(&reader, at) &&
                   !is_being_declared(&reader, at)) {
            read_use(&reader);
        }
        do {
            at++;
        } while (is_in_name(at[-1]) && is_in_name(*at));
    }
    note_this(&reader);
    return reader.use;
}
