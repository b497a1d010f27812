/*
 * Stack unwinding, with or without unwind tables, in this process or another.
 * Link with `pkg-config --libs ucs-debug-unwind`. See ucsd_unwind(3).
 *
 * On ucsd_space_self(), every call that takes a space or a cursor is thread-safe, may be used in
 * a signal handler that has 32 KiB of stack, preserves errno and never faults. Memory comes from
 * mmap, never from the heap. The ucsd_remote_* calls are not signal-safe, and a remote process
 * and its space belong to the thread that attached.
 */
#ifndef UCSD_API_UNWIND_H
#define UCSD_API_UNWIND_H

#include "status.h"

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Address spaces ---- */

typedef struct ucsd_space ucsd_space_t;

/** The calling process. Never NULL and never freed. */
ucsd_space_t *ucsd_space_self(void);

/** Copy all @a size bytes, or return UCS_ERR_INVALID_ADDR. */
ucs_status_t ucsd_space_read(ucsd_space_t *space, uint64_t address, void *buffer, size_t size);

/** Registers, by their DWARF numbers. */
typedef enum {
    UCSD_X86_64_RAX,
    UCSD_X86_64_RDX,
    UCSD_X86_64_RCX,
    UCSD_X86_64_RBX,
    UCSD_X86_64_RSI,
    UCSD_X86_64_RDI,
    UCSD_X86_64_RBP,
    UCSD_X86_64_RSP,
    UCSD_X86_64_R8,
    UCSD_X86_64_R9,
    UCSD_X86_64_R10,
    UCSD_X86_64_R11,
    UCSD_X86_64_R12,
    UCSD_X86_64_R13,
    UCSD_X86_64_R14,
    UCSD_X86_64_R15,
    UCSD_X86_64_RIP,
    UCSD_X86_64_XMM0,    /**< XMM1 to XMM15 follow */
    UCSD_X86_64_ST0 = 33 /**< ST1 to ST7 follow */
} ucsd_x86_64_register_t;

typedef enum {
    UCSD_AARCH64_X0, /**< X1 to X30 follow */
    UCSD_AARCH64_X8 = 8,
    UCSD_AARCH64_X29 = 29, /**< The frame pointer */
    UCSD_AARCH64_X30,      /**< The link register */
    UCSD_AARCH64_SP,
    UCSD_AARCH64_PC,
    UCSD_AARCH64_V0 = 64 /**< V1 to V31 follow */
} ucsd_aarch64_register_t;

/* ---- Modules and functions ---- */

/** An executable, a library, the vDSO or a range registered by hand. */
typedef struct {
    uint32_t id;          /**< Not 0, and never given to another module of the same space */
    uint64_t start, end;  /**< The addresses that it occupies */
    uint64_t bias;        /**< An address minus this is the address in the ELF file */
    const char *path;     /**< Lives as long as the space */
    const char *build_id; /**< In hex, or ""; lives as long as the space */
} ucsd_module_info_t;

/** An address that does not depend on where its module was loaded. */
typedef struct {
    uint32_t module_id; /**< 0 outside every module */
    uint64_t offset;    /**< As addr2line takes it; the raw address if module_id is 0 */
} ucsd_normalized_ip_t;

/** Find the module that is at @a address now, or return UCS_ERR_NO_ELEM. */
ucs_status_t ucsd_module_find(ucsd_space_t *space, uint64_t address, ucsd_module_info_t *info);

/** Describe a module by its id, even one that has since been unloaded. */
ucs_status_t ucsd_module_get(ucsd_space_t *space, uint32_t id, ucsd_module_info_t *info);

/** Open a module's ELF file, checked to be the one that is loaded. The caller closes it. */
ucs_status_t ucsd_module_open(ucsd_space_t *space, uint32_t id, int *fd_p);

/**
 * Make [start, end) a module: generated code, or an ELF image that the loader did not map.
 * Its code must not change until ucsd_module_unregister(). @a name is copied.
 *
 * @return UCS_ERR_ALREADY_EXISTS if a module overlaps the range.
 */
ucs_status_t ucsd_module_register(ucsd_space_t *space, const char *name, uint64_t start,
                                  uint64_t end, uint32_t *id_p);
ucs_status_t ucsd_module_unregister(ucsd_space_t *space, uint32_t id);

