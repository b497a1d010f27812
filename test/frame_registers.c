/* Captures a child, and prints what RBX holds in the frames that have put a known value there. */
#include "capture/capture.h"
#include "remote/remote.h"
#include "victims/check.h"

#include <sys/wait.h>

#ifdef __aarch64__
#define SAVED_REGISTER "x19"
#else
#define SAVED_REGISTER "rbx"
#endif

#define HOLD(value, call)                                                                          \
    do {                                                                                           \
        register long held __asm__(SAVED_REGISTER) = (value);                                      \
        __asm__ volatile("" : "+r"(held));                                                         \
        call;                                                                                      \
        __asm__ volatile("" : "+r"(held));                                                         \
    } while (0)

static int ready[2];

static UCSD_NOINLINE void hold_inner(void)
{
    HOLD(111, CHECK(write(ready[1], "", 1) == 1); pause());
}

/* Without a pattern and too deep to keep, so that the middle of the stack is left out. */
static UCSD_NOINLINE void descend(unsigned depth) /* NOLINT(misc-no-recursion) */
{
    if (depth == 0) {
        hold_inner();
    } else if (__builtin_parity(depth)) {
        HOLD(1, descend(depth - 1));
        __asm__ volatile("nop");
    } else {
        HOLD(2, descend(depth - 1));
    }
}

static UCSD_NOINLINE void hold_outer(void)
{
    HOLD(222, descend(3 * UCSD_STACK_FRAMES_MAX));
}

int main(void)
{
    ucsd_config_t config = {.cache_dir = "off"};
    ucsd_resolver_t resolver = {.config = &config, .executable = -1};
    ucsd_remote_t *remote = NULL;
    ucsd_record_t record;
    char byte;

    CHECK(pipe(ready) == 0);
    pid_t child = fork();
    if (child == 0) {
        hold_outer();
        _exit(0);
    }
    CHECK(read(ready[0], &byte, 1) == 1);
    ucsd_record_init(&record);
    CHECK(ucsd_capture_process(&record, child, &resolver, &remote) == UCS_OK);
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);

    const ucsd_trace_t *trace = ucsd_record_trace(&record);
    for (const ucsd_frame_t *frame = trace->frames; frame < trace->frames + trace->count; frame++) {
        CHECK(frame->kind == UCSD_FRAME_NATIVE && frame->regs->value[UCSD_REG_SP] == frame->sp);
        if (frame->omitted != 0) {
            printf("omitted\n");
        }
        if (ucsd_starts_with(frame->function ?: "", "hold_")) {
            CHECK(ucsd_regs_knows(frame->regs, ucsd_saved_regs[1]));
            printf("%lu\n", frame->regs->value[ucsd_saved_regs[1]]);
        }
    }
    ucsd_remote_destroy(remote);
    ucsd_record_release(&record);
    ucsd_resolver_release(&resolver);
    return 0;
}
