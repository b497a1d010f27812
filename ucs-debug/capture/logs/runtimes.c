#include "capture/logs/runtimes.h"

#define INTEL_COLUMNS        5 /* image, address, routine, line and source */
#define INTEL_ADDRESS_LENGTH 16

/* What follows @a start, if @a text begins with that; else NULL. */
static const char *after(const char *text, const char *start)
{
    return ucsd_starts_with(text, start) ? text + strlen(start) : NULL;
}

static const char *up_to(const char *start, const char *end, ucsd_arena_t *arena)
{
    return ucsd_strf(arena, "%.*s", (int)(end - start), start);
}

static int number_at(const char *text)
{
    uint64_t number;

    return ucsd_parse_number(&text, 10, &number) && number < INT_MAX ? (int)number : -1;
}

static const ucsd_module_record_t *module_named(const char *path, ucsd_arena_t *arena)
{
    ucsd_module_record_t *module = UCSD_NEW(arena, ucsd_module_record_t);

    module->path = path;
    return module;
}

/* "forrtl: severe (174): SIGSEGV, segmentation fault occurred" */
static ucsd_logged_kind_t read_intel_heading(const char *text, ucsd_arena_t *arena,
                                             ucsd_logged_t *logged)
{
    const char *message = strstr(text, "): ");
    const char *name = strstr(text, "SIG");

    if (message == NULL) {
        return UCSD_LOGGED_NOTHING;
    }
    for (int signo = 1; name != NULL && ucsd_signal_name(signo) != NULL; signo++) {
        logged->signal = ucsd_starts_with(name + strlen("SIG"), ucsd_signal_name(signo))
                             ? signo
                             : logged->signal;
    }
    message += strlen("): ");
    if (ucsd_starts_with(message, "fort: (") && strstr(message, "): ") != NULL) {
        message = strstr(message, "): ") + strlen("): ");
    }
    logged->message = logged->signal == 0 ? ucsd_keep(arena, message) : NULL;

    /* It prints a trace for a warning too, and goes on. */
    logged->is_aside = ucsd_starts_with(text, "warning") || ucsd_starts_with(text, "info");
    return UCSD_LOGGED_SIGNAL;
}

/* "lake.exe   00000000007A1A2D  halo_mp_swap_   311  halo.f90" */
static ucsd_logged_kind_t read_intel_frame(const char *text, ucsd_arena_t *arena,
                                           ucsd_logged_t *logged)
{
    ucsd_list_t words =
        strstr(text, " 0000") != NULL ? ucsd_list_split(text, arena, " ") : (ucsd_list_t){0};
    char **columns = (char **)words.items;

    if (words.count != INTEL_COLUMNS || strlen(columns[1]) != INTEL_ADDRESS_LENGTH ||
        strspn(columns[1], "0123456789ABCDEF") != INTEL_ADDRESS_LENGTH ||
        (number_at(columns[3]) < 0 && strcmp(columns[3], "Unknown") != 0) ||
        number_at(columns[2]) >= 0) {
        return UCSD_LOGGED_NOTHING;
    }
    logged->named.module = module_named(columns[0], arena);
    logged->named.function = strcmp(columns[2], "Unknown") != 0 ? columns[2] : NULL;
    if (number_at(columns[3]) > 0) {
        logged->named.line = (unsigned)number_at(columns[3]);
        logged->named.file = columns[4];
    }
    return UCSD_LOGGED_NAMED;
}

static ucsd_logged_kind_t read_python_heading(const char *text, ucsd_arena_t *arena,
                                              ucsd_logged_t *logged)
{
    static const struct {
        const char *words;
        int signo;
    } signals[] = {{"Segmentation fault", SIGSEGV},
                   {"Bus error", SIGBUS},
                   {"Aborted", SIGABRT},
                   {"Illegal instruction", SIGILL},
                   {"Floating", SIGFPE}};

    for (size_t i = 0; i < UCSD_COUNT(signals); i++) {
        logged->signal =
            ucsd_starts_with(text, signals[i].words) ? signals[i].signo : logged->signal;
    }
    logged->message = logged->signal == 0 ? ucsd_keep(arena, text) : NULL;
    return UCSD_LOGGED_SIGNAL;
}

/* `run.py", line 9 in <module>`. A traceback has a comma before "in", and the other order. */
static ucsd_logged_kind_t read_python_frame(const char *text, ucsd_arena_t *arena,
                                            ucsd_logged_t *logged)
{
    const char *end = strstr(text, "\", line ");
    const char *at = end != NULL ? end + strlen("\", line ") : "";
    uint64_t line;

    if (!ucsd_parse_number(&at, 10, &line) || after(at, " in ") == NULL) {
        return UCSD_LOGGED_NOTHING;
    }
    logged->named = (ucsd_frame_t){.function = ucsd_keep(arena, after(at, " in ")),
                                   .file = up_to(text, end, arena),
                                   .line = (unsigned)line,
                                   .kind = UCSD_FRAME_PYTHON};
    return UCSD_LOGGED_NAMED;
}

