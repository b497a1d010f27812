#include "capture/logs/frames.h"

#include "capture/logs/own_report.h"
#include "capture/logs/runtimes.h"

#include <stdlib.h>

#define DIGITS "0123456789"

bool ucsd_may_be_logged(const char *line, size_t length)
{
    static const char *const signs[] = {
        "0x",     "ignal", "====",    "\tat ",   " #",           "*** End",    "(nil)",     "] [ ",
        "forrtl", " 0000", "PETSC E", "File \"", "Fatal Python", "Watchdog c", "TIME LIMIT"};
    static uint16_t starting_with[UINT8_MAX + 1],
        going_on_with[UINT8_MAX + 1]; /* a bit for each sign */
    static bool is_prepared;

    for (size_t i = 0; i < UCSD_COUNT(signs) && !is_prepared; i++) {
        starting_with[(uint8_t)signs[i][0]] |= (uint16_t)UCSD_BIT(i);
        going_on_with[(uint8_t)signs[i][1]] |= (uint16_t)UCSD_BIT(i);
    }
    is_prepared = true;

    /* A log may have gigabytes, so all signs are looked for in one pass. */
    for (size_t at = 0; at + 1 < length; at++) {
        for (unsigned fits =
                 starting_with[(uint8_t)line[at]] & going_on_with[(uint8_t)line[at + 1]];
             fits != 0; fits &= fits - 1) {
            const char *sign = signs[__builtin_ctz(fits)];

            if (strlen(sign) <= length - at && memcmp(line + at, sign, strlen(sign)) == 0) {
                return true;
            }
        }
    }
    return false;
}

static bool read_hex(const char **text_p, uint64_t *value_p)
{
    const char *digits = *text_p + strlen("0x");

    return ucsd_starts_with(*text_p, "0x") && ucsd_parse_number(&digits, 16, value_p) &&
           (*text_p = digits) != NULL;
}

static int read_index(const char **text_p)
{
    uint64_t index;

    *text_p += strspn(*text_p, " ");
    return ucsd_parse_number(text_p, 10, &index) && index < INT_MAX ? (int)index : -1;
}

/* "[host:4121] " of Open MPI, "[host:4121 :0:4121] " of UCX, and our own. */
static const char *read_identity(const char *text, ucsd_logged_t *logged)
{
    ucsd_identity_t *identity = &logged->identity;
    size_t length = strcspn(text, ":] ");
    const char *at = text + length + 1;
    uint64_t pid;

    if (text[0] != '[' || text[length] != ':' || !ucsd_parse_number(&at, 10, &pid) ||
        pid > INT_MAX || strchr(at, ']') == NULL) {
        return text;
    }
    identity->pid = (pid_t)pid;
    ucsd_format(identity->host, sizeof(identity->host), "%.*s", (int)strcspn(text + 1, ".:"),
                text + 1);
    if (ucsd_starts_with(at, " rank ")) {
        identity->rank =
            (int)UCSD_MIN(strtoul(at + strlen(" rank "), NULL, 10), (unsigned long)INT_MAX);
    }

    /* The last number is the thread's, and otherwise the process's. */
    const char *end = strchr(at, ']');
    const char *colon = memrchr(text, ':', (size_t)(end - text));
    logged->tid = (pid_t)(strtoul(colon + 1, NULL, 10) % INT_MAX);
    return end + 1 + (end[1] == ' ');
}

/* A torn line may have other text before the module, which then starts after the last space. */
static const char *find_module_start(const char *text, const char *end, ucsd_logged_t *logged)
{
    const char *at = text + (text[0] == '[');
    int index = read_index(&at);

    if (index >= 0 && at < end && (text[0] == '[' ? ucsd_starts_with(at, "] ") : *at == ' ')) {
        logged->index = index;
        text = at + 1;
    }
    text += strspn(text, " \t");
    if (text < end && strchr("/.", text[0]) != NULL) {
        return text;
    }
    for (at = end; at > text && strchr(" ]\t", at[-1]) == NULL;) {
        at--;
    }
    return UCSD_MIN(at, end);
}

static bool read_glibc_frame(const char *text, ucsd_arena_t *arena, ucsd_logged_t *logged)
{
    const char *bracket = strrchr(text, '[');
    const char *at = bracket != NULL ? bracket + 1 : "";

    if (!read_hex(&at, &logged->address) || *at != ']' || at[1 + strspn(at + 1, " \t")] != '\0') {
        return false;
    }

    const char *end = bracket - (bracket > text && bracket[-1] == ' ' && bracket - 1 > text &&
                                 bracket[-2] == ')');
    const char *open =
        end > text && end[-1] == ')' ? memrchr(text, '(', (size_t)(end - text)) : NULL;
    if (open != NULL) {
        const char *plus = memchr(open, '+', (size_t)(end - open));

        at = plus != NULL ? plus + 1 : "";
        logged->has_offset = read_hex(&at, &logged->offset) || ucsd_starts_with(at, "0)");
        if (logged->has_offset ? plus == NULL : open + 2 != end) {
            return false;
        }
        logged->symbol =
            plus > open + 1 ? ucsd_strf(arena, "%.*s", (int)(plus - open - 1), open + 1) : NULL;
        end = open;
    }

    const char *start = find_module_start(text, end, logged);
    logged->module = start < end ? ucsd_strf(arena, "%.*s", (int)(end - start), start) : NULL;
    logged->has_address = true;

    /* An address alone is a frame only where nothing but an index stands before it. */
    return logged->module != NULL || logged->index >= 0 || text + strspn(text, " ") == bracket;
}

