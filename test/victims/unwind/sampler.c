/*
 * A SIGPROF sampler that checks each of its walks. The handler also saves the registers and the
 * stack; between batches libdw unwinds those by the .debug_frame in the workload's debug file,
 * which our unwinder never reads. It prints "samples N main N exact N".
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif

#include "sampler.h"

#include "../check.h"

#include <elfutils/libdwfl.h>
#include <signal.h>
#include <time.h>
#include <ucontext.h>
#include <ucs-debug/unwind.h>
#include <unistd.h>

#define BATCH     1000
#define DEPTH_MAX 128
#define STACK_MAX (96 * 1024)
#define PERIOD_NS 23000
#define SHOWN_MAX 5

typedef struct {
    size_t depth;
    uint64_t ips[DEPTH_MAX];
} chain_t;

typedef struct {
    chain_t ours;
    Dwarf_Word regs[UCSD_X86_64_RIP + 1];
    size_t stack_size;
    char stack[STACK_MAX];
} sample_t;

static sample_t samples[BATCH];
static volatile sig_atomic_t taken = BATCH;
static const sample_t *checked;
static uint64_t stack_top;
static timer_t timer;

/* Armed anew after each sample, so that the workload always gets time however slow a walk is. */
static void arm(void)
{
    timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = PERIOD_NS + taken % 97 * 101},
                  NULL);
}

static void take_sample(int signo, siginfo_t *info, void *context)
{
    static const int order[] = {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
                                REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
    const size_t red_zone = 128;
    sample_t *sample = &samples[taken];
    ucsd_cursor_t cursor;

    (void)signo, (void)info;
    sample->ours.depth = 0;
    ucsd_cursor_init_context(&cursor, context);
    do {
        sample->ours.ips[sample->ours.depth++] = ucsd_cursor_ip(&cursor);
    } while (sample->ours.depth < DEPTH_MAX && ucsd_cursor_step(&cursor) > 0);

    for (size_t i = 0; i < sizeof(order) / sizeof(*order); i++) {
        sample->regs[i] = ((ucontext_t *)context)->uc_mcontext.gregs[order[i]];
    }
    sample->stack_size = stack_top - sample->regs[UCSD_X86_64_RSP] + red_zone;
    CHECK(sample->stack_size <= STACK_MAX);
    memcpy(sample->stack, (char *)stack_top - sample->stack_size, sample->stack_size);
    if (++taken < BATCH) {
        arm();
    }
}

static pid_t next_thread(Dwfl *dwfl, void *arg, void **thread_p)
{
    (void)dwfl;
    return *thread_p == NULL ? (*thread_p = arg, getpid()) : 0;
}

static bool read_saved_stack(Dwfl *dwfl, Dwarf_Addr address, Dwarf_Word *word_p, void *arg)
{
    uint64_t offset = address - (stack_top - checked->stack_size);

    (void)dwfl, (void)arg;
    return offset <= checked->stack_size - sizeof(*word_p) &&
           memcpy(word_p, checked->stack + offset, sizeof(*word_p)) != NULL;
}

static bool set_registers(Dwfl_Thread *thread, void *arg)
{
    (void)arg;
    return dwfl_thread_state_registers(thread, 0, UCSD_X86_64_RIP + 1, checked->regs);
}

static int add_frame(Dwfl_Frame *frame, void *arg)
{
    chain_t *chain = arg;

    dwfl_frame_pc(frame, &chain->ips[chain->depth++], NULL);
    return chain->depth < DEPTH_MAX ? DWARF_CB_OK : DWARF_CB_ABORT;
}

static Dwfl *open_oracle(void)
{
    static const Dwfl_Callbacks files = {.find_elf = dwfl_linux_proc_find_elf,
                                         .find_debuginfo = dwfl_standard_find_debuginfo};
    static const Dwfl_Thread_Callbacks threads = {.next_thread = next_thread,
                                                  .memory_read = read_saved_stack,
                                                  .set_initial_registers = set_registers};
    Dwfl *dwfl = dwfl_begin(&files);

    CHECK(dwfl_linux_proc_report(dwfl, getpid()) == 0 && dwfl_report_end(dwfl, NULL, NULL) == 0);
    CHECK(dwfl_attach_state(dwfl, NULL, getpid(), &threads, &checked));
    return dwfl;
}

static void show(Dwfl *dwfl, const char *title, const chain_t *chain)
{
    fprintf(stderr, "%s:", title);
    for (size_t i = 0; i < chain->depth; i++) {
        GElf_Off offset = 0;
        GElf_Sym symbol;
        const char *name = dwfl_module_addrinfo(dwfl_addrmodule(dwfl, chain->ips[i]), chain->ips[i],
                                                &offset, &symbol, NULL, NULL, NULL);
        fprintf(stderr, " %s+%#lx", name != NULL ? name : "?", offset);
    }
    fputs("\n", stderr);
}

static bool reaches(const chain_t *chain, uint64_t ip)
{
    for (size_t i = 0; i < chain->depth; i++) {
        if (chain->ips[i] == ip) {
            return true;
        }
    }
    return false;
}

void sample(void (*work)(void), long count)
{
    extern void *__libc_stack_end;
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGPROF};
    uint64_t in_main = (uint64_t)__builtin_return_address(0);
    Dwfl *dwfl = open_oracle();
    long total = 0;
    long reached = 0;
    long exact = 0;

    stack_top = (uint64_t)__libc_stack_end;
    sigaction(SIGPROF, &(struct sigaction){.sa_sigaction = take_sample, .sa_flags = SA_SIGINFO},
              NULL);
    CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
    while (total < count) {
        taken = 0;
        arm();
        while (taken < BATCH) {
            work();
        }
        for (checked = samples; checked < samples + BATCH; checked++, total++) {
            chain_t truth = {0};

            dwfl_getthread_frames(dwfl, getpid(), add_frame, &truth);
            reached += reaches(&checked->ours, in_main);
            if (truth.depth == checked->ours.depth &&
                memcmp(truth.ips, checked->ours.ips, truth.depth * sizeof(*truth.ips)) == 0) {
                exact++;
            } else if (total - exact < SHOWN_MAX) {
                show(dwfl, "ours ", &checked->ours);
                show(dwfl, "libdw", &truth);
            }
        }
    }
    printf("samples %ld main %ld exact %ld\n", total, reached, exact);
}