/* "1 VecSetValues() at rvector.c:900"; before 3.15, "1 VecSetValues() line 900 in rvector.c" */
static ucsd_logged_kind_t read_petsc_frame(const char *text, ucsd_arena_t *arena,
                                           ucsd_logged_t *logged)
{
    const char *name = strchr(text, ' ');
    const char *call = name != NULL ? strstr(name, "() ") : NULL;
    const char *colon = strrchr(text, ':');

    if (call == NULL || number_at(text) < 1) {
        return UCSD_LOGGED_NOTHING;
    }
    logged->index = number_at(text) - 1;
    logged->named.function = up_to(name + 1, call, arena);
    if (after(call, "() at ") != NULL && colon > call) {
        logged->named.file = up_to(after(call, "() at "), colon, arena);
        logged->named.line = (unsigned)UCSD_MAX(number_at(colon + 1), 0);
    } else if (after(call, "() line ") != NULL && strstr(call, " in ") != NULL) {
        logged->named.file = ucsd_keep(arena, strstr(call, " in ") + strlen(" in "));
        logged->named.line = (unsigned)UCSD_MAX(number_at(after(call, "() line ")), 0);
    }
    return UCSD_LOGGED_NAMED;
}

static ucsd_logged_kind_t read_petsc_line(const char *text, ucsd_arena_t *arena,
                                          ucsd_logged_t *logged)
{
    const char *rest;

    if ((rest = after(text, "Caught signal number ")) != NULL) {
        logged->signal = UCSD_MAX(number_at(rest), 0) % (UCSD_SIGNAL_MAX + 1);
        return UCSD_LOGGED_SIGNAL;
    }
    if (strstr(text, "- Error Message -") != NULL) {
        return UCSD_LOGGED_SIGNAL;
    }
    if (text[0] == '#') {
        return read_petsc_frame(text + 1, arena, logged);
    }
    if (text[0] == '-' || text[0] == '\0') {
        return UCSD_LOGGED_NOTHING;
    }
    logged->message = ucsd_keep(arena, text);
    return UCSD_LOGGED_MESSAGE;
}

/* "1: c10d::Work::wait() + 0x233 (0x7f54e9e16333 in /env/libtorch_cuda.so)" */
static ucsd_logged_kind_t read_torch_frame(const char *text, ucsd_arena_t *arena,
                                           ucsd_logged_t *logged)
{
    const char *name = strstr(text, ": ");
    const char *plus = name != NULL ? strstr(name + 1, " + 0x") : NULL;
    const char *module = plus != NULL ? strstr(plus, " in ") : NULL;

    if (module == NULL || number_at(text) < 0 || !ucsd_ends_with(module, ")")) {
        return UCSD_LOGGED_NOTHING;
    }
    name += strlen(": ");
    logged->index = number_at(text);
    logged->named.function = name < plus && name[0] != '<' ? up_to(name, plus, arena) : NULL;
    logged->named.module =
        module_named(up_to(module + strlen(" in "), strchr(module, '\0') - 1, arena), arena);
    return UCSD_LOGGED_NAMED;
}

/* "[Rank 3] Watchdog caught collective operation timeout: WorkNCCL(SeqNum=41, OpType=ALLREDUCE, "
 */
static ucsd_logged_kind_t read_nccl_timeout(const char *text, ucsd_arena_t *arena,
                                            ucsd_logged_t *logged)
{
    const char *rank = strstr(text, "Rank ");
    const char *number = strstr(text, "SeqNum=");
    const char *type = strstr(text, "OpType=");

    if (rank == NULL || type == NULL ||
        (logged->identity.rank = number_at(rank + strlen("Rank "))) < 0) {
        return UCSD_LOGGED_NOTHING;
    }
    type += strlen("OpType=");
    logged->message = ucsd_strf(
        arena, "NCCL's %.*s%s", (int)strcspn(type, ",)"), type,
        number != NULL ? ucsd_strf(arena, " #%d", number_at(number + strlen("SeqNum="))) : "");
    return UCSD_LOGGED_TIMEOUT;
}

ucsd_logged_kind_t ucsd_read_runtime_line(const char *text, ucsd_arena_t *arena,
                                          ucsd_logged_t *logged)
{
    static const char petsc[] = "]PETSC ERROR: ";
    const char *rest;

    logged->named.method = UCSD_METHOD_CFI;
    if (text[0] == '[' && number_at(text + 1) >= 0 &&
        (rest = after(text + 1 + strspn(text + 1, "0123456789"), petsc)) != NULL) {
        logged->identity.rank = number_at(text + 1);
        return read_petsc_line(rest, arena, logged);
    }
    if ((rest = after(text, "forrtl: ")) != NULL) {
        return read_intel_heading(rest, arena, logged);
    }
    if ((rest = after(text, "Fatal Python error: ")) != NULL) {
        return read_python_heading(rest, arena, logged);
    }
    if ((rest = after(text + strspn(text, " "), "File \"")) != NULL) {
        return read_python_frame(rest, arena, logged);
    }
    if (after(text, "Thread 0x") != NULL || after(text, "Current thread 0x") != NULL) {
        logged->is_aside = text[0] == 'T';
        return UCSD_LOGGED_THREAD;
    }
    if ((rest = after(text, "frame #")) != NULL) {
        return read_torch_frame(rest, arena, logged);
    }
    if (strstr(text, "] Watchdog caught collective operation timeout") != NULL) {
        return read_nccl_timeout(text, arena, logged);
    }
    if (strstr(text, " CANCELLED AT ") != NULL && strstr(text, "DUE TO TIME LIMIT") != NULL) {
        return UCSD_LOGGED_TIME_LIMIT;
    }
    return read_intel_frame(text, arena, logged);
}
