#include "base/signames.h"

#define SIGNAL_ROW(name, description) {name, description},

static const struct {
    const char *name;
    const char *description;
} signals[] = {{NULL, "Real-time signal"}, UCSD_FOR_EACH_SIGNAL(SIGNAL_ROW)};

static const struct {
    int signo; /* 0 for any */
    int code;
    const char *text;
} reasons[] = {
    {SIGSEGV, SEGV_MAPERR, "address not mapped to object"},
    {SIGSEGV, SEGV_ACCERR, "invalid permissions for mapped object"},
    {SIGSEGV, SI_KERNEL, "general protection fault, such as an invalid or misaligned address"},
    {SIGBUS, BUS_ADRALN, "invalid address alignment"},
    {SIGBUS, BUS_ADRERR, "nonexistent physical address"},
    {SIGBUS, BUS_OBJERR, "object-specific hardware error"},
    {SIGBUS, BUS_MCEERR_AR, "hardware memory error"},
    {SIGILL, ILL_ILLOPC, "illegal opcode"},
    {SIGILL, ILL_ILLOPN, "illegal operand"},
    {SIGILL, ILL_PRVOPC, "privileged opcode"},
    {SIGFPE, FPE_INTDIV, "integer divide by zero"},
    {SIGFPE, FPE_INTOVF, "integer overflow"},
    {SIGFPE, FPE_FLTDIV, "floating-point divide by zero"},
    {SIGFPE, FPE_FLTOVF, "floating-point overflow"},
    {SIGFPE, FPE_FLTUND, "floating-point underflow"},
    {SIGFPE, FPE_FLTRES, "floating-point inexact result"},
    {SIGFPE, FPE_FLTINV, "floating-point invalid operation"},
    {SIGTRAP, TRAP_BRKPT, "process breakpoint"},
    {SIGTRAP, TRAP_TRACE, "process trace trap"},
    {0, SI_TIMER, "timer expired"},
    {0, SI_KERNEL, "sent by the kernel"},
};

static size_t row_of(int signo)
{
    return signo > 0 && (size_t)signo < UCSD_COUNT(signals) ? (size_t)signo : 0;
}

const char *ucsd_signal_name(int signo)
{
    return signals[row_of(signo)].name;
}

bool ucsd_signal_was_sent(const siginfo_t *info)
{
    return info->si_code == SI_USER || info->si_code == SI_TKILL || info->si_code == SI_QUEUE;
}

bool ucsd_signal_has_address(const siginfo_t *info)
{
    return (info->si_signo == SIGSEGV || info->si_signo == SIGBUS) && info->si_code > 0 &&
           info->si_code != SI_KERNEL;
}

const char *ucsd_signal_reason(const siginfo_t *info)
{
    for (size_t i = 0; i < UCSD_COUNT(reasons); i++) {
        if (reasons[i].code == info->si_code &&
            (reasons[i].signo == 0 || reasons[i].signo == info->si_signo)) {
            return reasons[i].text;
        }
    }
    return ucsd_signal_was_sent(info) ? "sent by a process" : "unknown reason";
}

void ucsd_signal_describe(ucsd_text_t *text, const siginfo_t *info, pid_t receiver)
{
    ucsd_text_add(text, "signal %d (%s: ", info->si_signo,
                  signals[row_of(info->si_signo)].description);
    if (!ucsd_signal_was_sent(info)) {
        ucsd_text_add(text, "%s", ucsd_signal_reason(info));
    } else if (info->si_pid == receiver) {
        ucsd_text_add(text, "raised by the process itself");
    } else {
        ucsd_text_add(text, "sent by pid %d, uid %u", info->si_pid, info->si_uid);
    }
    if (ucsd_signal_has_address(info)) {
        ucsd_text_add(text, " at address 0x%lx", (unsigned long)info->si_addr);
    }
    ucsd_text_add(text, ")");
}
