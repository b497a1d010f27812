#include "signal/caught.h"

#include "arch/signal.h"
#include "base/sys.h"
#include "unwind/walk.h"

/* No handler is this deep, and the stack beyond it may be a recursion of a million frames. */
#define FRAMES_MAX 1024

static UCSD_THREAD_LOCAL struct {
    pid_t tid; /* a child of fork() or vfork() has its parent's here */
    siginfo_t info;
    uint64_t ip, sp;
} latest;

void ucsd_caught_note(const siginfo_t *info, ucontext_t *context)
{
    ucsd_regs_t regs;

    if ((UCSD_SIGNAL_BIT(info->si_signo) & (UCSD_FAULT_SIGNALS | UCSD_SIGNAL_BIT(SIGABRT))) == 0) {
        return;
    }

    /* Without a mark, the frame of any later signal could pass for this one, by its old siginfo. */
    context->uc_flags |= ucsd_arch_spare_context_flag;
    ucsd_arch_regs_from_context(context, &regs);
    latest.tid = ucsd_gettid();
    latest.info = *info;
    latest.ip = regs.value[UCSD_REG_IP];
    latest.sp = regs.value[UCSD_REG_SP];
}

bool ucsd_caught_any(void)
{
    return latest.tid != 0 && latest.tid == ucsd_gettid();
}

static bool is_marked(const ucontext_t *context)
{
    unsigned long flags;

    return ucsd_read_own_memory((uint64_t)&context->uc_flags, &flags, sizeof(flags)) &&
           (flags & ucsd_arch_spare_context_flag) != 0;
}

bool ucsd_caught_find(const ucsd_regs_t *regs, ucsd_fault_t *fault_p)
{
    ucsd_walk_t walk;
    bool is_found = false;

    ucsd_walk_init(&walk, ucsd_space_self(), regs);

    /* It ends where it would have to scan, which also finds the frames of handlers long gone. */
    for (int depth = 0; depth < FRAMES_MAX && ucsd_walk_step(&walk) == UCSD_STEP_OK; depth++) {
        const ucontext_t *context = ucsd_arch_frame_context(ucsd_walk_sp(&walk));

        if (walk.site.recipe.kind == UCSD_RECIPE_SIGNAL && is_marked(context)) {
            *fault_p = (ucsd_fault_t){ucsd_arch_frame_info(context), context};
            is_found = true;
        }
    }
    return is_found;
}

bool ucsd_caught_find_behind(const ucontext_t *context, ucsd_fault_t *fault_p)
{
    ucsd_regs_t regs;

    ucsd_arch_regs_from_context(context, &regs);

    /* A signal that the handler raised while it was blocked arrives where the fault happened. */
    if (regs.value[UCSD_REG_IP] == latest.ip && regs.value[UCSD_REG_SP] == latest.sp) {
        *fault_p = (ucsd_fault_t){&latest.info, context};
        return true;
    }
    return ucsd_caught_find(&regs, fault_p);
}