enum {
    UCSD_FUNCTION_SYMBOL = 1 << 0,    /**< A symbol names it */
    UCSD_FUNCTION_CFI = 1 << 1,       /**< .eh_frame describes it */
    UCSD_FUNCTION_PLT = 1 << 2,       /**< It is a table of linker stubs */
    UCSD_FUNCTION_DISCOVERED = 1 << 3 /**< Its bounds were read from the code alone */
};

typedef struct {
    uint64_t start, end;
    uint32_t module_id;
    uint32_t flags;
} ucsd_function_info_t;

/** Find the function that encloses @a address, or return UCS_ERR_NO_ELEM. */
ucs_status_t ucsd_function_find(ucsd_space_t *space, uint64_t address, ucsd_function_info_t *info);

/**
 * Search one module's sorted table. The range that comes back is normalized too.
 * A module that was unloaded answers only if its table was used while it was loaded.
 */
ucs_status_t ucsd_function_find_normalized(ucsd_space_t *space, ucsd_normalized_ip_t ip,
                                           ucsd_function_info_t *info);

/**
 * Get the symbol, not demangled, of the function that encloses @a address.
 *
 * @param [out] offset_p  The distance from the function's start. May be NULL.
 * @return UCS_ERR_NO_ELEM if it has no name, UCS_ERR_BUFFER_TOO_SMALL if the name was cut.
 */
ucs_status_t ucsd_function_name(ucsd_space_t *space, uint64_t address, char *name, size_t size,
                                uint64_t *offset_p);

/* ---- Cursors ---- */

/** A position in a stack. It owns nothing: copy it or drop it at will. */
typedef struct {
    uint64_t opaque[64];
} ucsd_cursor_t;

/** The cursor moved if this is above 0, and is unchanged otherwise. */
typedef enum {
    UCSD_STEP_ERROR = -2,        /**< The stack is unreadable */
    UCSD_STEP_DOUBTFUL_END = -1, /**< No caller was found, though there should be one */
    UCSD_STEP_END = 0,           /**< This is the outermost frame */
    UCSD_STEP_OK = 1,
    UCSD_STEP_SCANNED = 2 /**< The caller is a guess, found by scanning the stack */
} ucsd_step_t;

/** How a frame was found. */
typedef enum {
    UCSD_METHOD_CONTEXT,
    UCSD_METHOD_CFI,
    UCSD_METHOD_ANALYSIS,
    UCSD_METHOD_FRAME_POINTER, /**< Or the link register, on aarch64 */
    UCSD_METHOD_SCAN
} ucsd_method_t;

/** "context", "cfi", "analysis", "frame-pointer" or "scan". */
const char *ucsd_method_name(ucsd_method_t method);

/** Start at a ucontext_t of this process: a signal handler's third argument, or getcontext's. */
void ucsd_cursor_init_context(ucsd_cursor_t *cursor, const void *ucontext);

/** Start in the caller, which must not return while the cursor is in use. No system call. */
void ucsd_cursor_init_here(ucsd_cursor_t *cursor);

/** Move to the caller. Every walk ends, whatever the stack holds. */
ucsd_step_t ucsd_cursor_step(ucsd_cursor_t *cursor);

/** The interrupted instruction, or in a calling frame the return address. */
uint64_t ucsd_cursor_ip(const ucsd_cursor_t *cursor);
ucsd_normalized_ip_t ucsd_cursor_normalized_ip(const ucsd_cursor_t *cursor);

/** Whether the ip is a return address, so that the line to show is that of ip - 1. */
int ucsd_cursor_is_return_address(const ucsd_cursor_t *cursor);
ucsd_method_t ucsd_cursor_method(const ucsd_cursor_t *cursor);

/** Where the last step read this frame's ip from. 0 before any step, or if from a register. */
uint64_t ucsd_cursor_return_address_location(const ucsd_cursor_t *cursor);

/** An integer register in this frame, or UCS_ERR_NO_ELEM if its value is lost. */
ucs_status_t ucsd_cursor_register(const ucsd_cursor_t *cursor, unsigned reg, uint64_t *value_p);

/* ---- x86-64 intervals: what instruction analysis finds, whether or not tables exist ---- */

typedef enum {
    UCSD_RA_UNKNOWN,
    UCSD_RA_SP_RELATIVE,    /**< At RSP + ra_offset */
    UCSD_RA_STANDARD_FRAME, /**< At RBP + 8, with the caller's RBP at RBP */
    UCSD_RA_BP_RELATIVE,    /**< At RBP + ra_offset */
    UCSD_RA_IN_REGISTER,    /**< In ra_register */
    UCSD_RA_REG_RELATIVE,   /**< At ra_register + ra_offset */
    UCSD_RA_INDIRECT        /**< At ra_offset from the word at ra_register + pointer_offset */
} ucsd_ra_place_t;

