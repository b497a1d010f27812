/* Signals in words. The wording is UCX's, because people search their logs for it. */
#ifndef UCSD_BASE_SIGNAMES_H
#define UCSD_BASE_SIGNAMES_H

#include "base/text.h"

#include <signal.h>

/** Applies X to the name and the description of each signal from 1 to 31, in order. */
#define UCSD_FOR_EACH_SIGNAL(X)                                                                    \
    X("HUP", "Hangup")                                                                             \
    X("INT", "Interrupt")                                                                          \
    X("QUIT", "Quit")                                                                              \
    X("ILL", "Illegal instruction")                                                                \
    X("TRAP", "Trace/breakpoint trap")                                                             \
    X("ABRT", "Aborted")                                                                           \
    X("BUS", "Bus error")                                                                          \
    X("FPE", "Floating point exception")                                                           \
    X("KILL", "Killed")                                                                            \
    X("USR1", "User defined signal 1")                                                             \
    X("SEGV", "Segmentation fault")                                                                \
    X("USR2", "User defined signal 2")                                                             \
    X("PIPE", "Broken pipe")                                                                       \
    X("ALRM", "Alarm clock")                                                                       \
    X("TERM", "Terminated")                                                                        \
    X("STKFLT", "Stack fault")                                                                     \
    X("CHLD", "Child exited")                                                                      \
    X("CONT", "Continued")                                                                         \
    X("STOP", "Stopped (signal)")                                                                  \
    X("TSTP", "Stopped")                                                                           \
    X("TTIN", "Stopped (tty input)")                                                               \
    X("TTOU", "Stopped (tty output)")                                                              \
    X("URG", "Urgent I/O condition")                                                               \
    X("XCPU", "CPU time limit exceeded")                                                           \
    X("XFSZ", "File size limit exceeded")                                                          \
    X("VTALRM", "Virtual timer expired")                                                           \
    X("PROF", "Profiling timer expired")                                                           \
    X("WINCH", "Window changed")                                                                   \
    X("IO", "I/O possible")                                                                        \
    X("PWR", "Power failure")                                                                      \
    X("SYS", "Bad system call")

#define UCSD_SIGNAL_MAX 64

/** Bit N - 1 stands for signal N, as in the kernel. */
typedef uint64_t ucsd_sigset_t;

#define UCSD_SIGNAL_BIT(signo) UCSD_BIT((signo)-1)

/** The signals that the processor raises when an instruction cannot complete. */
#define UCSD_FAULT_SIGNALS                                                                         \
    (UCSD_SIGNAL_BIT(SIGILL) | UCSD_SIGNAL_BIT(SIGSEGV) | UCSD_SIGNAL_BIT(SIGBUS) |                \
     UCSD_SIGNAL_BIT(SIGFPE))

/** "SEGV" for 11; NULL for a signal that has only a number. */
const char *ucsd_signal_name(int signo);

/** Whether a process sent the signal, so that si_pid is valid. */
bool ucsd_signal_was_sent(const siginfo_t *info);

/** Whether si_addr is the memory whose access failed. */
bool ucsd_signal_has_address(const siginfo_t *info);

/** What si_code means, as "address not mapped to object". */
const char *ucsd_signal_reason(const siginfo_t *info);

/** Append "signal 11 (Segmentation fault: address not mapped to object at address 0x28)". */
void ucsd_signal_describe(ucsd_text_t *text, const siginfo_t *info, pid_t receiver);

#endif
