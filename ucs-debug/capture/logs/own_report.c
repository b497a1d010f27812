#include "capture/logs/own_report.h"

#include <stdlib.h>

/* What follows "  #12 ", or NULL. */
static const char *after_number(const char *line)
{
    line += strspn(line, " ");
    if (line[0] != '#' || strspn(line + 1, "0123456789") == 0) {
        return NULL;
    }
    line += 1 + strspn(line + 1, "0123456789");
    return line[0] == ' ' ? line + strspn(line, " ") : NULL;
}

static char *last_of(char *text, const char *part)
{
    char *last = NULL;

    for (; (text = strstr(text, part)) != NULL; text++) {
        last = text;
    }
    return last;
}

static bool read_module(char *text, ucsd_arena_t *arena, ucsd_frame_t *frame)
{
    char *plus = last_of(text, "+0x");
    ucsd_module_record_t *module = plus != NULL ? UCSD_NEW(arena, ucsd_module_record_t) : NULL;

    if (module != NULL) {
        *plus = '\0';
        module->path = text;
        frame->module = module;
        frame->offset = strtoull(plus + 1, NULL, 16);
    }
    return module != NULL;
}

static bool read_raw_frame(const char *line, ucsd_arena_t *arena, ucsd_frame_t *frame)
{
    const char *rest = after_number(line);

    if (rest == NULL || strstr(rest, " build-id ") == NULL) {
        return false;
    }

    char *text = ucsd_keep(arena, rest);
    char *id = last_of(text, " build-id ");
    *frame = (ucsd_frame_t){.method = strstr(id, "(guessed)") != NULL ? UCSD_METHOD_SCAN
                                                                      : UCSD_METHOD_CFI};
    *id = '\0';
    id += strlen(" build-id ");
    id[strspn(id, "0123456789abcdef")] = '\0';
    if (!read_module(text, arena, frame)) {
        return false;
    }
    ((ucsd_module_record_t *)frame->module)->build_id = id[0] != '\0' ? id : NULL;
    return true;
}

/* "function  file:line  module+0x1a2b (inlined)", where two spaces part the columns. */
static ucsd_frame_t read_named_frame(char *text, ucsd_arena_t *arena)
{
    static const char *const endings[] = {" (inlined)", " (guessed", " [c", " [a"};
    ucsd_frame_t frame = {.method = strstr(text, " (guessed") != NULL ? UCSD_METHOD_SCAN
                                                                      : UCSD_METHOD_CFI,
                          .is_inlined = strstr(text, " (inlined)") != NULL};
    char *place = strstr(text, "  ");

    if (place != NULL) {
        *place++ = '\0';
        place += strspn(place, " ");
        for (size_t i = 0; i < UCSD_COUNT(endings); i++) {
            *(strstr(place, endings[i]) ?: strchr(place, '\0')) = '\0';
        }
        *(strstr(place, "  ") ?: strchr(place, '\0')) = '\0';

        char *colon = strrchr(place, ':');
        if (colon != NULL && colon[1] != '\0' &&
            colon[1 + strspn(colon + 1, "0123456789")] == '\0') {
            *colon = '\0';
            frame.file = place;
            frame.line = (unsigned)strtoul(colon + 1, NULL, 10);
        } else {
            read_module(place, arena, &frame);
        }
    }
    frame.function = strcmp(text, "??") != 0 && !ucsd_starts_with(text, "0x") ? text : NULL;
    return frame;
}

bool ucsd_read_own_frame(const char *line, ucsd_arena_t *arena, ucsd_frame_t *frame)
{
    const char *rest = after_number(line);

    if (rest != NULL && !read_raw_frame(line, arena, frame)) {
        *frame = read_named_frame(ucsd_keep(arena, rest), arena);
    }
    return rest != NULL;
}

static void read_headline(ucsd_record_t *record, const char *line)
{
    static const struct {
        const char *start;
        ucsd_verdict_kind_t kind;
    } headlines[] = {{"Caught ", UCSD_VERDICT_CRASH},
                     {"Fatal error: ", UCSD_VERDICT_CRASH},
                     {"Network error: ", UCSD_VERDICT_NETWORK},
                     {"MPI error: ", UCSD_VERDICT_MPI_ERROR},
                     {"Giving up: ", UCSD_VERDICT_MPI_ERROR},
                     {"Exiting with ", UCSD_VERDICT_EXIT},
                     {"Hang: ", UCSD_VERDICT_HANG}};

    for (size_t i = 0; i < UCSD_COUNT(headlines) && record->headline == NULL; i++) {
        if (ucsd_starts_with(line, headlines[i].start)) {
            record->headline = ucsd_keep(&record->arena, line);
            record->message = record->headline + strlen(headlines[i].start);
            record->kind = headlines[i].kind;
        }
    }
    if (record->headline == NULL) {
        return;
    }

    const char *peer = strstr(record->headline, ", peer ");
    if (record->kind == UCSD_VERDICT_NETWORK && peer != NULL) {
        ucsd_endpoint_t *endpoint = UCSD_NEW(&record->arena, ucsd_endpoint_t);

        ucsd_format(endpoint->peer, sizeof(endpoint->peer), "%s", peer + strlen(", peer "));
        record->endpoint = endpoint;
        record->message =
            ucsd_strf(&record->arena, "%.*s", (int)strcspn(record->message, ","), record->message);
    }
    if (ucsd_starts_with(line, "Caught signal ")) {
        siginfo_t *info = UCSD_NEW(&record->arena, siginfo_t);

        info->si_signo =
            (int)(strtoul(line + strlen("Caught signal "), NULL, 10) % (UCSD_SIGNAL_MAX + 1));
        info->si_code = UCSD_SI_UNKNOWN;
        record->signal = info;
    }
}

void ucsd_read_own_line(ucsd_record_t *record, const char *line)
{
    if (record->threads.count == 0) {
        ucsd_checked(ucsd_vector_push(&record->threads,
                                      &(ucsd_thread_record_t){.tid = record->identity.pid}));
    }

    ucsd_trace_t *trace = ucsd_record_trace(record);
    const char *rest = after_number(line);
    ucsd_frame_t frame;
    if (record->headline == NULL) {
        read_headline(record, line);
    } else if (ucsd_starts_with(line, "Probable cause: ") ||
               ucsd_starts_with(line, "Usual cause: ")) {
        record->cause.text = ucsd_keep(&record->arena, strchr(line, ':') + strlen(": "));
    } else if (ucsd_starts_with(line, "Try: ")) {
        record->cause.remedy = ucsd_keep(&record->arena, line + strlen("Try: "));
    } else if (ucsd_starts_with(line, "This is a child process")) {
        record->child_of = (pid_t)strtol(strrchr(line, ' '), NULL, 10);
    } else if (rest != NULL && trace->count > 0 && strtoul(strchr(line, '#') + 1, NULL, 10) == 0) {
        record->has_more_threads = true;
    } else if (rest != NULL && !record->has_more_threads && trace->count < UCSD_STACK_FRAMES_MAX) {
        ucsd_read_own_frame(line, &record->arena, &frame);
        trace->frames = ucsd_grow(&record->arena, trace->frames, trace->count, sizeof(frame));
        trace->frames[trace->count++] = frame;
    }
}
