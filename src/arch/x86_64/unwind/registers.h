/* The x86-64 register file, numbered as DWARF numbers it. */
#ifndef UCSD_ARCH_X86_64_UNWIND_REGISTERS_H
#define UCSD_ARCH_X86_64_UNWIND_REGISTERS_H

#include <ucs-debug/unwind.h>

#include <elf.h>

#define UCSD_ELF_MACHINE EM_X86_64
#define UCSD_PAGE_SIZE   ((uint64_t)4096)

/* libunwind's library for unwinding other address spaces, and the prefix of its symbols. */
#define UCSD_LIBUNWIND_SONAME "libunwind-x86_64.so.8"
#define UCSD_LIBUNWIND_PREFIX "_Ux86_64_"

enum {
    UCSD_REG_FP = UCSD_X86_64_RBP,
    UCSD_REG_SP = UCSD_X86_64_RSP,
    UCSD_REG_IP = UCSD_X86_64_RIP,
    UCSD_REG_COUNT,
    UCSD_SAVED_COUNT = 6
};

/** The registers that a function must keep for its caller, the frame pointer first. */
static const uint8_t ucsd_saved_regs[UCSD_SAVED_COUNT] = {
    UCSD_X86_64_RBP, UCSD_X86_64_RBX, UCSD_X86_64_R12,
    UCSD_X86_64_R13, UCSD_X86_64_R14, UCSD_X86_64_R15,
};

#endif
