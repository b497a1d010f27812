/* The public calls and tables that concern errors and signals. */
#include "debug/incident.h"
#include "debug/state.h"
#include "signal/handlers.h"

#include <ucs-debug/debug.h>

#define SIGNAL_NAME(name, description) name,

UCSD_EXPORT const char *ucs_signal_names[] = {"SIGNAL0", UCSD_FOR_EACH_SIGNAL(SIGNAL_NAME) NULL};
UCSD_EXPORT const char *ucs_state_detail_level_names[] = {UCSD_DETAIL_NAMES, NULL};

_Static_assert(UCSD_COUNT(ucs_signal_names) == 33, "libucs binds to this table and indexes it");

UCSD_EXPORT void ucs_handle_error(const char *message)
{
    ucontext_t here = {0};

    getcontext(&here);
    ucsd_incident_error(message, &here);
}

UCSD_EXPORT int ucs_debug_is_handle_errors(void)
{
    return ucsd_state.config.handle_errors != 0;
}

UCSD_EXPORT int ucs_debug_is_error_signal(int signum)
{
    /* UCX's libucs_signal denies the program these signals, and UCX itself leaves it SIGABRT. */
    if (signum == SIGABRT &&
        strstr(ucsd_module_path_at(__builtin_return_address(0)), "libucs_signal") != NULL) {
        return 0;
    }
    return ucsd_handlers_is_error_signal(signum);
}

UCSD_EXPORT void ucs_debug_disable_signal(int signum)
{
    if (signum > 0 && signum <= UCSD_SIGNAL_MAX) {
        ucsd_handlers_remove(UCSD_SIGNAL_BIT(signum));
    }
}

UCSD_EXPORT void ucs_debug_disable_signals(void)
{
    ucsd_handlers_remove(UINT64_MAX);
}
