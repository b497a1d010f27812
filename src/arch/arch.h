/*
 * All that reading a process needs from a processor. A port implements it under arch/NAME;
 * docs/porting.md has the steps.
 *
 * The port's registers.h defines:
 *   UCSD_REG_COUNT, UCSD_REG_IP, UCSD_REG_SP, UCSD_REG_FP   registers, by their DWARF numbers
 *   UCSD_REG_RETURN            the one that DWARF's rule for the return address is about: the link
 *                              register, or UCSD_REG_IP where there is none
 *   ucsd_saved_regs, UCSD_SAVED_COUNT    those that a function keeps for its caller, the
 *                              frame pointer first
 *   UCSD_FRAME_RETURN_OFFSET   from the frame pointer, which points at the caller's, to the
 *                              return address
 *   ucsd_kernel_regs_t, ucsd_kernel_fp_regs_t    NT_PRSTATUS and NT_PRFPREG, of ptrace and cores
 *   UCSD_STACK_ALIGNMENT       of the stack pointer at a call
 *   UCSD_ELF_MACHINE, UCSD_LIBUNWIND_PREFIX
 *   UCSD_MORE_ERROR_SIGNALS    ",TRAP" if that is what __builtin_trap() raises, else ""
 *   UCSD_CFI_USES_LIBUNWIND    whether ucsd_arch_cfi_recipe() gives UCSD_RECIPE_EXPRESSION
 *   UCSD_ARCH_ANALYZES_CODE    whether the port can have a disassembler
 *   UCSD_HWLOC_CPU_BACKEND     optional: hwloc's component that runs on each CPU in turn
 * and the three functions that are declared static inline below, since every step calls them.
 */
#ifndef UCSD_ARCH_ARCH_H
#define UCSD_ARCH_ARCH_H

#include "base/sys.h"
#include "base/vector.h"

/** A code address without what the processor keeps in its spare bits, such as a signature. */
static inline uint64_t ucsd_arch_strip_pointer(uint64_t address);

/**
 * Whether a step from @a sp to @a caller_sp is like the return from a call, so that it cannot be
 * part of an endless walk. The return address was read at @a location, or is from a register if 0.
 */
static inline bool ucsd_arch_is_plain_return(uint64_t sp, uint64_t caller_sp, uint64_t location);

/** The lowest that the caller's stack pointer can be, if its return address is at @a slot. */
static inline uint64_t ucsd_arch_sp_above(uint64_t slot);

#if defined(__x86_64__)
#include "arch/x86_64/unwind/registers.h"
#elif defined(__aarch64__)
#include "arch/aarch64/unwind/registers.h"
#else
#error "ucs-debug has not been ported to this architecture"
#endif

#define UCSD_WORD ((int)sizeof(uint64_t))

/** Whether a call leaves its return address in a register, and not on the stack. */
#define UCSD_HAS_LINK_REGISTER (UCSD_REG_RETURN != UCSD_REG_IP)

typedef struct {
    uint64_t value[UCSD_REG_COUNT];
    uint64_t known; /* a bit for each register */
} ucsd_regs_t;

static inline bool ucsd_regs_knows(const ucsd_regs_t *regs, unsigned reg)
{
    return (regs->known & UCSD_BIT(reg)) != 0;
}

static inline void ucsd_regs_set(ucsd_regs_t *regs, unsigned reg, uint64_t value)
{
    regs->value[reg] = value;
    regs->known |= UCSD_BIT(reg);
}

typedef struct ucsd_module ucsd_module_t;
typedef struct ucsd_recipe ucsd_recipe_t;
typedef struct ucsd_function ucsd_function_t;
typedef struct ucsd_function_table ucsd_function_table_t;

typedef struct {
    uint64_t start, end;
} ucsd_range_t;

static inline bool ucsd_range_holds(ucsd_range_t range, uint64_t address)
{
    return address >= range.start && address < range.end;
}

/* ---- Registers ---- */

const char *ucsd_arch_register_name(unsigned reg);

