/* For a processor whose instructions are not decoded. */
#include "arch/operands.h"

ucsd_operands_t ucsd_arch_read_operands(ucsd_space_t *space, const ucsd_regs_t *regs)
{
    (void)space, (void)regs;
    return (ucsd_operands_t){0};
}
