/* The shape of an array, which in Fortran and in C++'s containers is data of the program. */
#include "capture/values/location.h"
#include "capture/values/object.h"

/* No process has more memory, so a larger vector has not been constructed. */
#define VECTOR_BYTES_MAX (UINT64_C(1) << 47)

/* A constant, an expression about @a object, or another variable. */
static bool read_property(ucsd_scope_t *scope, Dwarf_Die *die, unsigned name,
                          const ucsd_object_t *object, int64_t *value_p)
{
    Dwarf_Attribute attribute;
    Dwarf_Die variable;

    if (dwarf_attr_integrate(die, name, &attribute) == NULL) {
        return false;
    }
    if (dwarf_formref_die(&attribute, &variable) != NULL) {
        ucsd_object_t holder = ucsd_scope_read(scope, &variable);

        return ucsd_object_integer(scope, &holder, value_p);
    }

    /* Compilers give a negative constant one of the signed forms. */
    bool is_list = dwarf_whatform(&attribute) == DW_FORM_sec_offset ||
                   dwarf_whatform(&attribute) == DW_FORM_loclistx;
    return (!is_list && dwarf_formudata(&attribute, (Dwarf_Word *)value_p) == 0) ||
           ucsd_evaluate(scope, &attribute, object, (uint64_t *)value_p);
}

/* Returns false if the array has no elements to look at, and then sets its state. */
static bool check_presence(ucsd_scope_t *scope, const ucsd_object_t *object, ucsd_array_t *array)
{
    Dwarf_Die type = object->type;
    bool is_allocatable = dwarf_hasattr(&type, DW_AT_allocated);
    int64_t is_present = 1;

    if ((is_allocatable || dwarf_hasattr(&type, DW_AT_associated)) &&
        !read_property(scope, &type, is_allocatable ? DW_AT_allocated : DW_AT_associated, object,
                       &is_present)) {
        return false;
    }
    if (is_present == 0) {
        array->state = is_allocatable ? UCSD_ARRAY_NOT_ALLOCATED : UCSD_ARRAY_NOT_ASSOCIATED;
        return false;
    }

    Dwarf_Attribute attribute;
    array->first = ucsd_object_part(object, 0, ucsd_type_of(&type));
    if (dwarf_attr(&type, DW_AT_data_location, &attribute) != NULL) {
        array->first.place = UCSD_OBJECT_IN_MEMORY;
        return ucsd_evaluate(scope, &attribute, object, &array->first.address);
    }
    return object->place != UCSD_OBJECT_ABSENT;
}

static bool read_dimension(ucsd_scope_t *scope, Dwarf_Die *range, const ucsd_object_t *object,
                           ucsd_dimension_t *dimension)
{
    int64_t count;

    *dimension = (ucsd_dimension_t){.lower = scope->is_fortran};
    if ((dwarf_hasattr(range, DW_AT_lower_bound) &&
         !read_property(scope, range, DW_AT_lower_bound, object, &dimension->lower)) ||
        (dwarf_hasattr(range, DW_AT_byte_stride) &&
         !read_property(scope, range, DW_AT_byte_stride, object, &dimension->stride))) {
        return false;
    }
    if (read_property(scope, range, DW_AT_count, object, &count)) {
        dimension->upper = (int64_t)((uint64_t)dimension->lower + (uint64_t)count - 1);
        dimension->has_upper = true;
    } else {
        dimension->has_upper =
            read_property(scope, range, DW_AT_upper_bound, object, &dimension->upper);
    }
    return true;
}

/* Without strides of their own, Fortran's first index and C's last vary fastest. */
static bool fill_in_strides(const ucsd_scope_t *scope, ucsd_array_t *array)
{
    uint64_t stride = ucsd_type_size(&array->first.type);

    for (size_t i = 0; i < array->rank; i++) {
        ucsd_dimension_t *each = &array->dimensions[scope->is_fortran ? i : array->rank - 1 - i];

        if (each->stride == 0 && stride == 0) {
            return false;
        }
        each->stride = each->stride ?: (int64_t)stride;
        stride *= each->has_upper ? (uint64_t)each->upper - (uint64_t)each->lower + 1 : 0;
    }
    return array->rank > 0;
}

/*
 * Optimizing gfortran says that the descriptor of an argument of assumed shape stays in the
 * register that it came in. Each layout of a descriptor has the array's rank, which shows when it
 * has not.
 */
static bool may_be_descriptor(const ucsd_scope_t *scope, const ucsd_object_t *object, size_t rank)
{
    struct {
        uint64_t data, offset;
        uint64_t type; /* before version 8, the rank is in its lowest bits */
        int32_t version;
        uint8_t rank;
    } head;
    Dwarf_Die type = object->type;

    if (!scope->is_fortran || !scope->is_optimized_by_gcc ||
        !dwarf_hasattr(&type, DW_AT_data_location) || dwarf_hasattr(&type, DW_AT_allocated) ||
        dwarf_hasattr(&type, DW_AT_associated)) {
        return true;
    }
    return ucsd_object_read(scope, object, &head, sizeof(head)) &&
           ((head.version == 0 && head.rank == rank) ||
            ((head.type & 7) == rank && head.type > 64 && head.type < UINT16_MAX));
}

static void read_language_array(ucsd_scope_t *scope, const ucsd_object_t *object,
                                ucsd_array_t *array)
{
    Dwarf_Die type = object->type;

    if (!check_presence(scope, object, array)) {
        return;
    }
    UCSD_FOR_EACH_CHILD (range, &type, scope) {
        if (dwarf_tag(range) != DW_TAG_subrange_type || array->rank == UCSD_DIMENSIONS_MAX ||
            !read_dimension(scope, range, object, &array->dimensions[array->rank++])) {
            return;
        }
    }
    if (may_be_descriptor(scope, object, array->rank) && fill_in_strides(scope, array)) {
        array->state = UCSD_ARRAY_PRESENT;
    }
}

