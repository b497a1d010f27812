/* The kernel's layouts of the registers. */
#include "unwind/space.h"

#include <string.h>
#include <ucontext.h>

#define PAGE_FAULT       14
#define PAGE_FAULT_WRITE 0x2

#define REGISTER(name, in_context)                                                                 \
    {                                                                                              \
#name, in_context, offsetof(struct user_regs_struct, name)                                 \
    }

static const struct {
    const char *name;
    int context_index;
    size_t kernel_offset;
} registers[UCSD_REG_COUNT] = {
    REGISTER(rax, REG_RAX), REGISTER(rdx, REG_RDX), REGISTER(rcx, REG_RCX), REGISTER(rbx, REG_RBX),
    REGISTER(rsi, REG_RSI), REGISTER(rdi, REG_RDI), REGISTER(rbp, REG_RBP), REGISTER(rsp, REG_RSP),
    REGISTER(r8, REG_R8),   REGISTER(r9, REG_R9),   REGISTER(r10, REG_R10), REGISTER(r11, REG_R11),
    REGISTER(r12, REG_R12), REGISTER(r13, REG_R13), REGISTER(r14, REG_R14), REGISTER(r15, REG_R15),
    REGISTER(rip, REG_RIP),
};

const char *ucsd_arch_register_name(unsigned reg)
{
    return reg < UCSD_REG_COUNT ? registers[reg].name : "?";
}

static void from_gregs(const greg_t *gregs, ucsd_regs_t *regs)
{
    for (size_t i = 0; i < UCSD_REG_COUNT; i++) {
        regs->value[i] = (uint64_t)gregs[registers[i].context_index];
    }
    regs->known = UCSD_BIT(UCSD_REG_COUNT) - 1;
}

static bool read_gregs(ucsd_space_t *space, uint64_t context, gregset_t gregs)
{
    return ucsd_space_get(space, context + offsetof(ucontext_t, uc_mcontext.gregs), gregs,
                          sizeof(gregset_t));
}

void ucsd_arch_regs_from_context(const void *ucontext, ucsd_regs_t *regs)
{
    from_gregs(((const ucontext_t *)ucontext)->uc_mcontext.gregs, regs);
}

bool ucsd_arch_regs_read_context(ucsd_space_t *space, uint64_t address, ucsd_regs_t *regs)
{
    gregset_t gregs;

    if (!read_gregs(space, address, gregs)) {
        return false;
    }
    from_gregs(gregs, regs);
    return true;
}

bool ucsd_arch_fp_regs_read_context(ucsd_space_t *space, uint64_t address,
                                    ucsd_kernel_fp_regs_t *fp_regs)
{
    uint64_t saved = 0;
    gregset_t gregs;

    /* Only a context that the kernel made has them all, and only the kernel notes the code segment.
     */
    return read_gregs(space, address, gregs) && gregs[REG_CSGSFS] != 0 &&
           ucsd_space_get(space, address + offsetof(ucontext_t, uc_mcontext.fpregs), &saved,
                          sizeof(saved)) &&
           ucsd_space_get(space, saved, fp_regs, sizeof(*fp_regs));
}

bool ucsd_arch_is_possible_address(uint64_t address)
{
    return address >> 47 == 0 || ~address >> 47 == 0;
}

uint64_t ucsd_arch_reported_address(uint64_t address)
{
    return address;
}

bool ucsd_arch_fault_was_write(ucsd_space_t *space, uint64_t address, bool *is_write_p)
{
    gregset_t gregs;

    if (!read_gregs(space, address, gregs) || gregs[REG_TRAPNO] != PAGE_FAULT) {
        return false;
    }
    *is_write_p = (gregs[REG_ERR] & PAGE_FAULT_WRITE) != 0;
    return true;
}

void ucsd_arch_regs_from_kernel(const ucsd_kernel_regs_t *kernel, ucsd_regs_t *regs)
{
    for (size_t i = 0; i < UCSD_REG_COUNT; i++) {
        memcpy(&regs->value[i], (const char *)kernel + registers[i].kernel_offset, UCSD_WORD);
    }
    regs->known = UCSD_BIT(UCSD_REG_COUNT) - 1;
}

bool ucsd_arch_fp_register(const ucsd_kernel_fp_regs_t *kernel, unsigned reg, uint8_t value[16])
{
    if (reg < UCSD_X86_64_XMM0 || reg >= UCSD_X86_64_ST0 + 8) {
        return false;
    }

    bool is_vector = reg < UCSD_X86_64_ST0;
    size_t index = reg - (is_vector ? UCSD_X86_64_XMM0 : UCSD_X86_64_ST0);
    memcpy(value, (is_vector ? kernel->xmm_space : kernel->st_space) + 4 * index, 16);
    return true;
}
