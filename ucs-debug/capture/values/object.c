#include "capture/values/object.h"

#include "capture/values/arithmetic.h"

#define NESTING_MAX 8

Dwarf_Die ucsd_type_of(Dwarf_Die *die)
{
    Dwarf_Die type;
    Dwarf_Die defined;

    if (die->addr == NULL || !ucsd_die_reference(die, DW_AT_type, &type) ||
        dwarf_peel_type(&type, &type) != 0) {
        return (Dwarf_Die){0};
    }
    return ucsd_die_reference(&type, DW_AT_signature, &defined) ? defined : type;
}

int ucsd_type_tag(const Dwarf_Die *type)
{
    Dwarf_Die copy = *type;

    return type->addr != NULL ? dwarf_tag(&copy) : 0;
}

static bool is_pointer(const Dwarf_Die *type)
{
    int tag = ucsd_type_tag(type);

    return tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type ||
           tag == DW_TAG_rvalue_reference_type;
}

uint64_t ucsd_type_size(const Dwarf_Die *type)
{
    Dwarf_Die copy = *type;
    Dwarf_Word size;

    if (is_pointer(type)) {
        return sizeof(uint64_t);
    }
    return type->addr != NULL && dwarf_aggregate_size(&copy, &size) == 0 ? size : 0;
}

