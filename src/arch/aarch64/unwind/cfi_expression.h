/* The DWARF expressions of CFI, as far as they come down to a register plus a number. */
#ifndef UCSD_ARCH_AARCH64_UNWIND_CFI_EXPRESSION_H
#define UCSD_ARCH_AARCH64_UNWIND_CFI_EXPRESSION_H

#include "unwind/byte_reader.h"

typedef struct {
    unsigned reg;
    uint64_t offset;
} ucsd_reg_offset_t;

/** Read an expression, which starts with its length. False if it is not that simple. */
bool ucsd_cfi_read_expression(ucsd_byte_reader_t *reader, ucsd_reg_offset_t *value_p);

#endif
