#include "unwind/stack.h"

#include "unwind/walk.h"

#include <string.h>

#define CYCLE_MAX        32
#define FOLD_MIN_FRAMES  8 /* shallower recursion is easier to read in full */
#define FOLD_MIN_REPEATS 2
#define KEPT_INNER       (UCSD_STACK_FRAMES_MAX / 2)
#define KEPT_OUTER       (UCSD_STACK_FRAMES_MAX / 4)

typedef struct {
    ucsd_stack_t *stack;
    ucsd_regs_t *frame_regs;     /* or NULL */
    uint32_t folded_end;         /* frames before this index are not part of any new cycle */
    uint32_t run[CYCLE_MAX + 1]; /* how many frames in a row equal the one that far back */
} folder_t;

static void clear(ucsd_stack_t *stack)
{
    stack->end = UCSD_STEP_END;
    stack->frame_count = stack->module_count = stack->paths_length = 0;
}

static int16_t index_module(ucsd_stack_t *stack, const ucsd_module_t *module)
{
    if (module == NULL) {
        return UCSD_NO_MODULE;
    }
    for (uint32_t i = 0; i < stack->module_count; i++) {
        if (stack->modules[i].id == module->id) {
            return (int16_t)i;
        }
    }

    size_t size = strlen(module->path) + 1;
    if (stack->module_count == UCSD_STACK_MODULES_MAX ||
        size > sizeof(stack->paths) - stack->paths_length) {
        return UCSD_NO_MODULE;
    }

    ucsd_raw_module_t *raw = &stack->modules[stack->module_count];
    *raw =
        (ucsd_raw_module_t){module->id, stack->paths_length, module->bias, module->is_deleted, ""};
    memcpy(raw->build_id, module->build_id, sizeof(raw->build_id));
    memcpy(stack->paths + stack->paths_length, module->path, size);
    stack->paths_length += size;
    return (int16_t)stack->module_count++;
}

static ucsd_raw_frame_t *add_frame(ucsd_stack_t *stack, const ucsd_module_t *module, uint64_t ip,
                                   uint64_t position)
{
    ucsd_raw_frame_t *frame = &stack->frames[stack->frame_count++];

    *frame = (ucsd_raw_frame_t){.ip = ip, .module = index_module(stack, module)};
    frame->offset = position - (frame->module != UCSD_NO_MODULE ? module->bias : 0);
    return frame;
}

static void drop_the_middle(folder_t *folder)
{
    ucsd_stack_t *stack = folder->stack;
    uint32_t resume = stack->frame_count - KEPT_OUTER;

    for (uint32_t i = KEPT_INNER; i < resume; i++) {
        const ucsd_raw_frame_t *frame = &stack->frames[i];
        stack->frames[KEPT_INNER - 1].omitted += 1 + frame->repeats * frame->cycle;
    }
    memmove(&stack->frames[KEPT_INNER], &stack->frames[resume],
            KEPT_OUTER * sizeof(*stack->frames));
    if (folder->frame_regs != NULL) {
        memmove(&folder->frame_regs[KEPT_INNER], &folder->frame_regs[resume],
                KEPT_OUTER * sizeof(*folder->frame_regs));
    }
    stack->frame_count = KEPT_INNER + KEPT_OUTER;

    /* A cycle whose start was dropped can no longer be told by its frames. */
    for (uint32_t i = 0; i < CYCLE_MAX; i++) {
        ucsd_raw_frame_t *frame = &stack->frames[KEPT_INNER + i];
        if (frame->cycle > i + 1) {
            stack->frames[KEPT_INNER - 1].omitted += frame->repeats * frame->cycle;
            frame->repeats = frame->cycle = 0;
        }
    }
    folder->folded_end = stack->frame_count;
    memset(folder->run, 0, sizeof(folder->run));
}

/* Called after each new frame; it may take the latest frames off again. */
static void fold(folder_t *folder)
{
    ucsd_stack_t *stack = folder->stack;
    ucsd_raw_frame_t *frames = stack->frames;
    uint32_t last = stack->frame_count - 1;
    uint32_t fresh = stack->frame_count - folder->folded_end;

    for (uint32_t length = 1; length <= CYCLE_MAX; length++) {
        bool repeats = length <= last && frames[last].ip == frames[last - length].ip;
        uint32_t run = folder->run[length] = repeats ? folder->run[length] + 1 : 0;
        bool continues = fresh == length && run == length && frames[last - length].cycle == length;
        bool begins = run >= FOLD_MIN_FRAMES && run >= FOLD_MIN_REPEATS * length &&
                      run % length == 0 && run + length <= fresh;

        if (continues || begins) {
            frames[last - run].cycle = (uint16_t)length;
            frames[last - run].repeats += run / length;
            folder->folded_end = stack->frame_count -= run;
            memset(folder->run, 0, sizeof(folder->run));
            return;
        }
        if (run + length > fresh && run > 0 && run != fresh) {
            folder->run[length] = 0; /* it reaches back into an earlier cycle */
        }
    }
}

void ucsd_stack_capture_with_regs(ucsd_stack_t *stack, ucsd_space_t *space, const ucsd_regs_t *regs,
                                  ucsd_regs_t frame_regs[UCSD_STACK_FRAMES_MAX])
{
    folder_t folder = {.stack = stack, .frame_regs = frame_regs};
    ucsd_walk_t walk;

    clear(stack);
    ucsd_walk_init(&walk, space, regs);
    do {
        if (stack->frame_count == UCSD_STACK_FRAMES_MAX) {
            drop_the_middle(&folder);
        }

        ucsd_raw_frame_t *frame =
            add_frame(stack, walk.site.module, ucsd_walk_ip(&walk), ucsd_walk_position(&walk));
        frame->sp = ucsd_walk_sp(&walk);
        frame->method = walk.method;
        frame->is_signal_return = walk.site.recipe.kind == UCSD_RECIPE_SIGNAL;
        if (frame_regs != NULL) {
            frame_regs[stack->frame_count - 1] = walk.regs;
        }
        fold(&folder);
    } while ((stack->end = ucsd_walk_step(&walk)) > 0);
}

void ucsd_stack_capture(ucsd_stack_t *stack, ucsd_space_t *space, const ucsd_regs_t *regs)
{
    ucsd_stack_capture_with_regs(stack, space, regs, NULL);
}

void ucsd_stack_capture_own(ucsd_stack_t *stack, const void *ucontext)
{
    ucsd_regs_t regs;

    ucsd_arch_regs_from_context(ucontext, &regs);
    ucsd_stack_capture(stack, ucsd_space_self(), &regs);
}

void ucsd_stack_of_own_address(ucsd_stack_t *stack, uint64_t address)
{
    clear(stack);
    add_frame(stack, ucsd_module_at(ucsd_space_self(), address), address, address);
}