typedef enum {
    UCSD_BP_UNCHANGED,
    UCSD_BP_SAVED, /**< At bp_register + bp_offset */
    UCSD_BP_LOST,
    UCSD_BP_IN_REGISTER /**< In bp_register */
} ucsd_bp_place_t;

typedef struct {
    uint64_t start, end;
    ucsd_ra_place_t ra_place;
    unsigned ra_register;
    int32_t ra_offset;
    int32_t pointer_offset;
    ucsd_bp_place_t bp_place; /**< Where the caller's frame pointer is */
    unsigned bp_register;
    int32_t bp_offset;
    int has_tail_calls; /**< Of the whole function */
} ucsd_interval_t;

/**
 * Get the intervals, in order, of the function that encloses @a address.
 *
 * @param [out] count_p  How many there are, even if that is more than @a capacity.
 * @return UCS_ERR_BUFFER_TOO_SMALL if only the first @a capacity were stored, UCS_ERR_NO_ELEM
 *         outside every function, UCS_ERR_UNSUPPORTED without Zydis or on another processor.
 */
ucs_status_t ucsd_intervals_get(ucsd_space_t *space, uint64_t address, ucsd_interval_t *intervals,
                                size_t capacity, size_t *count_p);

/** Describe an interval in one line, cut to fit and terminated. */
void ucsd_interval_format(const ucsd_interval_t *interval, char *buffer, size_t size);

/* ---- Other processes ---- */

typedef struct ucsd_remote ucsd_remote_t;
typedef struct ucsd_thread ucsd_thread_t;

#define UCSD_ALL_THREADS 0

/**
 * Stop the thread @a tid of process @a pid, or UCSD_ALL_THREADS. They go on at
 * ucsd_remote_resume(), or when the caller ends in any way, SIGKILL included.
 *
 * A thread that is blocked in a system call which a stop could disturb, such as epoll_wait, is not
 * stopped. Until ucsd_remote_resume(), its stack reads as it was at that moment.
 *
 * @return UCS_ERR_NO_ELEM if there is no such process, UCS_ERR_BUSY if it has another tracer,
 *         UCS_ERR_REJECTED if tracing it is not allowed. Nothing stays stopped after a failure.
 */
ucs_status_t ucsd_remote_attach(pid_t pid, pid_t tid, ucsd_remote_t **remote_p);

/**
 * Let the threads go on. Modules, names and the saved registers can still be read.
 * If the stop cut a blocking transfer short, this waits up to two seconds for the rest of it.
 */
void ucsd_remote_resume(ucsd_remote_t *remote);

/** Resume, and free the process with its space and its threads. NULL is allowed. */
void ucsd_remote_destroy(ucsd_remote_t *remote);

ucsd_space_t *ucsd_remote_space(ucsd_remote_t *remote);
size_t ucsd_remote_thread_count(const ucsd_remote_t *remote);

/** The thread at @a index, the main thread first, or NULL past the last. */
ucsd_thread_t *ucsd_remote_thread(ucsd_remote_t *remote, size_t index);

pid_t ucsd_thread_id(const ucsd_thread_t *thread);

/**
 * Of a blocked thread that was not stopped, only the stack pointer, the ip, the call's arguments
 * and perhaps the frame pointer are known; the others give UCS_ERR_NO_ELEM. A thread that was asked
 * to stop and never did gives UCS_ERR_TIMED_OUT.
 */
ucs_status_t ucsd_thread_register(const ucsd_thread_t *thread, unsigned reg, uint64_t *value_p);
ucs_status_t ucsd_thread_fp_register(const ucsd_thread_t *thread, unsigned reg, uint8_t value[16]);

ucs_status_t ucsd_cursor_init_thread(ucsd_cursor_t *cursor, const ucsd_thread_t *thread);

/**
 * Accessors for libunwind's unw_create_addr_space(). Give unw_init_remote() a ucsd_thread_t as
 * its last argument. They only read: writes fail with UNW_EREADONLYREG or UNW_EINVAL.
 */
struct unw_accessors *ucsd_unw_accessors(void);

#ifdef __cplusplus
}
#endif

#endif