bool ucsd_type_is_aggregate(const Dwarf_Die *type)
{
    int tag = ucsd_type_tag(type);

    return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

unsigned ucsd_type_encoding(const Dwarf_Die *type)
{
    Dwarf_Die base = *type;
    Dwarf_Word encoding;

    if (is_pointer(type)) {
        return DW_ATE_address;
    }
    if (ucsd_type_tag(type) == DW_TAG_enumeration_type) {
        base = ucsd_type_of(&base);
        if (base.addr == NULL) {
            return DW_ATE_signed;
        }
    }
    return ucsd_type_tag(&base) == DW_TAG_base_type &&
                   ucsd_die_number(&base, DW_AT_encoding, &encoding)
               ? (unsigned)encoding
               : 0;
}

ucsd_object_t ucsd_object_of_bytes(const void *bytes, size_t size, ucsd_arena_t *arena)
{
    if (size == 0) {
        return (ucsd_object_t){0};
    }
    return (ucsd_object_t){.place = UCSD_OBJECT_IN_BYTES,
                           .bytes = ucsd_checked(ucsd_arena_copy(arena, bytes, size)),
                           .is_known = memset(UCSD_NEW_ARRAY(arena, bool, size), true, size),
                           .size = size};
}

ucsd_object_t ucsd_object_part(const ucsd_object_t *whole, uint64_t offset, Dwarf_Die type)
{
    ucsd_object_t part = {.type = type};

    if (whole->place == UCSD_OBJECT_IN_MEMORY) {
        part.place = UCSD_OBJECT_IN_MEMORY;
        part.address = whole->address + offset;
    } else if (whole->place == UCSD_OBJECT_IN_BYTES && offset < whole->size) {
        part.place = UCSD_OBJECT_IN_BYTES;
        part.bytes = whole->bytes + offset;
        part.is_known = whole->is_known + offset;
        part.size = whole->size - offset;
    }
    return part;
}

bool ucsd_object_read(const ucsd_scope_t *scope, const ucsd_object_t *object, void *buffer,
                      size_t size)
{
    if (object->place == UCSD_OBJECT_IN_MEMORY) {
        return ucsd_scope_step(scope) &&
               ucsd_space_get(scope->reading->space, object->address, buffer, size);
    }
    if (object->place == UCSD_OBJECT_ABSENT || size > object->size ||
        memchr(object->is_known, false, size) != NULL) {
        return false;
    }
    memcpy(buffer, object->bytes, size);
    return true;
}

bool ucsd_object_integer(const ucsd_scope_t *scope, const ucsd_object_t *object, int64_t *value_p)
{
    unsigned encoding = ucsd_type_encoding(&object->type);
    uint64_t width = object->bit_size ?: 8 * ucsd_type_size(&object->type);
    uint64_t bits = 0;

    if (encoding == 0 || encoding == DW_ATE_float || encoding == DW_ATE_complex_float ||
        width == 0 || width > 64 - object->bit_offset ||
        !ucsd_object_read(scope, object, &bits, (object->bit_offset + width + 7) / 8)) {
        return false;
    }
    *value_p = (int64_t)ucsd_extend(bits >> object->bit_offset, (unsigned)width,
                                    encoding == DW_ATE_signed || encoding == DW_ATE_signed_char);
    return true;
}

ucsd_object_t ucsd_object_target(const ucsd_scope_t *scope, const ucsd_object_t *pointer)
{
    Dwarf_Die type = pointer->type;
    ucsd_object_t target = {0};

    if (is_pointer(&type)) {
        target.type = ucsd_type_of(&type);
        if (ucsd_object_read(scope, pointer, &target.address, sizeof(target.address))) {
            target.place = UCSD_OBJECT_IN_MEMORY;
        }
    }
    return target;
}

ucsd_object_t ucsd_object_follow_reference(const ucsd_scope_t *scope, const ucsd_object_t *object)
{
    return is_pointer(&object->type) && ucsd_type_tag(&object->type) != DW_TAG_pointer_type
               ? ucsd_object_target(scope, object)
               : *object;
}

ucsd_object_t ucsd_object_field(const ucsd_object_t *whole, Dwarf_Die *member)
{
    Dwarf_Die type = ucsd_type_of(member);
    Dwarf_Word offset = 0;
    Dwarf_Word bit_size = 0;
    Dwarf_Word bits = 0;

    /* A virtual base's place is an expression, and a static member has none here. */
    if ((dwarf_hasattr(member, DW_AT_data_member_location) &&
         !ucsd_die_number(member, DW_AT_data_member_location, &offset)) ||
        dwarf_hasattr(member, DW_AT_declaration)) {
        return (ucsd_object_t){.type = type};
    }

    /* Before DWARF 5, a bit field counted from the highest bit of its unit. */
    ucsd_die_number(member, DW_AT_bit_size, &bit_size);
    if (ucsd_die_number(member, DW_AT_bit_offset, &bits)) {
        bits = 8 * (offset + ucsd_type_size(&type)) - bits - bit_size;
    } else if (!ucsd_die_number(member, DW_AT_data_bit_offset, &bits)) {
        bits = 8 * offset;
    }

    ucsd_object_t field = ucsd_object_part(whole, bits / 8, type);
    field.bit_offset = bits % 8;
    field.bit_size = (unsigned)UCSD_MIN(bit_size, 128U);
    return field;
}

static bool find_member(const ucsd_scope_t *scope, const ucsd_object_t *whole, const char *name,
                        int nesting, ucsd_object_t *member)
{
    Dwarf_Die type = whole->type;
    bool is_inherited = false;

    if (!ucsd_type_is_aggregate(&type) || nesting == NESTING_MAX) {
        return false;
    }
    UCSD_FOR_EACH_CHILD (child, &type, scope) {
        int tag = dwarf_tag(child);

        if (tag != DW_TAG_member && tag != DW_TAG_inheritance) {
            continue;
        }

        ucsd_object_t field = ucsd_object_field(whole, child);
        if (ucsd_scope_same_name(scope, dwarf_diename(child), name)) {
            *member = ucsd_object_follow_reference(scope, &field);
            return true;
        }
        if (!is_inherited && dwarf_diename(child) == NULL) {
            is_inherited = find_member(scope, &field, name, nesting + 1, member);
        }
    }
    return is_inherited;
}

bool ucsd_object_member(const ucsd_scope_t *scope, const ucsd_object_t *whole, const char *name,
                        ucsd_object_t *member)
{
    const ucsd_object_t copy = *whole; /* the two may be one */

    return find_member(scope, &copy, name, 0, member);
}

static bool find_held_pointer(const ucsd_scope_t *scope, const ucsd_object_t *whole, int nesting,
                              ucsd_object_t *pointer)
{
    Dwarf_Die type = whole->type;

    if (!ucsd_type_is_aggregate(&type) || nesting == NESTING_MAX) {
        return false;
    }
    UCSD_FOR_EACH_CHILD (child, &type, scope) {
        if (dwarf_tag(child) != DW_TAG_member && dwarf_tag(child) != DW_TAG_inheritance) {
            continue;
        }

        /* A deleter may be a pointer too, but to a function. */
        ucsd_object_t field = ucsd_object_field(whole, child);
        Dwarf_Die target = ucsd_type_of(&field.type);
        if (ucsd_type_tag(&field.type) == DW_TAG_pointer_type &&
            ucsd_type_tag(&target) != DW_TAG_subroutine_type &&
            ucsd_is_one_of(dwarf_diename(child) ?: "",
                           (const char *const[]){"_M_ptr", "_M_head_impl", NULL})) {
            *pointer = field;
            return true;
        }
        if (find_held_pointer(scope, &field, nesting + 1, pointer)) {
            return true;
        }
    }
    return false;
}

ucsd_object_t ucsd_object_unwrap(const ucsd_scope_t *scope, const ucsd_object_t *object)
{
    Dwarf_Die type = object->type;
    const char *name = ucsd_type_is_aggregate(&type) ? dwarf_diename(&type) ?: "" : "";
    ucsd_object_t pointer;

    return (ucsd_starts_with(name, "unique_ptr<") || ucsd_starts_with(name, "shared_ptr<")) &&
                   find_held_pointer(scope, object, 0, &pointer)
               ? pointer
               : *object;
}
