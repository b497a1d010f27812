/* A whole stack before it has names: of a fixed size and without pointers, so it can be sent. */
#ifndef UCSD_UNWIND_STACK_H
#define UCSD_UNWIND_STACK_H

#include "unwind/image.h"

#define UCSD_STACK_FRAMES_MAX  1024
#define UCSD_STACK_MODULES_MAX 128
#define UCSD_NO_MODULE         (-1)

typedef struct {
    uint64_t ip;
    uint64_t offset; /* in the module, of the instruction whose line is wanted */
    uint64_t sp;
    uint64_t repeats; /* how many more times the cycle that ends here occurs */
    uint64_t omitted; /* frames left out after this one, for lack of room */
    uint16_t cycle;   /* the length of that cycle, or 0 */
    int16_t module;
    uint8_t method;
    bool is_signal_return;
} ucsd_raw_frame_t;

typedef struct {
    uint32_t id;   /* in the space that it came from */
    uint32_t path; /* an offset in `paths` */
    uint64_t bias;
    bool is_deleted;
    char build_id[UCSD_BUILD_ID_SIZE];
} ucsd_raw_module_t;

typedef struct {
    ucsd_step_t end; /* how the walk ended */
    uint32_t frame_count;
    uint32_t module_count;
    uint32_t paths_length;
    ucsd_raw_frame_t frames[UCSD_STACK_FRAMES_MAX];
    ucsd_raw_module_t modules[UCSD_STACK_MODULES_MAX];
    char paths[32768];
} ucsd_stack_t;

/** Walk to the end. Recursion is folded and the middle of an irregular deep stack is left out. */
void ucsd_stack_capture(ucsd_stack_t *stack, ucsd_space_t *space, const ucsd_regs_t *regs);

/** The same, keeping the registers of each frame at its index in @a frame_regs. */
void ucsd_stack_capture_with_regs(ucsd_stack_t *stack, ucsd_space_t *space, const ucsd_regs_t *regs,
                                  ucsd_regs_t frame_regs[UCSD_STACK_FRAMES_MAX]);

/** A walk in this process, from a ucontext_t; and a stack of nothing but one address. */
void ucsd_stack_capture_own(ucsd_stack_t *stack, const void *ucontext);
void ucsd_stack_of_own_address(ucsd_stack_t *stack, uint64_t address);

static inline const char *ucsd_stack_module_path(const ucsd_stack_t *stack, int module)
{
    return stack->paths + stack->modules[module].path;
}

#endif
