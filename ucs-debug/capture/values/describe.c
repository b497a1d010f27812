#include "capture/values/describe.h"

#include "capture/values/object.h"

#include <float.h>

#define VALUE_LENGTH_MAX 400
#define STRING_SHOWN     80
#define ELEMENTS_SHOWN   6
#define ELEMENTS_CHECKED 1000 /* for one that is not finite */
#define MEMBERS_SHOWN    12
#define NESTING_SHOWN    2

typedef struct {
    ucsd_scope_t *scope;
    ucsd_text_t text;
    int pointer_count; /* only the first is followed */
} writer_t;

static void put_object(writer_t *writer, const ucsd_object_t *object, int nesting);

static void put(writer_t *writer, const char *text)
{
    ucsd_text_add(&writer->text, "%s", text);
}

static void put_absence(writer_t *writer, const ucsd_object_t *object)
{
    if (object->place != UCSD_OBJECT_IN_MEMORY) {
        put(writer, UCSD_OPTIMIZED_OUT);
    } else if (object->address == 0 && writer->scope->is_fortran) {
        put(writer, "<absent or null>");
    } else {
        ucsd_text_add(&writer->text, "<unreadable at 0x%lx>", object->address);
    }
}

static bool read_real(const ucsd_scope_t *scope, const ucsd_object_t *object, uint64_t size,
                      long double *value_p)
{
    float narrow = 0;
    double wide = 0;

    if (size == sizeof(narrow) && ucsd_object_read(scope, object, &narrow, sizeof(narrow))) {
        *value_p = narrow;
    } else if (size == sizeof(wide) && ucsd_object_read(scope, object, &wide, sizeof(wide))) {
        *value_p = wide;
    } else {
        return size == sizeof(*value_p) && ucsd_object_read(scope, object, value_p, size);
    }
    return true;
}

/* With the fewest digits that give the same number back. */
static void put_real(writer_t *writer, const ucsd_object_t *object, uint64_t size)
{
    char digits[64] = "";
    long double value;

    if (!read_real(writer->scope, object, size, &value)) {
        put_absence(writer, object);
        return;
    }
    if (!__builtin_isfinite(value)) {
        put(writer, __builtin_isnan(value) ? "NaN (!)" : value > 0 ? "+Inf (!)" : "-Inf (!)");
        return;
    }
    for (int precision = FLT_DIG; precision <= DECIMAL_DIG; precision++) {
        snprintf(digits, sizeof(digits), "%.*Lg", precision, value);
        if (value == (size == sizeof(float)    ? strtof(digits, NULL)
                      : size == sizeof(double) ? strtod(digits, NULL)
                                               : strtold(digits, NULL))) {
            break;
        }
    }
    put(writer, digits);
}

/* Types of one size differ in their format, and only their names tell. */
static bool is_known_real(const Dwarf_Die *type, uint64_t size)
{
    Dwarf_Die copy = *type;
    const char *name = dwarf_diename(&copy) ?: "";

    return size == sizeof(float) || size == sizeof(double) ||
           (size == sizeof(long double) &&
            (strstr(name, "long double") != NULL ||
             strstr(name, LDBL_MANT_DIG == 64 ? "kind=10" : "kind=16") != NULL ||
             (LDBL_MANT_DIG == 113 && strstr(name, "_Float128") != NULL)));
}

static bool put_enumerator(writer_t *writer, const ucsd_object_t *object, int64_t value)
{
    Dwarf_Die type = object->type;
    Dwarf_Word constant;

    UCSD_FOR_EACH_CHILD (child, &type, writer->scope) {
        if (ucsd_die_number(child, DW_AT_const_value, &constant) && constant == (uint64_t)value &&
            dwarf_diename(child) != NULL) {
            put(writer, dwarf_diename(child));
            return true;
        }
    }
    return false;
}

static bool is_character(const Dwarf_Die *type)
{
    Dwarf_Die copy = *type;

    return ucsd_type_tag(type) == DW_TAG_base_type &&
           strcmp(dwarf_diename(&copy) ?: "", "char") == 0;
}

static void put_integer(writer_t *writer, const ucsd_object_t *object)
{
    unsigned encoding = ucsd_type_encoding(&object->type);
    bool is_signed = encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
    int64_t value;

    if (!ucsd_object_integer(writer->scope, object, &value)) {
        put_absence(writer, object);
    } else if (encoding == DW_ATE_boolean && (value == 0 || value == 1)) {
        ucsd_text_add(&writer->text, writer->scope->is_fortran ? ".%s." : "%s",
                      value != 0 ? "true" : "false");
    } else if (ucsd_type_tag(&object->type) != DW_TAG_enumeration_type ||
               !put_enumerator(writer, object, value)) {
        ucsd_text_add(&writer->text, is_signed ? "%ld" : "%lu", value);
        if (is_character(&object->type) && value >= ' ' && value <= '~') {
            ucsd_text_add(&writer->text, " '%c'", (int)value);
        }
    }
}

