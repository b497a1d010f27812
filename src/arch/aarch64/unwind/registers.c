/* The kernel's layouts of the registers. */
#include "unwind/space.h"

#include <signal.h>
#include <string.h>
#include <ucontext.h>

/* The exception syndrome register, which says what a fault was. */
#define ESR_CLASS(esr)        ((esr) >> 26 & 0x3f)
#define ESR_DATA_ABORT        0x24
#define ESR_WRITE             UCSD_BIT(6)
#define ESR_CACHE_MAINTENANCE UCSD_BIT(8)

#define VECTOR_COUNT 32

/* A context and ptrace both have x0 to x30, sp and pc in a row, which is DWARF's order. */
#define REGS_IN_CONTEXT offsetof(ucontext_t, uc_mcontext.regs)
#define ALL_KNOWN       (UCSD_BIT(UCSD_REG_COUNT) - 1)

const char *ucsd_arch_register_name(unsigned reg)
{
    static const char names[UCSD_REG_COUNT][4] = {
        "x0",  "x1",  "x2",  "x3",  "x4",  "x5",  "x6",  "x7",  "x8",  "x9",  "x10",
        "x11", "x12", "x13", "x14", "x15", "x16", "x17", "x18", "x19", "x20", "x21",
        "x22", "x23", "x24", "x25", "x26", "x27", "x28", "x29", "x30", "sp",  "pc"};

    return reg < UCSD_REG_COUNT ? names[reg] : "?";
}

void ucsd_arch_regs_from_context(const void *ucontext, ucsd_regs_t *regs)
{
    memcpy(regs->value, (const char *)ucontext + REGS_IN_CONTEXT, sizeof(regs->value));
    regs->known = ALL_KNOWN;
}

bool ucsd_arch_regs_read_context(ucsd_space_t *space, uint64_t address, ucsd_regs_t *regs)
{
    regs->known = ALL_KNOWN;
    return ucsd_space_get(space, address + REGS_IN_CONTEXT, regs->value, sizeof(regs->value));
}

/* A context ends with a list of records. Returns the address of the one with @a magic, or 0. */
static uint64_t find_record(ucsd_space_t *space, uint64_t context, uint32_t magic)
{
    uint64_t at = context + offsetof(ucontext_t, uc_mcontext.__reserved);
    struct _aarch64_ctx head;

    while (at < context + sizeof(ucontext_t) && ucsd_space_get(space, at, &head, sizeof(head)) &&
           head.size >= sizeof(head)) {
        if (head.magic == magic) {
            return at;
        }
        at += head.size;
    }
    return 0;
}

/* getcontext() leaves out most vector registers. It is known by the pc, which it takes from x30. */
static bool is_from_kernel(ucsd_space_t *space, uint64_t context)
{
    ucsd_regs_t regs;

    return find_record(space, context, ESR_MAGIC) != 0 ||
           (ucsd_arch_regs_read_context(space, context, &regs) &&
            regs.value[UCSD_REG_IP] != regs.value[UCSD_REG_RETURN]);
}

bool ucsd_arch_fp_regs_read_context(ucsd_space_t *space, uint64_t address,
                                    ucsd_kernel_fp_regs_t *fp_regs)
{
    uint64_t record = find_record(space, address, FPSIMD_MAGIC);

    *fp_regs = (ucsd_kernel_fp_regs_t){0};
    return record != 0 && is_from_kernel(space, address) &&
           ucsd_space_get(space, record + offsetof(struct fpsimd_context, vregs), fp_regs->vregs,
                          sizeof(fp_regs->vregs));
}

bool ucsd_arch_is_possible_address(uint64_t address)
{
    (void)address;
    return true;
}

/* The processor ignores the top byte of a user's address, which is one whose bit 55 is clear. */
uint64_t ucsd_arch_reported_address(uint64_t address)
{
    return (address & UCSD_BIT(55)) == 0 ? address & (UCSD_BIT(56) - 1) : address;
}

bool ucsd_arch_fault_was_write(ucsd_space_t *space, uint64_t address, bool *is_write_p)
{
    uint64_t record = find_record(space, address, ESR_MAGIC);
    struct esr_context syndrome;

    /* Cleaning a cache line counts as a write, though it changes nothing. */
    if (record == 0 || !ucsd_space_get(space, record, &syndrome, sizeof(syndrome)) ||
        ESR_CLASS(syndrome.esr) != ESR_DATA_ABORT || (syndrome.esr & ESR_CACHE_MAINTENANCE) != 0) {
        return false;
    }
    *is_write_p = (syndrome.esr & ESR_WRITE) != 0;
    return true;
}

void ucsd_arch_regs_from_kernel(const ucsd_kernel_regs_t *kernel, ucsd_regs_t *regs)
{
    memcpy(regs->value, kernel, sizeof(regs->value));
    regs->known = ALL_KNOWN;
}

bool ucsd_arch_fp_register(const ucsd_kernel_fp_regs_t *kernel, unsigned reg, uint8_t value[16])
{
    if (reg < UCSD_AARCH64_V0 || reg >= UCSD_AARCH64_V0 + VECTOR_COUNT) {
        return false;
    }
    memcpy(value, &kernel->vregs[reg - UCSD_AARCH64_V0], sizeof(*kernel->vregs));
    return true;
}
