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
        set_target(note_access(reader, path, &whole), &member);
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
    ucsd_access_t *access = note_access(reader, path, &array->first);
    ucsd_list_t parts = {0};
    bool has_bounds = true;

    access->has_wrapped = has_wrapped;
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

static bool read_subscript(reader_t *reader, path_t *path)
{
    ucsd_array_t array = array_of(reader, &path->object);
    int64_t indices[UCSD_DIMENSIONS_MAX];

    if (array.state == UCSD_ARRAY_NOT_ALLOCATED || array.state == UCSD_ARRAY_NOT_ASSOCIATED) {
        skip_to_closing(reader);
        note_access(reader, path, &(ucsd_object_t){0})->lack =
            array.state == UCSD_ARRAY_NOT_ALLOCATED ? "not allocated" : "not associated";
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

static bool is_assigned(const path_t *path)
{
    const char *next = path->end + strspn(path->end, " \t");

    return next[0] == '=' && next[1] != '=';
}

/* Returns whether all of it was understood. Else @a path is the part that was. */
static bool read_path(reader_t *reader, path_t *path)
{
    bool is_fortran = reader->scope->is_fortran;

    for (;;) {
        const path_t base = *path;
        bool is_understood;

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

static void read_use(reader_t *reader)
{
    path_t path;

    if (!start_path(reader, &path)) {
        return;
    }

    bool is_whole = read_path(reader, &path);
    bool is_pointer = ucsd_type_tag(&path.object.type) == DW_TAG_pointer_type;
    const char *previous = before(reader, path.start);
    bool is_starred = is_whole && is_pointer && !reader->scope->is_fortran && *previous == '*' &&
                      !is_in_name(*before(reader, previous));

    /* What the line only assigns has no value yet that matters. */
    if (is_whole && !is_starred && is_assigned(&path) &&
        !(is_pointer && reader->scope->is_fortran)) {
        return;
    }
    note_operand(reader, &path);
    reader->at = path.end;

    /* Any other pointer may be dereferenced by what the line calls, and Fortran's always is. */
    if (is_pointer) {
        ucsd_object_t target = ucsd_object_target(reader->scope, &path.object);
        ucsd_access_t *access = note_access(reader, &path, &target);

        if (is_starred) {
            access->expression = ucsd_strf(reader->arena, "*%s", access->base);
            set_target(access, &target);
        }
    } else if (is_whole && is_divisor(reader, &path)) {
        const char *value = ucsd_describe_object(reader->scope, &path.object);

        note_access(reader, &path, &(ucsd_object_t){0})->is_zero_divisor =
            strcmp(value, "0") == 0 || strcmp(value, "-0") == 0;
    }
}

/* Past a literal or a comment that starts at @a at; else @a at. */
static const char *skip_text(const char *at, bool is_fortran)
{
    if (is_fortran ? *at == '!' : ucsd_starts_with(at, "//")) {
        return strchr(at, '\0');
    }
    if (!is_fortran && ucsd_starts_with(at, "/*")) {
        return strstr(at, "*/") ?: strchr(at, '\0');
    }
    if (*at != '"' && *at != '\'') {
        return at;
    }

    const char *end = at + 1;
    while (*end != '\0' && *end != *at) {
        end += !is_fortran && end[0] == '\\' && end[1] != '\0' ? 2 : 1;
    }
    return *end != '\0' ? end + 1 : end;
}

ucsd_line_use_t ucsd_read_line_use(ucsd_scope_t *scope, const char *line)
{
    reader_t reader = {.scope = scope, .arena = scope->reading->arena, .line = line};

    for (const char *at = line; *at != '\0';) {
        const char *after = skip_text(at, scope->is_fortran);

        if (after != at || !is_in_name(*at)) {
            at = UCSD_MAX(after, at + 1);
            continue;
        }
        if (!is_selected(&reader, at)) {
            reader.at = at;
            read_use(&reader);
        }
        while (is_in_name(*at)) {
            at++;
        }
    }
    return reader.use;
}
