/* Uses every name of <ucs-debug/debug.h>, as C or C++. Exits with 0 if all behave as documented. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif

#ifdef UCX_FIRST
#include <ucs/debug/debug.h>
#include <ucs/type/status.h>
#endif
#include <ucs-debug/debug.h>
#ifdef UCX_LAST
#include <ucs/debug/debug.h>
#include <ucs/type/status.h>
#endif

#include "../check.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>

#define NOINLINE __attribute__((noinline))

static volatile sig_atomic_t child_signals;
int exported_variable = 1;

static void count_child(int signo)
{
    (void)signo;
    child_signals++;
}

static int is_default(int signo)
{
    struct sigaction action;

    sigaction(signo, NULL, &action);
    return action.sa_handler == SIG_DFL;
}

static void check_tables(void)
{
    CHECK(sizeof(ucs_status_t) == 1 && UCS_ERR_NO_MEMORY == -4 && UCS_ERR_NO_ELEM == -12);
    CHECK(offsetof(ucs_debug_address_info_t, function) == 520);
    CHECK(offsetof(ucs_debug_address_info_t, line_number) == 1160);
    CHECK(strcmp(ucs_signal_names[0], "SIGNAL0") == 0 &&
          strcmp(ucs_signal_names[SIGSEGV], "SEGV") == 0);
    CHECK(strcmp(ucs_signal_names[SIGSYS], "SYS") == 0 && ucs_signal_names[32] == NULL);
    CHECK(strcmp(ucs_state_detail_level_names[2], "full") == 0 && !ucs_state_detail_level_names[3]);
}

static void check_signals(void)
{
    CHECK(ucs_debug_is_handle_errors() && ucs_debug_is_error_signal(SIGILL));
    CHECK(!ucs_debug_is_error_signal(SIGHUP) && !ucs_debug_is_error_signal(-1));
    ucs_debug_init();
    ucs_debug_disable_signal(SIGILL);
    CHECK(is_default(SIGILL) && !ucs_debug_is_error_signal(SIGILL) && !is_default(SIGABRT));
    ucs_debug_disable_signals();
    CHECK(is_default(SIGABRT) && !ucs_debug_is_error_signal(SIGABRT));
    ucs_debug_cleanup(0);
    ucs_debug_init();
    CHECK(!is_default(SIGILL) && ucs_debug_is_error_signal(SIGABRT));
    ucs_debug_cleanup(1);
    CHECK(is_default(SIGILL));
    ucs_debug_init();
}

static void check_lookup(void)
{
    const unsigned line = __LINE__ - 1;
    ucs_debug_address_info_t info;

    CHECK(ucs_debug_lookup_address((void *)check_lookup, &info) == UCS_OK);
    CHECK(has(info.function, "check_lookup") && has(info.source_file, "client.c"));
    CHECK(info.line_number == line && has(info.file.path, "/case"));
    CHECK(ucs_debug_lookup_address(&info, &info) == UCS_ERR_NO_ELEM);
    CHECK(strcmp(info.function, "???") == 0 && info.line_number == 0);
    CHECK(strcmp(ucs_debug_get_symbol_name(NULL), "???") == 0);
    CHECK(strcmp(ucs_debug_get_symbol_name(&exported_variable), "exported_variable") == 0);

    const char *name = ucs_debug_get_symbol_name((void *)check_signals);
    CHECK(has(name, "check_signals") && name == ucs_debug_get_symbol_name((void *)check_signals));
}

/* The two plugins have the same size, so the second usually gets the first one's address. */
static void check_plugin(const char *path, const char *function)
{
    void *plugin = dlopen(path, RTLD_NOW);
    ucs_debug_address_info_t info;

    CHECK(plugin != NULL);
    void *address = *(void **)dlsym(plugin, "entry");
    CHECK(ucs_debug_lookup_address(address, &info) == UCS_OK && has(info.file.path, path + 1));
    CHECK(strcmp(info.function, function) == 0 && info.file.base < (unsigned long)address);
    CHECK(strcmp(ucs_debug_get_symbol_name(address), function) == 0);
    dlclose(plugin);
    CHECK(ucs_debug_lookup_address(address, &info) == UCS_ERR_NO_ELEM);
}

static NOINLINE void first_line(int strip, char *text, size_t size)
{
    backtrace_line_h line;
    backtrace_h backtrace;

    CHECK(ucs_debug_backtrace_create(&backtrace, strip) == UCS_OK);
    text[0] = '\0';
    if (ucs_debug_backtrace_next(backtrace, &line)) {
        ucs_debug_print_backtrace_line(text, size, 7, line);
    }
    while (ucs_debug_backtrace_next(backtrace, &line)) {
    }
    ucs_debug_backtrace_destroy(backtrace);
}

static NOINLINE void *check_backtrace(void *arg)
{
    char expected[64];
    char text[1024];

    first_line(0, text, sizeof(text));
    CHECK(strncmp(text, " 7 0x", 5) == 0 && has(text, "first_line"));
    first_line(1, text, sizeof(text));
    CHECK(has(text, "first_line"));
    snprintf(expected, sizeof(expected), "client.c:%d\n", __LINE__ + 1);
    first_line(2, text, sizeof(text));
    CHECK(has(text, "check_backtrace") && has(text, expected));
    first_line(2, text, 4);
    CHECK(strcmp(text, " 7 ") == 0);
    first_line(1000, text, sizeof(text));
    CHECK(text[0] == '\0');
    CHECK(has(ucs_debug_get_symbol_name((void *)first_line), "first_line"));
    return arg;
}

static NOINLINE void check_printing(int strip, int shows_this_function)
{
    char *text = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&text, &size);

    ucs_debug_print_backtrace(stream, strip);
    fclose(stream);
    CHECK(has(text, "==== backtrace (tid:") && has(text, " main()") && !has(text, "ucs_debug"));
    CHECK(has(text, "check_printing") == shows_this_function);
    free(text);
}

int main(void)
{
    pthread_t threads[3];

    signal(SIGCHLD, count_child);
    check_tables();
    check_signals();
    check_lookup();
    check_plugin("./libone.so", "one");
    check_plugin("./libtwo.so", "two");
    for (int i = 0; i < 3; i++) {
        pthread_create(&threads[i], NULL, check_backtrace, NULL);
    }
    for (int i = 0; i < 3; i++) {
        pthread_join(threads[i], NULL);
    }
    check_printing(0, 1);
    check_printing(2, 1);
    check_printing(3, 0);
    ucs_handle_error("the mesh is inside out"); /* @frame main */
    CHECK(child_signals == 0 && waitpid(-1, NULL, WNOHANG | __WALL) == -1 && errno == ECHILD);
    ucs_debug_cleanup(0);
    return 0;
}
