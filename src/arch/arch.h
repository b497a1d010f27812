/* What the unwinder needs from an architecture. To port it, implement this under arch/NAME. */
#ifndef UCSD_ARCH_ARCH_H
#define UCSD_ARCH_ARCH_H

#include "base/vector.h"

#if defined(__x86_64__)
#include "arch/x86_64/unwind/registers.h"
#else
#error "ucs-debug has not been ported to this architecture"
#endif

#include <sys/user.h>

#define UCSD_WORD ((int)sizeof(uint64_t))

typedef struct {
    uint64_t value[UCSD_REG_COUNT];
    uint64_t known; /* a bit for each register */
} ucsd_regs_t;

typedef struct ucsd_module ucsd_module_t;
typedef struct ucsd_function ucsd_function_t;
typedef struct ucsd_function_table ucsd_function_table_t;

typedef struct {
    uint64_t start, end;
} ucsd_range_t;

static inline bool ucsd_range_holds(ucsd_range_t range, uint64_t address)
{
    return address >= range.start && address < range.end;
}

static inline uint64_t ucsd_page_of(uint64_t address)
{
    return address & ~(UCSD_PAGE_SIZE - 1);
}

/* ---- Registers ---- */

const char *ucsd_arch_register_name(unsigned reg);

/** The caller's registers, as they will be when this returns. */
void ucsd_arch_capture_regs(ucsd_regs_t *regs);
void ucsd_arch_regs_from_context(const void *ucontext, ucsd_regs_t *regs);

/** From a ucontext_t that lies at @a address in @a space. */
bool ucsd_arch_regs_read_context(ucsd_space_t *space, uint64_t address, ucsd_regs_t *regs);

/** From the layout that ptrace and core files use. */
void ucsd_arch_regs_from_kernel(const struct user_regs_struct *kernel, ucsd_regs_t *regs);
bool ucsd_arch_fp_register(const struct user_fpregs_struct *kernel, unsigned reg,
                           uint8_t value[16]);

/** Whether the fault saved in the ucontext_t at @a address was a store. False if unknown. */
bool ucsd_arch_fault_was_write(ucsd_space_t *space, uint64_t address, bool *is_write_p);

/* ---- Calls and returns; these work without a disassembler ---- */

typedef enum {
    UCSD_CALL_NONE,
    UCSD_CALL_DIRECT,
    UCSD_CALL_INDIRECT
} ucsd_call_t;

/** What kind of call, if any, ends just before @a address. */
ucsd_call_t ucsd_arch_call_before(ucsd_space_t *space, uint64_t address, uint64_t *target_p);

/** Whether @a ip is in the code that returns from a signal; the context is then at the SP. */
bool ucsd_arch_is_signal_return(ucsd_space_t *space, uint64_t ip);

/** Whether the instruction at @a ip is the one that follows a call that must not return. */
bool ucsd_arch_is_halt(ucsd_space_t *space, uint64_t ip);

/** If @a address is a linker's stub, get where it leads now. */
bool ucsd_arch_follow_stub(ucsd_space_t *space, uint64_t address, uint64_t *target_p);

/* ---- Reading code; without a disassembler these find nothing ---- */

/** Load the disassembler. Not signal-safe. */
void ucsd_arch_load_decoder(void);
bool ucsd_arch_has_decoder(void);

/**
 * Split code that nothing describes into functions.
 *
 * @param [in]  gaps     The sorted ucsd_range_t to split.
 * @param [in]  entries  Sorted uint64_t addresses at which a function is known to start.
 * @param [out] found    A ucsd_range_t is appended for each function.
 */
void ucsd_arch_discover(ucsd_module_t *module, const ucsd_vector_t *gaps,
                        const ucsd_vector_t *entries, ucsd_vector_t *found);

typedef enum {
    UCSD_EXIT_CALL,
    UCSD_EXIT_JUMP,
    UCSD_EXIT_INDIRECT_JUMP /* has no target */
} ucsd_exit_t;

/** Visit each call and each jump that leaves @a code. False if it could not be read to its end. */
bool ucsd_arch_for_each_exit(ucsd_space_t *space, ucsd_range_t code,
                             void (*visit)(ucsd_exit_t kind, uint64_t target, void *arg),
                             void *arg);

/**
 * Work out the recipe at every address of a function.
 *
 * @param [in]  parts  The function, then the one that jumps into it, and so on up to a true entry.
 * @param [out] spans  Receives ucsd_span_t in order, for parts[0] only.
 */
bool ucsd_arch_analyze(ucsd_space_t *space, const ucsd_range_t *parts, size_t part_count,
                       ucsd_vector_t *spans, bool *has_tail_calls_p);

/** The same for a table of linker stubs, which is entered at many places. */
bool ucsd_arch_analyze_stubs(ucsd_space_t *space, ucsd_range_t stubs, ucsd_vector_t *spans);

#endif
