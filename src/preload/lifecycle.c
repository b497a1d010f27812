#include "preload/lifecycle.h"

#include "config/conf_file.h"
#include "debug/incident.h"
#include "debug/names.h"
#include "mpi/watchdog.h"
#include "preload/dl_error.h"
#include "preload/launcher.h"
#include "preload/next.h"
#include "preload/rank.h"
#include "preload/startup.h"
#include "preload/threads.h"
#include "preload/weak_mpi.h"
#include "protocol/asks.h"
#include "protocol/environment.h"
#include "signal/actions.h"
#include "signal/handlers.h"
#include "signal/park.h"
#include "ucx/libucs.h"

#include <ucs-debug/debug.h>

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>

static pthread_once_t once = PTHREAD_ONCE_INIT;
static bool is_configured;
static bool is_inert;
static bool is_armed;
static bool knows_libucs;

/* gfortran, Open MPI, Intel Fortran, PSM and glibc's own. */
static bool is_crash_printer(const void *handler)
{
    static const char *const printers[] = {
        "libgfortran", "libopen-pal", "libifcore", "libpsm_infinipath",
        "libpsm2",     "libSegFault", NULL};
    const char *path = ucsd_module_path_at(handler);

    return ucsd_is_libucs(path) || ucsd_starts_with_one_of(ucsd_basename(path), printers);
}

static const ucsd_signal_hooks_t hooks = {
    .is_crash_printer = is_crash_printer,
    .on_error = ucsd_incident_fatal_signal,
    .on_debug_signal = ucsd_incident_dump,
};

static ucsd_sigset_t error_signals(void)
{
    return ucsd_state.config.handle_errors != 0 ? ucsd_state.config.error_signals : 0;
}

static void arm(void)
{
    UCSD_STORE(is_armed, true);
    ucsd_handlers_install(&hooks, error_signals(), ucsd_state.config.debug_signo);
    if (error_signals() != 0) {
        ucsd_threads_protect_current();
    }
}

static void answer_collector(int ask, const ucontext_t *context)
{
    if (ask == UCSD_ASK_SNAPSHOT) {
        ucsd_incident_snapshot(context);
    } else if (ask == UCSD_ASK_PATIENCE) {
        ucsd_watchdog_answer((ucsd_ask_t)ask);
    }
}

static void set_up(void)
{
    UCSD_KEEP_DL_ERROR();

    ucsd_next_resolve();
    is_inert = ucsd_is_infrastructure();
    if (!is_inert) {
        const char *libucs = ucsd_libucs_find();

        ucsd_startup_survey();
        ucsd_startup_configure(libucs);
        knows_libucs = libucs != NULL;
        arm();
        if (ucsd_state.identity.in_job || ucsd_state.token[0] != '\0') {
            ucsd_park_listen(answer_collector);
        }
    }
    UCSD_STORE(is_configured, true);
}

static void meet_libucs(const char *path)
{
    UCSD_KEEP_DL_ERROR();

    /* Only now do we learn where its installation keeps a ucx.conf. */
    if (!__atomic_exchange_n(&knows_libucs, true, __ATOMIC_ACQ_REL) &&
        ucsd_conf_file_is_beside(path)) {
        ucsd_startup_configure(path);
        if (UCSD_LOAD(is_armed)) {
            ucsd_handlers_remove(~error_signals());
            arm();
        }
    }
    ucsd_libucs_attach(path);
}

static const char *libucs_at(const void *address)
{
    Dl_info module;

    return dladdr(address, &module) != 0 && ucsd_is_libucs(module.dli_fname) ? module.dli_fname
                                                                             : NULL;
}

static UCSD_NOINLINE void meet_libucs_at(const void *address)
{
    UCSD_KEEP_ERRNO();
    const char *path = libucs_at(address);

    if (path != NULL) {
        meet_libucs(path);
    }
}

bool ucsd_lifecycle_notice(sighandler_t handler)
{
    if (ucsd_stand_in_for(handler) != NULL || !ucsd_is_libucs(ucsd_module_path_at(handler))) {
        return false;
    }
    if (UCSD_LOAD(is_configured)) {
        meet_libucs_at(handler);
    }
    return error_signals() != 0;
}

void ucsd_lifecycle_look_for_libucs(void)
{
    const char *path = UCSD_LOAD(is_configured) && !is_inert ? ucsd_libucs_find() : NULL;

    if (path != NULL) {
        meet_libucs(path);
    }
}

bool ucsd_lifecycle_needs_altstacks(void)
{
    return !UCSD_LOAD(is_configured) || error_signals() != 0;
}

UCSD_EXPORT void ucs_debug_init(void)
{
    UCSD_KEEP_ERRNO();
    const char *libucs = libucs_at(__builtin_return_address(0));

    pthread_once(&once, set_up);
    if (is_inert) {
        return;
    }

    /* Loading libucs must not undo what the program has disabled or cleaned up. */
    if (libucs != NULL) {
        meet_libucs(libucs);
        return;
    }

    /* A program that asks for our handlers expects to find them, as it would find UCX's. */
    ucsd_handlers_stop_hiding();
    if (!UCSD_LOAD(is_armed)) {
        arm();
    }
}

UCSD_EXPORT void ucs_debug_cleanup(int on_error)
{
    UCSD_KEEP_ERRNO();

    /* That is libucs's destructor, and the program may well crash after it. */
    if (ucsd_is_libucs(ucsd_module_path_at(__builtin_return_address(0)))) {
        if (!on_error) {
            ucsd_libucs_detach();
        }
        return;
    }

    ucsd_handlers_remove(UINT64_MAX);
    UCSD_STORE(is_armed, false);
    if (!on_error) {
        ucsd_lookup_forget();
    }
}

__attribute__((constructor)) static void on_load(int argc, char **argv)
{
    UCSD_KEEP_ERRNO();
    UCSD_KEEP_DL_ERROR();

    pthread_once(&once, set_up);
    if (is_inert) {
        ucsd_launcher_prepare(argc, argv);
    } else {
        ucsd_watch_before_init();
    }
    ucsd_lifecycle_look_for_libucs();
    ucsd_unbind_weak_mpi();
}

/* Without this, AddressSanitizer refuses to start in a program that preloads any other library. */
UCSD_EXPORT const char *ucsd_asan_default_options(void) __asm__("__asan_default_options");

const char *ucsd_asan_default_options(void)
{
    return UCSD_ASAN_SETTING;
}