static void put_number(writer_t *writer, const ucsd_object_t *object)
{
    unsigned encoding = ucsd_type_encoding(&object->type);
    uint64_t size = ucsd_type_size(&object->type);

    if (encoding == DW_ATE_float && is_known_real(&object->type, size)) {
        put_real(writer, object, size);
    } else if (encoding == DW_ATE_complex_float && is_known_real(&object->type, size / 2)) {
        ucsd_object_t imaginary = ucsd_object_part(object, size / 2, object->type);

        put(writer, "(");
        put_real(writer, object, size / 2);
        put(writer, ", ");
        put_real(writer, &imaginary, size / 2);
        put(writer, ")");
    } else if (encoding != DW_ATE_float && size <= sizeof(int64_t)) {
        put_integer(writer, object);
    } else {
        put(writer, "<of a type that is not read>");
    }
}

/* Up to a NUL, or @a length bytes. Returns false if not even the first can be read. */
static bool put_string(writer_t *writer, const ucsd_object_t *first, uint64_t length)
{
    char raw[STRING_SHOWN + 1] = "";
    size_t count = 0;
    bool is_whole = length <= STRING_SHOWN;

    for (; count < UCSD_MIN(length, (uint64_t)STRING_SHOWN); count++) {
        ucsd_object_t byte = ucsd_object_part(first, count, first->type);

        if (!ucsd_object_read(writer->scope, &byte, &raw[count], 1)) {
            is_whole = false;
            break;
        }
        if (raw[count] == '\0') {
            is_whole = true;
            break;
        }
    }
    if (count == 0 && !is_whole) {
        return false;
    }

    /* Fortran pads its strings with spaces. */
    while (writer->scope->is_fortran && count > 0 && raw[count - 1] == ' ') {
        raw[--count] = '\0';
        is_whole = true;
    }
    put(writer, "\"");
    ucsd_text_add_printable(&writer->text, raw);
    put(writer, is_whole ? "\"" : "\"...");
    return true;
}

static void put_pointer(writer_t *writer, const ucsd_object_t *object, int nesting)
{
    ucsd_object_t target = ucsd_object_target(writer->scope, object);
    bool is_fortran = writer->scope->is_fortran;
    uint8_t byte;

    if (target.place == UCSD_OBJECT_ABSENT) {
        put_absence(writer, object);
        return;
    }
    if (target.address == 0) {
        put(writer, "0x0 (null)");
        return;
    }

    /* A buffer that starts with a zero is better known by its address. */
    if (is_character(&target.type) && ucsd_object_read(writer->scope, &target, &byte, 1) &&
        byte == 0) {
        ucsd_text_add(&writer->text, "0x%lx ", target.address);
    }
    if (is_character(&target.type) && put_string(writer, &target, UINT64_MAX)) {
        return;
    }

    Dwarf_Die type = target.type;
    ucsd_text_add(&writer->text, "0x%lx", target.address);
    if (nesting == 0 && type.addr != NULL && ucsd_object_read(writer->scope, &target, &byte, 1) &&
        (is_fortran ||
         (ucsd_type_is_aggregate(&type) && !dwarf_hasattr(&type, DW_AT_declaration)))) {
        put(writer, " -> ");
        put_object(writer, &target, nesting);
    }
}

/* The next index in the order of memory. False after the last. */
static bool advance(const ucsd_scope_t *scope, const ucsd_array_t *array, int64_t *indices)
{
    for (size_t i = 0; i < array->rank; i++) {
        size_t which = scope->is_fortran ? i : array->rank - 1 - i;

        if (indices[which] < array->dimensions[which].upper) {
            indices[which]++;
            return true;
        }
        indices[which] = array->dimensions[which].lower;
    }
    return false;
}

static bool is_not_finite(const ucsd_scope_t *scope, const ucsd_object_t *element)
{
    long double value;

    return read_real(scope, element, ucsd_type_size(&element->type), &value) &&
           !__builtin_isfinite(value);
}

static void put_elements(writer_t *writer, const ucsd_array_t *array, int nesting)
{
    const Dwarf_Die *type = &array->first.type;
    bool is_real =
        ucsd_type_encoding(type) == DW_ATE_float && is_known_real(type, ucsd_type_size(type));
    int64_t indices[UCSD_DIMENSIONS_MAX];
    bool has_more = true;
    size_t count = 0;

    for (size_t i = 0; i < array->rank; i++) {
        if (!array->dimensions[i].has_upper) {
            put(writer, "{...}");
            return;
        }
        indices[i] = array->dimensions[i].lower;
        has_more &= indices[i] <= array->dimensions[i].upper;
    }

    put(writer, "{");
    for (; has_more && count < ELEMENTS_SHOWN && nesting < NESTING_SHOWN; count++) {
        ucsd_object_t element = ucsd_array_element(array, indices);

        put(writer, count > 0 ? ", " : "");
        put_object(writer, &element, nesting + 1);
        has_more = advance(writer->scope, array, indices);
    }
    put(writer, !has_more ? "}" : count > 0 ? ", ...}" : "...}");

    for (; has_more && is_real && nesting == 0 && count < ELEMENTS_CHECKED; count++) {
        ucsd_object_t element = ucsd_array_element(array, indices);

        if (is_not_finite(writer->scope, &element)) {
            put(writer, " with ");
            put_object(writer, &element, nesting + 1);
            ucsd_text_add(&writer->text, " after %zu elements", count);
            return;
        }
        has_more = advance(writer->scope, array, indices);
    }
}