static void read_location(const char *text, ucsd_arena_t *arena, ucsd_frame_t *frame)
{
    const char *colon = strrchr(text, ':');

    frame->line = colon != NULL ? (unsigned)strtoul(colon + 1, NULL, 10) : 0;
    frame->file = frame->line != 0 ? ucsd_strf(arena, "%.*s", (int)(colon - text), text) : NULL;
}

/* "#3  0x4013a3 in __halo_MOD_swap", or UCX's " 0 0x00000000000013a4 swap()  halo.c:88" */
static ucsd_logged_kind_t read_numbered_frame(const char *text, ucsd_arena_t *arena,
                                              ucsd_logged_t *logged)
{
    const char *at = text + (text[0] == '#');
    int index = read_index(&at);

    at += strspn(at, " ");
    if (index < 0 || !read_hex(&at, &logged->address)) {
        return UCSD_LOGGED_NOTHING;
    }

    const char *call = strstr(at, "()  ");
    logged->index = index;
    if (text[0] == '#' && ucsd_starts_with(at, " in ")) {
        logged->has_address = true;
        logged->named.function =
            strcmp(at, " in ???") != 0 ? ucsd_keep(arena, at + strlen(" in ")) : NULL;
        return UCSD_LOGGED_FORTRAN;
    }
    if (text[0] == '#' || call == NULL || *at != ' ') {
        return UCSD_LOGGED_NOTHING;
    }
    logged->named.function = call > at + 1 && at[1] != '?'
                                 ? ucsd_strf(arena, "%.*s", (int)(call - at - 1), at + 1)
                                 : NULL;
    read_location(call + strlen("()  "), arena, &logged->named);
    return UCSD_LOGGED_NAMED;
}

static ucsd_logged_kind_t read_own_frame(const char *text, ucsd_arena_t *arena,
                                         ucsd_logged_t *logged)
{
    const char *hash = strchr(text, '#') ?: "#";

    if (!ucsd_read_own_frame(text, arena, &logged->named)) {
        return UCSD_LOGGED_NOTHING;
    }
    logged->index = (int)UCSD_MIN(strtoul(hash + 1, NULL, 10), (unsigned long)INT_MAX - 1);
    if (strstr(text, " build-id ") == NULL || logged->named.module == NULL) {
        return logged->identity.rank >= 0 ? UCSD_LOGGED_NAMED : UCSD_LOGGED_NOTHING;
    }
    logged->module = logged->named.module->path;
    logged->build_id = logged->named.module->build_id;
    logged->offset = logged->named.offset;
    logged->has_offset = true;
    return UCSD_LOGGED_RAW;
}

static bool read_signal(const char *text, ucsd_logged_t *logged)
{
    static const char fortran[] = "Program received signal SIG";
    const char *address = strstr(text, "at address");

    if (ucsd_starts_with(text, "Caught signal ")) {
        logged->signal =
            (int)(strtoul(text + strlen("Caught signal "), NULL, 10) % (UCSD_SIGNAL_MAX + 1));
    } else if (ucsd_starts_with(text, "Signal: ") && strrchr(text, '(') != NULL) {
        logged->signal = (int)(strtoul(strrchr(text, '(') + 1, NULL, 10) % (UCSD_SIGNAL_MAX + 1));
    } else if (ucsd_starts_with(text, fortran)) {
        for (int signo = 1; ucsd_signal_name(signo) != NULL; signo++) {
            logged->signal = ucsd_starts_with(text + strlen(fortran), ucsd_signal_name(signo))
                                 ? signo
                                 : logged->signal;
        }
    } else if (ucsd_starts_with(text, "Signal code: ")) {
        logged->was_sent = strstr(text, "(-") != NULL || strstr(text, "(0)") != NULL;
    } else if (!ucsd_starts_with(text, "Failing at address")) {
        return false;
    }
    if (address != NULL) {
        address += strlen("at address") + strspn(address + strlen("at address"), ": ");
        logged->has_address =
            read_hex(&address, &logged->address) || ucsd_starts_with(address, "(nil)");
    }
    return true;
}

ucsd_logged_t ucsd_read_logged(const char *text, ucsd_arena_t *arena)
{
    ucsd_logged_t blank = {.index = -1, .identity.rank = -1};

    text = read_identity(text, &blank);

    ucsd_logged_t logged = blank;
    logged.kind = ucsd_read_runtime_line(text, arena, &logged);
    if (logged.kind != UCSD_LOGGED_NOTHING) {
        return logged;
    }

    logged = blank;
    if (read_signal(text, &logged)) {
        logged.kind = UCSD_LOGGED_SIGNAL;
    } else if (ucsd_starts_with(text, "==== backtrace")) {
        logged.kind = UCSD_LOGGED_START;
        logged.tid = (pid_t)(strtoul(text + strcspn(text, DIGITS), NULL, 10) % INT_MAX);
    } else if (ucsd_starts_with(text, "=========") ||
               ucsd_starts_with(text, "*** End of error message")) {
        logged.kind = UCSD_LOGGED_END;
    } else if (ucsd_starts_with(text, "\tat ")) {
        logged.kind = UCSD_LOGGED_LOCATION;
        read_location(text + strlen("\tat "), arena, &logged.named);
    } else if (read_glibc_frame(text, arena, &logged)) {
        logged.kind = UCSD_LOGGED_GLIBC;
    } else {
        logged = blank;
        logged.kind =
            read_numbered_frame(text, arena, &logged) ?: read_own_frame(text, arena, &logged);
    }
    return logged;
}
