/* The x86-64 register file, numbered as DWARF numbers it. */
#ifndef UCSD_ARCH_X86_64_UNWIND_REGISTERS_H
#define UCSD_ARCH_X86_64_UNWIND_REGISTERS_H

#include <ucs-debug/unwind.h>

#include <elf.h>
#include <stdbool.h>
#include <sys/user.h>

#define UCSD_ELF_MACHINE         EM_X86_64
#define UCSD_HWLOC_CPU_BACKEND   "x86"
#define UCSD_FRAME_RETURN_OFFSET 8
#define UCSD_STACK_ALIGNMENT     16
#define UCSD_MORE_ERROR_SIGNALS  ""
#define UCSD_ARCH_ANALYZES_CODE  1
#define UCSD_CFI_USES_LIBUNWIND  1

/* Of the symbols in libunwind's library for unwinding other address spaces. */
#define UCSD_LIBUNWIND_PREFIX "_Ux86_64_"

enum {
    UCSD_REG_FP = UCSD_X86_64_RBP,
    UCSD_REG_SP = UCSD_X86_64_RSP,
    UCSD_REG_IP = UCSD_X86_64_RIP,
    UCSD_REG_COUNT,
    UCSD_REG_RETURN = UCSD_REG_IP,
    UCSD_SAVED_COUNT = 6
};

typedef struct user_regs_struct ucsd_kernel_regs_t;
typedef struct user_fpregs_struct ucsd_kernel_fp_regs_t;

/** The registers that a function must keep for its caller, the frame pointer first. */
static const uint8_t ucsd_saved_regs[UCSD_SAVED_COUNT] = {
    UCSD_X86_64_RBP, UCSD_X86_64_RBX, UCSD_X86_64_R12,
    UCSD_X86_64_R13, UCSD_X86_64_R14, UCSD_X86_64_R15,
};

static inline uint64_t ucsd_arch_strip_pointer(uint64_t address)
{
    return address;
}

/* A call pushes the return address, so that is the last word of the caller's stack. */
static inline uint64_t ucsd_arch_sp_above(uint64_t slot)
{
    return slot + sizeof(uint64_t);
}

static inline bool ucsd_arch_is_plain_return(uint64_t sp, uint64_t caller_sp, uint64_t location)
{
    return caller_sp > sp && caller_sp == ucsd_arch_sp_above(location);
}

#endif
