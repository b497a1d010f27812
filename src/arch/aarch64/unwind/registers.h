/* The aarch64 register file, numbered as DWARF numbers it. */
#ifndef UCSD_ARCH_AARCH64_UNWIND_REGISTERS_H
#define UCSD_ARCH_AARCH64_UNWIND_REGISTERS_H

#include <ucs-debug/unwind.h>

#include <elf.h>
#include <stdbool.h>
#include <sys/user.h>

#define UCSD_ELF_MACHINE         EM_AARCH64
#define UCSD_FRAME_RETURN_OFFSET 8
#define UCSD_STACK_ALIGNMENT     16
#define UCSD_MORE_ERROR_SIGNALS  ",TRAP"
#define UCSD_ARCH_ANALYZES_CODE  0
#define UCSD_CFI_USES_LIBUNWIND  0
#define UCSD_LIBUNWIND_PREFIX    "_Uaarch64_"

enum {
    UCSD_REG_FP = UCSD_AARCH64_X29,
    UCSD_REG_RETURN = UCSD_AARCH64_X30,
    UCSD_REG_SP = UCSD_AARCH64_SP,
    UCSD_REG_IP = UCSD_AARCH64_PC,
    UCSD_REG_COUNT,
    UCSD_SAVED_COUNT = 11
};

typedef struct user_regs_struct ucsd_kernel_regs_t;
typedef struct user_fpsimd_struct ucsd_kernel_fp_regs_t;

static const uint8_t ucsd_saved_regs[UCSD_SAVED_COUNT] = {29, 19, 20, 21, 22, 23,
                                                          24, 25, 26, 27, 28};

/*
 * The signature takes all bits above an address, and the kernel chooses how many those are. xpaclri
 * knows, but does nothing on a processor that cannot sign, and a core may come from one that can.
 */
static inline uint64_t ucsd_arch_strip_pointer(uint64_t address)
{
    register uint64_t link __asm__("x30") = address;

    __asm__("hint 7 /* xpaclri */" : "+r"(link));
    return link & (UCSD_BIT(48) - 1);
}

/* A function saves its return address anywhere in its frame; gcc puts it at the bottom. */
static inline uint64_t ucsd_arch_sp_above(uint64_t slot)
{
    return (slot | (UCSD_STACK_ALIGNMENT - 1)) + 1;
}

static inline bool ucsd_arch_is_plain_return(uint64_t sp, uint64_t caller_sp, uint64_t location)
{
    return location >= sp && location < caller_sp && location != 0;
}

#endif