static void set_sequence(ucsd_array_t *array, ucsd_object_t first, int64_t count, uint64_t stride)
{
    if (first.place != UCSD_OBJECT_ABSENT && count >= 0) {
        array->state = UCSD_ARRAY_PRESENT;
        array->first = first;
        array->rank = 1;
        array->dimensions[0] = (ucsd_dimension_t){0, count - 1, (int64_t)stride, true};
    }
}

static void read_fortran_text(ucsd_scope_t *scope, const ucsd_object_t *object, ucsd_array_t *array)
{
    Dwarf_Die type = object->type;
    Dwarf_Attribute attribute;
    Dwarf_Die variable;
    int64_t length = -1;

    if (dwarf_attr(&type, DW_AT_string_length, &attribute) == NULL) {
        read_property(scope, &type, DW_AT_byte_size, object, &length);
    } else if (dwarf_formref_die(&attribute, &variable) != NULL) {
        read_property(scope, &type, DW_AT_string_length, object, &length);
    } else {
        ucsd_object_t holder = ucsd_locate(scope, &attribute, object);
        int32_t narrow; /* some compilers keep no more, and no string of interest is longer */

        length = ucsd_object_read(scope, &holder, &narrow, sizeof(narrow)) ? narrow : -1;
    }
    set_sequence(array, ucsd_object_part(object, 0, (Dwarf_Die){0}), length, 1);
}

/* Returns false for a class of that name that is not libstdc++'s. */
static bool read_vector(const ucsd_scope_t *scope, const ucsd_object_t *object, ucsd_array_t *array)
{
    ucsd_object_t inner;
    ucsd_object_t start;
    ucsd_object_t finish;

    if (!ucsd_object_member(scope, object, "_M_impl", &inner) ||
        !ucsd_object_member(scope, &inner, "_M_start", &start) ||
        !ucsd_object_member(scope, &inner, "_M_finish", &finish) ||
        ucsd_type_tag(&start.type) != DW_TAG_pointer_type) {
        return false;
    }

    ucsd_object_t first = ucsd_object_target(scope, &start);
    ucsd_object_t end = ucsd_object_target(scope, &finish);
    uint64_t size = ucsd_type_size(&first.type);
    if (end.place != UCSD_OBJECT_ABSENT && size != 0 && end.address >= first.address &&
        end.address - first.address < VECTOR_BYTES_MAX &&
        (end.address - first.address) % size == 0) {
        set_sequence(array, first, (int64_t)((end.address - first.address) / size), size);
    }
    return true;
}

static bool read_string(const ucsd_scope_t *scope, const ucsd_object_t *object, ucsd_array_t *array)
{
    ucsd_object_t data;
    ucsd_object_t length;
    int64_t count;

    if (!ucsd_object_member(scope, object, "_M_dataplus", &data) ||
        !ucsd_object_member(scope, &data, "_M_p", &data) ||
        !ucsd_object_member(scope, object, "_M_string_length", &length)) {
        return false;
    }
    if (ucsd_object_integer(scope, &length, &count)) {
        set_sequence(array, ucsd_object_target(scope, &data), count, 1);
    }
    return true;
}

ucsd_array_t ucsd_object_array(ucsd_scope_t *scope, const ucsd_object_t *object)
{
    ucsd_array_t array = {.state = UCSD_ARRAY_UNKNOWN};
    Dwarf_Die type = object->type;
    const char *name = ucsd_type_is_aggregate(&type) ? dwarf_diename(&type) ?: "" : "";

    if (ucsd_type_tag(&type) == DW_TAG_array_type) {
        read_language_array(scope, object, &array);
    } else if (ucsd_type_tag(&type) == DW_TAG_string_type) {
        read_fortran_text(scope, object, &array);
        array.is_text = true;
    } else if (ucsd_starts_with(name, "vector<") && read_vector(scope, object, &array)) {
        array.is_vector = true;
    } else if (ucsd_starts_with(name, "basic_string<char,") && read_string(scope, object, &array)) {
        array.is_text = true;
    } else {
        array.state = UCSD_ARRAY_NONE;
    }
    return array;
}

ucsd_object_t ucsd_array_element(const ucsd_array_t *array, const int64_t *indices)
{
    uint64_t offset = 0;

    for (size_t i = 0; i < array->rank; i++) {
        offset += ((uint64_t)indices[i] - (uint64_t)array->dimensions[i].lower) *
                  (uint64_t)array->dimensions[i].stride;
    }
    return ucsd_object_part(&array->first, offset, array->first.type);
}

const char *ucsd_array_bounds(const ucsd_scope_t *scope, const ucsd_array_t *array)
{
    ucsd_arena_t *arena = scope->reading->arena;
    ucsd_list_t parts = {0};

    for (const ucsd_dimension_t *at = array->dimensions; at < array->dimensions + array->rank;
         at++) {
        const char *upper =
            at->has_upper
                ? ucsd_strf(arena, "%ld", (int64_t)((uint64_t)at->upper + !scope->is_fortran))
                : "*";

        ucsd_list_add(&parts, arena,
                      scope->is_fortran ? ucsd_strf(arena, "%ld:%s", at->lower, upper) : upper);
    }
    return ucsd_list_join(&parts, arena, scope->is_fortran ? ", " : " by ");
}
