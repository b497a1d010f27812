/* Our own parts, tried for real. */
#include "arch/arch.h"
#include "capture/proc.h"
#include "cli/doctor.h"
#include "launch/command.h"
#include "launch/path.h"
#include "symbols/binary.h"
#include "symbols/cache_dir.h"
#include "util/child.h"

#include <dlfcn.h>
#include <link.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <sys/wait.h>

void ucsd_find(ucsd_checkup_t *checkup, ucsd_finding_t finding, const char *topic, const char *text,
               const char *remedy)
{
    static const char *const words[] = {"ok", "note", "FAIL"};
    ucsd_output_t output = {.fd = STDOUT_FILENO, .is_patient = true};

    checkup->worst = UCSD_MAX(checkup->worst, finding);
    ucsd_output_line(&output, "%-4s  %-13s %s", words[finding], topic, text);
    if (remedy != NULL) {
        ucsd_output_line(&output, "%19s try: %s", "", remedy);
    }
}

UCSD_NOINLINE int ucsd_crash_on_purpose(void)
{
    static int *volatile nowhere;

    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    return *nowhere; /* NOLINT(clang-analyzer-core.NullDereference) */
}

/* The library stays inert in a process named ucs-debug, so the loader is made the executable. */
static const char *crash_a_child(ucsd_checkup_t *checkup, const char *library, int *status_p)
{
    ucsd_arena_t *arena = &checkup->arena;
    Dl_info loader;

    if (dladdr((void *)getauxval(AT_BASE), &loader) == 0) {
        return "";
    }

    ucsd_program_t program = {.executable = loader.dli_fname};
    ucsd_list_add_all(
        &program.arguments, arena,
        UCSD_NAMES(loader.dli_fname, ucsd_proc_link(arena, getpid(), "exe"), UCSD_VICTIM_COMMAND));
    ucsd_list_add_all(
        &program.environment, arena,
        UCSD_NAMES(ucsd_strf(arena, "LD_PRELOAD=%s", library), "UCS_HANDLE_ERRORS=bt",
                   "UCS_ERROR_SIGNALS=SEGV", "UCS_ERROR_MAIL_TO=", "UCS_REPORT_DIR=",
                   ucsd_strf(arena, "UCS_CACHE_DIR=%s", checkup->config->cache_dir),
                   ucsd_strf(arena, "LD_LIBRARY_PATH=%s", getenv("LD_LIBRARY_PATH") ?: "")));
    return ucsd_program_run(&program, checkup->config->report_timeout, status_p, arena);
}

void ucsd_check_reporter(ucsd_checkup_t *checkup)
{
    char library[PATH_MAX];
    int status = 0;

    if (ucsd_find_library(library) != UCS_OK) {
        ucsd_find(checkup, UCSD_FINDING_FAILURE, "library", "libucs-debug.so cannot be used",
                  "install again, and keep bin and lib together");
        return;
    }
    ucsd_find(checkup, UCSD_FINDING_OK, "library", library, NULL);

    const char *report = crash_a_child(checkup, library, &status);
    if (strstr(report, "Caught signal 11") == NULL || !WIFSIGNALED(status) ||
        WTERMSIG(status) != SIGSEGV) {
        ucsd_find(
            checkup, UCSD_FINDING_FAILURE, "reporter",
            ucsd_strf(&checkup->arena, "a crash got no report: %.*s", (int)strcspn(report, "\n"),
                      report),
            "check that the library's file system is not mounted noexec, and `ldd` on the library");
    } else if (strstr(report, "null pointer") == NULL || strstr(report, "#1") == NULL) {
        ucsd_find(checkup, UCSD_FINDING_FAILURE, "reporter",
                  "a crash was caught, but its stack was not resolved",
                  "install again, so that the command and the library are of one version; and "
                  "check `ulimit -u`");
    } else {
        ucsd_find(checkup, UCSD_FINDING_OK, "reporter",
                  "a child was crashed, and its cause and stack were reported", NULL);
    }
    if (checkup->config->handle_errors == 0) {
        ucsd_find(checkup, UCSD_FINDING_NOTE, "options",
                  "HANDLE_ERRORS is none here, so your jobs will get no report",
                  "set UCS_HANDLE_ERRORS=bt; `ucs-debug config` shows where the value comes from");
    }
}

