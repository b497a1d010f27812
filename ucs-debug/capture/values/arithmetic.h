/* The typed numbers of DWARF's expressions. */
#ifndef UCSD_CAPTURE_VALUES_ARITHMETIC_H
#define UCSD_CAPTURE_VALUES_ARITHMETIC_H

#include "base/compiler.h"

typedef struct {
    enum {
        UCSD_NUMBER_GENERIC, /* an address, signed or not as each operation says */
        UCSD_NUMBER_SIGNED,
        UCSD_NUMBER_UNSIGNED,
        UCSD_NUMBER_FLOAT
    } kind;
    unsigned size; /* in bytes, at most 8 */
    uint64_t bits;
} ucsd_number_t;

static inline ucsd_number_t ucsd_generic_number(uint64_t bits)
{
    return (ucsd_number_t){UCSD_NUMBER_GENERIC, sizeof(bits), bits};
}

/** The lowest @a width of @a bits, extended by their sign or with zeros. */
uint64_t ucsd_extend(uint64_t bits, unsigned width, bool is_signed);

/** @a bits as a number of the kind and size of @a type. */
ucsd_number_t ucsd_number_like(ucsd_number_t type, uint64_t bits);

/* These replace @a number by the result. False if there is none, or @a atom is not of their sort.
 */
bool ucsd_number_convert(ucsd_number_t *number, ucsd_number_t type);
bool ucsd_number_unary(ucsd_number_t *number, unsigned atom);
bool ucsd_number_binary(ucsd_number_t *number, unsigned atom, ucsd_number_t right);

#endif