static void put_array(writer_t *writer, const ucsd_object_t *object, const ucsd_array_t *array,
                      int nesting)
{
    const ucsd_dimension_t *only = array->rank == 1 ? array->dimensions : NULL;

    if (array->state == UCSD_ARRAY_NOT_ALLOCATED || array->state == UCSD_ARRAY_NOT_ASSOCIATED) {
        put(writer,
            array->state == UCSD_ARRAY_NOT_ALLOCATED ? "<not allocated>" : "<not associated>");
        return;
    }
    if (array->state == UCSD_ARRAY_UNKNOWN) {
        put(writer,
            object->place == UCSD_OBJECT_IN_MEMORY ? "<bounds unknown>" : UCSD_OPTIMIZED_OUT);
        return;
    }
    if (only != NULL && only->has_upper && (array->is_text || is_character(&array->first.type)) &&
        !array->is_vector) {
        if (!put_string(writer, &array->first, (uint64_t)only->upper + 1)) {
            put_absence(writer, &array->first);
        }
        return;
    }
    ucsd_text_add(&writer->text,
                  writer->scope->is_fortran ? "array(%s) "
                  : array->is_vector        ? "vector of size %s "
                                            : "array of %s ",
                  ucsd_array_bounds(writer->scope, array));
    put_elements(writer, array, nesting);
}

static void put_members(writer_t *writer, const ucsd_object_t *object, int nesting, int ancestry,
                        size_t *count_p)
{
    Dwarf_Die type = object->type;

    UCSD_FOR_EACH_CHILD (child, &type, writer->scope) {
        int tag = dwarf_tag(child);

        if ((tag != DW_TAG_member && tag != DW_TAG_inheritance) ||
            dwarf_hasattr(child, DW_AT_declaration) || ucsd_die_flag(child, DW_AT_artificial)) {
            continue;
        }

        ucsd_object_t field = ucsd_object_field(object, child);
        if (dwarf_diename(child) != NULL && (*count_p)++ < MEMBERS_SHOWN) {
            ucsd_text_add(&writer->text, "%s%s = ", *count_p > 1 ? ", " : "", dwarf_diename(child));
            field = ucsd_object_follow_reference(writer->scope, &field);
            put_object(writer, &field, nesting + 1);
        } else if (dwarf_diename(child) == NULL && ucsd_type_is_aggregate(&field.type) &&
                   ancestry < MEMBERS_SHOWN) {
            put_members(writer, &field, nesting, ancestry + 1, count_p);
        }
    }
}

static void put_aggregate(writer_t *writer, const ucsd_object_t *object, int nesting)
{
    Dwarf_Die type = object->type;
    size_t count = 0;
    uint8_t byte;

    if (object->place == UCSD_OBJECT_IN_MEMORY &&
        !ucsd_object_read(writer->scope, object, &byte, 1)) {
        put_absence(writer, object);
    } else if (nesting >= NESTING_SHOWN || dwarf_hasattr(&type, DW_AT_declaration)) {
        put(writer, "{...}");
    } else {
        put(writer, "{");
        put_members(writer, object, nesting, 0, &count);
        put(writer, count > MEMBERS_SHOWN ? ", ...}" : "}");
    }
}

static void put_object(writer_t *writer, const ucsd_object_t *given, int nesting)
{
    const ucsd_object_t unwrapped = ucsd_object_unwrap(writer->scope, given);
    const ucsd_object_t *object = &unwrapped;

    if (object->place == UCSD_OBJECT_ABSENT) {
        put_absence(writer, object);
        return;
    }

    ucsd_array_t array = ucsd_object_array(writer->scope, object);
    if (array.state != UCSD_ARRAY_NONE) {
        put_array(writer, object, &array, nesting);
    } else if (ucsd_type_tag(&object->type) == DW_TAG_pointer_type) {
        put_pointer(writer, object, ++writer->pointer_count > 1 ? nesting + 1 : nesting);
    } else if (ucsd_type_is_aggregate(&object->type)) {
        put_aggregate(writer, object, nesting);
    } else if (ucsd_type_encoding(&object->type) != 0) {
        put_number(writer, object);
    } else {
        put(writer, "<of a type that is not read>");
    }
}

const char *ucsd_describe_object(ucsd_scope_t *scope, const ucsd_object_t *object)
{
    char buffer[VALUE_LENGTH_MAX];
    writer_t writer = {.scope = scope, .text = ucsd_text_init(buffer, sizeof(buffer))};

    put_object(&writer, object, 0);
    if (scope->reading->steps_left <= 0) {
        return "<not read: the limit on reading values was reached>";
    }

    /* A number that is cut short would be another number. */
    if (writer.text.length + 1 >= sizeof(buffer)) {
        const char *last = strrchr(buffer, ',') ?: buffer;

        return ucsd_strf(scope->reading->arena, "%.*s, ...", (int)(last - buffer), buffer);
    }
    return ucsd_keep(scope->reading->arena, buffer);
}
