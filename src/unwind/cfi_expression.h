/* The DWARF expressions of CFI, as far as a recipe can hold them. */
#ifndef UCSD_UNWIND_CFI_EXPRESSION_H
#define UCSD_UNWIND_CFI_EXPRESSION_H

#include "unwind/byte_reader.h"

/** reg + offset or, if is_indirect, the word at that address + addend. */
typedef struct {
    unsigned reg;
    bool is_indirect;
    uint64_t offset;
    uint64_t addend;
} ucsd_cfi_value_t;

/** Read an expression, which starts with its length. False if it is not that simple. */
bool ucsd_cfi_read_expression(ucsd_byte_reader_t *reader, uint64_t ip, ucsd_cfi_value_t *value_p);

#endif
