/*
 * The debug calls of UCX's libucs, under the same names and with the same layouts.
 * Link with `pkg-config --libs ucs-debug`, or preload libucs-debug.so. See ucs_debug(3).
 *
 * Every call is thread-safe. Only those that say so may be used in a signal handler.
 */
#ifndef UCSD_API_DEBUG_H
#define UCSD_API_DEBUG_H

#include "status.h"

#include <stddef.h>
#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif

/** What is known about an address. Unknown text is "???" and an unknown line is 0. */
typedef struct ucs_debug_address_info {
    struct {
        char path[512];     /**< The executable or library that holds the address */
        unsigned long base; /**< What the loader added to the addresses in that file */
    } file;
    char function[128];
    char source_file[512];
    unsigned line_number;
} ucs_debug_address_info_t;

typedef struct backtrace *backtrace_h;
typedef struct backtrace_line *backtrace_line_h;

/** "SIGNAL0", "HUP", ... "SYS" by signal number, then NULL: 33 entries. */
extern const char *ucs_signal_names[];

/** The values of UCS_REPORT_DETAIL, then NULL. */
extern const char *ucs_state_detail_level_names[];

/**
 * Read the options and install the signal handlers. Loading the library does this, so a program
 * needs it only after ucs_debug_cleanup(). From the first call on, sigaction() shows our handlers.
 */
void ucs_debug_init(void);

/**
 * Restore the signal handlers that were there before ours.
 *
 * @param [in] on_error  If 0, also free the names from ucs_debug_get_symbol_name().
 *
 * @par Signal safety  Safe if @a on_error is not 0.
 */
void ucs_debug_cleanup(int on_error);

/** Restore the previous handler of one signal. Signal-safe. */
void ucs_debug_disable_signal(int signum);

/** Restore the previous handler of every signal that we took. Signal-safe. */
void ucs_debug_disable_signals(void);

/** Whether @a signum is one of UCS_ERROR_SIGNALS and has not been disabled. Signal-safe. */
int ucs_debug_is_error_signal(int signum);

/** Whether UCS_HANDLE_ERRORS asks for any action. Signal-safe. */
int ucs_debug_is_handle_errors(void);

/**
 * Find the module, function and source line of exactly @a address.
 *
 * @param [out] info  Always filled in, as far as anything is known.
 * @return UCS_ERR_NO_ELEM if the address is outside every loaded module.
 */
ucs_status_t ucs_debug_lookup_address(void *address, ucs_debug_address_info_t *info);

/**
 * The name of the function or variable at @a address, or "???". Never NULL.
 *
 * @par Ownership  The library's; valid until ucs_debug_cleanup(0).
 */
const char *ucs_debug_get_symbol_name(void *address);

/**
 * Capture the calling thread's stack, with a line of its own for each inlined call.
 *
 * @param [out] bckt   NULL after a failure. Release it with ucs_debug_backtrace_destroy().
 * @param [in]  strip  Frames to leave out, counting this call: 0 and 1 start at the caller,
 *                     2 at the caller's caller.
 */
ucs_status_t ucs_debug_backtrace_create(backtrace_h *bckt, int strip);

/**
 * Get the next line, innermost first. Threads that share one backtrace each get different lines.
 *
 * @param [out] line  Lives as long as @a bckt.
 * @return 0 at the end, else 1.
 */
int ucs_debug_backtrace_next(backtrace_h bckt, backtrace_line_h *line);

/** Free a backtrace and its lines. NULL is allowed. */
void ucs_debug_backtrace_destroy(backtrace_h bckt);

/** Format a line as " 0 0x0000000000401136 main()  /src/a.c:7\n", cut to fit and terminated. */
void ucs_debug_print_backtrace_line(char *buffer, size_t maxlen, int frame_num,
                                    backtrace_line_h line);

/**
 * Print the calling thread's stack.
 *
 * @param [in] strip  0 to 2 start at the caller, 3 at the caller's caller, as in UCX.
 */
void ucs_debug_print_backtrace(FILE *stream, int strip);

/**
 * Report a fatal error as UCS_HANDLE_ERRORS says, then return. An abort() that follows at once in
 * the same thread is not reported again. Signal-safe.
 */
void ucs_handle_error(const char *message);

#ifdef __cplusplus
}
#endif

#endif