static void check_symbolizer(ucsd_checkup_t *checkup, ucsd_symbolizer_kind_t kind,
                             const char *topic)
{
    ucsd_config_t config = *checkup->config;
    const char *self = ucsd_proc_link(&checkup->arena, getpid(), "exe") ?: "";
    ucsd_lookup_t found = {0};

    config.symbolizer = kind;
    strcpy(config.cache_dir, "none");
    ucsd_binary_t *binary = ucsd_binary_open(ucsd_open(self), self, NULL, &config);
    if (binary != NULL) {
        ucsd_binary_lookup(binary, (uint64_t)ucsd_crash_on_purpose - _r_debug.r_map->l_addr,
                           &found);
    }

    if (found.locations->line != 0) {
        ucsd_find(checkup, UCSD_FINDING_OK, topic,
                  ucsd_strf(&checkup->arena, "found %s:%u in this command",
                            ucsd_basename(found.locations->file ?: ""), found.locations->line),
                  NULL);
    } else if (binary != NULL && !ucsd_binary_has_debug_info(binary)) {
        ucsd_find(checkup, UCSD_FINDING_NOTE, topic,
                  "not tried, since this command has no debug information",
                  "`ucs-debug lookup -e PROGRAM ADDRESS` on a program that was compiled with -g");
    } else {
        ucsd_find(checkup, UCSD_FINDING_NOTE, topic, "it found no line in this command",
                  "leave UCS_SYMBOLIZER at auto, which asks both");
    }
    ucsd_binary_close(binary);
}

static void check_disassembler(ucsd_checkup_t *checkup)
{
    if (ucsd_arch_has_decoder()) {
        ucsd_find(checkup, UCSD_FINDING_OK, "disassembler", "Zydis is loaded", NULL);
    } else if (UCSD_ARCH_ANALYZES_CODE) {
        ucsd_find(checkup, UCSD_FINDING_NOTE, "disassembler",
                  "none, so stacks through code without unwind tables are guessed",
                  "install Zydis 4 on every node, and build with it");
    } else {
        ucsd_find(
            checkup, UCSD_FINDING_NOTE, "disassembler",
            "none for this processor, so stacks through code without unwind tables are guessed",
            NULL);
    }
}

void ucsd_check_symbolizers(ucsd_checkup_t *checkup)
{
    check_symbolizer(checkup, UCSD_SYMBOLIZER_DW, "symbols, dw");
    if (HAVE_BFD) {
        check_symbolizer(checkup, UCSD_SYMBOLIZER_BFD, "symbols, bfd");
    } else {
        ucsd_find(checkup, UCSD_FINDING_NOTE, "symbols, bfd",
                  "not built, so what libdw cannot read gives no lines", "build with binutils-dev");
    }
    check_disassembler(checkup);
}

void ucsd_check_cache(ucsd_checkup_t *checkup)
{
    char path[UCSD_SETTING_SIZE];
    const char *problem = NULL;

    if (!ucsd_cache_dir_path(checkup->config, path)) {
        ucsd_find(checkup, UCSD_FINDING_NOTE, "cache",
                  "turned off, so each failing rank parses debug information",
                  "unset UCS_CACHE_DIR");
        return;
    }

    ucsd_close(ucsd_cache_dir_open(path, &problem));
    if (problem == NULL && access(path, W_OK) == 0) {
        ucsd_find(checkup, UCSD_FINDING_OK, "cache", path, NULL);
    } else {
        ucsd_find(
            checkup, UCSD_FINDING_NOTE, "cache",
            ucsd_strf(&checkup->arena, "%s is not used: %s", path, problem ?: strerror(errno)),
            "set UCS_CACHE_DIR to a local directory that only you can write to");
    }
}