/** The caller's registers, as they will be when this returns. */
void ucsd_arch_capture_regs(ucsd_regs_t *regs);
void ucsd_arch_regs_from_context(const void *ucontext, ucsd_regs_t *regs);

/** From a ucontext_t that lies at @a address in @a space. */
bool ucsd_arch_regs_read_context(ucsd_space_t *space, uint64_t address, ucsd_regs_t *regs);

/** The floating-point and vector registers of that context. */
bool ucsd_arch_fp_regs_read_context(ucsd_space_t *space, uint64_t address,
                                    ucsd_kernel_fp_regs_t *fp_regs);

/** Whether the processor could map @a address. A fault on any other does not tell its address. */
bool ucsd_arch_is_possible_address(uint64_t address);

/** The address that the kernel reports for a fault at @a address. */
uint64_t ucsd_arch_reported_address(uint64_t address);

/** From the layout that ptrace and core files use. */
void ucsd_arch_regs_from_kernel(const ucsd_kernel_regs_t *kernel, ucsd_regs_t *regs);
bool ucsd_arch_fp_register(const ucsd_kernel_fp_regs_t *kernel, unsigned reg, uint8_t value[16]);

/** Whether the fault saved in the ucontext_t at @a address was a store. False if unknown. */
bool ucsd_arch_fault_was_write(ucsd_space_t *space, uint64_t address, bool *is_write_p);

/* ---- System calls of a thread that ptrace holds ---- */

typedef struct {
    long number;
    uint64_t args[6];
} ucsd_syscall_t;

/** The call that the thread @a tid is about to return from. False if there is none. */
bool ucsd_arch_syscall_ended(pid_t tid, const ucsd_kernel_regs_t *kernel, ucsd_syscall_t *call);

/** What such a call returns. */
long ucsd_arch_syscall_result(const ucsd_kernel_regs_t *kernel);
void ucsd_arch_syscall_set_result(ucsd_kernel_regs_t *kernel, long result);

/** Have that @a call made again. If a signal handler runs first, it may get EINTR instead. */
void ucsd_arch_syscall_restart(ucsd_kernel_regs_t *kernel, const ucsd_syscall_t *call);

/** Go back to that call's instruction, to make @a call with it. */
void ucsd_arch_syscall_replace(ucsd_kernel_regs_t *kernel, const ucsd_syscall_t *call);

/** Add the registers that hold the arguments of @a call while a thread is in it. */
void ucsd_arch_regs_add_arguments(const ucsd_syscall_t *call, ucsd_regs_t *regs);

/* ---- Calls and returns; these work without a disassembler ---- */

/** Turn the call frame information at @a ip into a recipe. False if there is none. */
bool ucsd_arch_cfi_recipe(ucsd_module_t *module, uint64_t ip, ucsd_recipe_t *recipe);

/** The value of a DWARF register that is the same in every frame, or 0 if @a reg is none such. */
uint64_t ucsd_arch_constant_register(uint64_t reg);

/** Where the return address is at a function's first instruction. */
void ucsd_arch_entry_recipe(ucsd_recipe_t *recipe);

typedef enum {
    UCSD_CALL_NONE,
    UCSD_CALL_DIRECT,
    UCSD_CALL_INDIRECT
} ucsd_call_t;

/** What kind of call, if any, ends just before @a address. */
ucsd_call_t ucsd_arch_call_before(ucsd_space_t *space, uint64_t address, uint64_t *target_p);

/** Whether @a ip is in the code that returns from a signal handler. */
bool ucsd_arch_is_signal_return(ucsd_space_t *space, uint64_t ip);

/** Where the kernel has put the ucontext_t, given the stack pointer in that code. */
uint64_t ucsd_arch_signal_context(uint64_t sp);

/** Whether the instruction at @a ip is the one that follows a call that must not return. */
bool ucsd_arch_is_halt(ucsd_space_t *space, uint64_t ip);

/** If @a address is a linker's stub, get where it leads now. */
bool ucsd_arch_follow_stub(ucsd_space_t *space, uint64_t address, uint64_t *target_p);

/* ---- Reading code; without a disassembler these find nothing ---- */

/** Load the disassembler, once. Not signal-safe. */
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
