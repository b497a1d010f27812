#include "capture/values/arithmetic.h"

#include <dwarf.h>
#include <string.h>

uint64_t ucsd_extend(uint64_t bits, unsigned width, bool is_signed)
{
    if (width == 0 || width >= 64) {
        return bits;
    }

    uint64_t sign = is_signed ? UCSD_BIT(width - 1) : 0;
    return ((bits & (UCSD_BIT(width) - 1)) ^ sign) - sign;
}

ucsd_number_t ucsd_number_like(ucsd_number_t type, uint64_t bits)
{
    type.bits = ucsd_extend(bits, 8 * type.size, type.kind == UCSD_NUMBER_SIGNED);
    return type;
}

static double real_of(ucsd_number_t number)
{
    float narrow;
    double wide;

    memcpy(&narrow, &number.bits, sizeof(narrow));
    memcpy(&wide, &number.bits, sizeof(wide));
    return number.size == sizeof(narrow) ? narrow : wide;
}

static ucsd_number_t real_like(ucsd_number_t type, double wide)
{
    float narrow = (float)wide;

    type.bits = 0;
    memcpy(&type.bits, type.size == sizeof(narrow) ? (void *)&narrow : (void *)&wide, type.size);
    return type;
}

bool ucsd_number_convert(ucsd_number_t *number, ucsd_number_t type)
{
    if (number->kind != UCSD_NUMBER_FLOAT && type.kind != UCSD_NUMBER_FLOAT) {
        *number = ucsd_number_like(type, number->bits);
    } else if (number->kind != UCSD_NUMBER_FLOAT) {
        *number = real_like(type, number->kind == UCSD_NUMBER_SIGNED ? (double)(int64_t)number->bits
                                                                     : (double)number->bits);
    } else if (type.kind == UCSD_NUMBER_FLOAT) {
        *number = real_like(type, real_of(*number));
    } else if (__builtin_fabs(real_of(*number)) < 0x1p63) {
        *number = ucsd_number_like(type, (uint64_t)(int64_t)real_of(*number));
    } else {
        return false;
    }
    return true;
}

bool ucsd_number_unary(ucsd_number_t *number, unsigned atom)
{
    bool is_real = number->kind == UCSD_NUMBER_FLOAT;
    uint64_t sign = UCSD_BIT(8 * number->size - 1);
    bool is_negative = number->kind != UCSD_NUMBER_UNSIGNED && (number->bits & sign) != 0;

    if (atom == DW_OP_neg || (atom == DW_OP_abs && is_negative)) {
        *number = ucsd_number_like(*number, is_real ? number->bits ^ sign : -number->bits);
    } else if (atom == DW_OP_not && !is_real) {
        *number = ucsd_number_like(*number, ~number->bits);
    } else {
        return atom == DW_OP_abs;
    }
    return true;
}

static bool compare(ucsd_number_t *number, unsigned atom, ucsd_number_t right)
{
    int order = UCSD_COMPARE((int64_t)number->bits, (int64_t)right.bits);

    if (number->kind == UCSD_NUMBER_FLOAT) {
        if (__builtin_isunordered(real_of(*number), real_of(right))) {
            return false;
        }
        order = UCSD_COMPARE(real_of(*number), real_of(right));
    } else if (number->kind == UCSD_NUMBER_UNSIGNED) {
        order = UCSD_COMPARE(number->bits, right.bits);
    }

    /* In the order of their numbers: eq, ge, gt, le, lt, ne. */
    const bool results[] = {order == 0, order >= 0, order > 0, order <= 0, order < 0, order != 0};
    *number = ucsd_generic_number(results[atom - DW_OP_eq]);
    return true;
}

static bool calculate_real(ucsd_number_t *number, unsigned atom, double right)
{
    double left = real_of(*number);

    switch (atom) {
    case DW_OP_plus:
        *number = real_like(*number, left + right);
        return true;
    case DW_OP_minus:
        *number = real_like(*number, left - right);
        return true;
    case DW_OP_mul:
        *number = real_like(*number, left * right);
        return true;
    case DW_OP_div:
        *number = real_like(*number, left / right);
        return true;
    default:
        return false;
    }
}

static bool divide(uint64_t *left_p, uint64_t right, bool is_signed, bool wants_remainder)
{
    int64_t left = (int64_t)*left_p;

    if (right == 0 || (is_signed && left == INT64_MIN && (int64_t)right == -1)) {
        return false;
    }
    if (is_signed) {
        *left_p = (uint64_t)(wants_remainder ? left % (int64_t)right : left / (int64_t)right);
    } else {
        *left_p = wants_remainder ? *left_p % right : *left_p / right;
    }
    return true;
}

static bool calculate_integer(uint64_t *left_p, unsigned atom, ucsd_number_t right)
{
    uint64_t left = *left_p;
    unsigned width = 8 * right.size;

    switch (atom) {
    case DW_OP_plus:
        *left_p = left + right.bits;
        return true;
    case DW_OP_minus:
        *left_p = left - right.bits;
        return true;
    case DW_OP_mul:
        *left_p = left * right.bits;
        return true;
    case DW_OP_div:
        return divide(left_p, right.bits, right.kind != UCSD_NUMBER_UNSIGNED, false);
    case DW_OP_mod:
        return divide(left_p, right.bits, right.kind == UCSD_NUMBER_SIGNED, true);
    case DW_OP_and:
        *left_p = left & right.bits;
        return true;
    case DW_OP_or:
        *left_p = left | right.bits;
        return true;
    case DW_OP_xor:
        *left_p = left ^ right.bits;
        return true;
    case DW_OP_shl:
        *left_p = right.bits < width ? left << right.bits : 0;
        return true;
    case DW_OP_shr:
        *left_p = right.bits < width ? ucsd_extend(left, width, false) >> right.bits : 0;
        return true;
    case DW_OP_shra:
        *left_p = (uint64_t)((int64_t)ucsd_extend(left, width, true) >> UCSD_MIN(right.bits, 63U));
        return true;
    default:
        return false;
    }
}

bool ucsd_number_binary(ucsd_number_t *number, unsigned atom, ucsd_number_t right)
{
    if (number->kind != right.kind || number->size != right.size) {
        return false;
    }
    if (atom >= DW_OP_eq && atom <= DW_OP_ne) {
        return compare(number, atom, right);
    }
    if (number->kind == UCSD_NUMBER_FLOAT) {
        return calculate_real(number, atom, real_of(right));
    }
    if (!calculate_integer(&number->bits, atom, right)) {
        return false;
    }
    *number = ucsd_number_like(*number, number->bits);
    return true;
}
