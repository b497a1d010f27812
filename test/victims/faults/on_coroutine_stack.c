/* A fault on a makecontext stack, which ends there and does not lead on to main.
 *
 * @build gcc -O0 -g -pthread $SRC -o case
 * @end SIGSEGV
 * @frames resume_task task
 * @absent #[0-9]+ main|unknown|guessed
 */
#include "fault.h"

#include <ucontext.h>

static void resume_task(void)
{
    *nowhere = 1; /* @frame resume_task */
}

static void task(void)
{
    resume_task(); /* @frame task */
}

int main(void)
{
    char stack[16384];
    ucontext_t context;

    getcontext(&context);
    context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof(stack)};
    makecontext(&context, task, 0);
    return setcontext(&context);
}
