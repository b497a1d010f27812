/*
 * These logs have no build-ids, so a binary is checked against the addresses: each caller's must
 * follow a call. Lines wait in a window, so that one frame that fails protects those before it.
 */
#include "capture/logs/symbolizer.h"

#include "capture/logs/labels.h"
#include "capture/logs/prefix.h"
#include "model/trace.h"

#include <poll.h>
#include <stdlib.h>

#define BUFFER_SIZE     ((size_t)1 << 20)
#define FRAME_LINE_MAX  ((size_t)8192)
#define WINDOW_LINES    1024
#define WINDOW_BYTES    ((size_t)4 << 20)
#define PLAIN_LINES_MAX 256
#define STREAMS         4096
#define BASES           256
#define IDLE_TIME       200

/* The resolver remembers each address, so it starts afresh after this many. */
#define LOOKUPS_MAX 200000

/*
 * Lines of several processes may be mixed in one stream, so a frame's index says which one it
 * follows. These have a bit for each index; frames without one are counted.
 */
typedef struct {
    uint64_t signal_returns;
    uint64_t ucx_entries;  /* ucs_handle_error */
    uint64_t ucx_handlers; /* the unnamed frames of libucs above that */
    int count;
} stream_t;

typedef struct {
    ucsd_symbolizer_t *symbolizer;
    ucsd_resolver_t resolver;
    size_t lookups;
    ucsd_arena_t window_arena;
    ucsd_list_t window;
    size_t window_bytes;
    size_t plain_count; /* of the lines at its end that are part of no trace */
    bool is_in_long_line;
    stream_t streams[STREAMS];
    ucsd_labels_t labels;
    ucsd_log_binary_t *executable;
    uint64_t last_return;
    uint64_t bases[BASES]; /* where the executable was loaded, in the latest processes */
    size_t base_count;
    size_t untied_count, unplaced_count;
    int untagged_open; /* traces */
    bool is_stopped;
} run_t;

/* Without colour codes and the line ending, and with no NUL. */
static char *clean(const char *bytes, size_t length, char copy[FRAME_LINE_MAX])
{
    size_t kept = 0;

    for (size_t i = 0; i < length; i++) {
        if (bytes[i] == '\033' && i + 1 < length && bytes[i + 1] == '[') {
            for (i += 2; i < length && bytes[i] < '@'; i++) {
            }
        } else if (bytes[i] != '\0' && bytes[i] != '\r' && bytes[i] != '\n') {
            copy[kept++] = bytes[i];
        }
    }
    copy[kept] = '\0';
    return copy + ucsd_byte_order_mark_length(copy);
}

static bool is_signal_return(ucsd_log_line_t *line, bool may_end_handler)
{
    const ucsd_logged_t *logged = &line->logged;

    if (line->is_located) {
        return ucsd_arch_is_signal_return(&line->binary->space, line->offset);
    }

    /* Without that libc, it is known by its place. */
    return may_end_handler && logged->module != NULL &&
           ucsd_module_is(&(ucsd_module_record_t){.path = logged->module}, UCSD_LIBRARY_LIBC) &&
           (logged->symbol == NULL || strstr(logged->symbol, "sigaction") != NULL ||
            strstr(logged->symbol, "killpg") != NULL);
}

/* A stream of one process has one trace at a time. A mixed one cannot forget what any has shown. */
static void remember(uint64_t *bits, uint64_t bit, bool is_set, bool may_be_mixed)
{
    *bits = is_set ? *bits | bit : may_be_mixed ? *bits : *bits & ~bit;
}

/* A line whose label may be another rank's is placed by its code and by the open labels. */
static void place_torn_frame(run_t *run, ucsd_log_line_t *line)
{
    bool is_no_call = line->is_located && !ucsd_log_binary_follows_call(line->binary, line->offset);
    ucsd_place_t place = ucsd_labels_settle(&run->labels, line->logged.index,
                                            is_signal_return(line, false) ? UCSD_PLACE_SIGNAL_RETURN
                                            : is_no_call                  ? UCSD_PLACE_INTERRUPTED
                                                                          : UCSD_PLACE_EITHER);

    line->is_signal_return = place == UCSD_PLACE_SIGNAL_RETURN;
    line->is_interrupted = place == UCSD_PLACE_INTERRUPTED;
    line->is_unplaced = line->is_located &&
                        (place == UCSD_PLACE_EITHER || (place == UCSD_PLACE_CALLER && is_no_call));
    line->offset -= line->is_located && place == UCSD_PLACE_CALLER;
}

/*
 * backtrace() gives return addresses, except for the frame that a signal interrupted. That follows
 * the return from the signal or, where UCX has left that out, UCX's handler.
 */
static void place_whole_frame(run_t *run, ucsd_log_line_t *line)
{
    ucsd_logged_t *logged = &line->logged;
    stream_t *stream = &run->streams[line->stream % STREAMS];
    int index = logged->index >= 0 ? logged->index : stream->count;
    uint64_t bit = index < 64 ? UCSD_BIT(index) : 0;
    bool is_ucx = ucsd_starts_with(ucsd_basename(logged->module ?: ""), "libucs.");
    bool follows_handler = (stream->ucx_handlers & bit >> 1) != 0;
    bool may_be_mixed = line->stream == 0 && logged->index >= 0;
    bool follows_return = line->has_label && index != stream->count
                              ? index > 0 && index == run->labels.interrupted
                              : (stream->signal_returns & bit >> 1) != 0;

    line->is_signal_return = is_signal_return(line, index == 0 || follows_handler);
    line->is_interrupted =
        !line->is_signal_return && (follows_return || (follows_handler && !is_ucx));
    if (line->is_located && !line->is_signal_return && !line->is_interrupted) {
        if (ucsd_log_binary_follows_call(line->binary, line->offset)) {
            line->offset--;
        } else if (index > 0 && !is_ucx) {
            line->binary->problem =
                "a caller's address in the log follows no call there, so it is another build";
        }
    }

    if (line->has_label) {
        ucsd_labels_close(&run->labels, index, line->is_signal_return);
    }

    /* Between tags, a line may lose its index to another rank's line. */
    logged->index = line->stream != 0 ? index : logged->index;
    stream->count = may_be_mixed ? stream->count : UCSD_MIN(index, INT_MAX - 2) + 1;
    remember(&stream->signal_returns, bit, line->is_signal_return, may_be_mixed);
    remember(&stream->ucx_entries, bit, strcmp(logged->symbol ?: "", "ucs_handle_error") == 0,
             may_be_mixed);
    remember(&stream->ucx_handlers, bit,
             is_ucx && logged->symbol == NULL &&
                 ((stream->ucx_entries | stream->ucx_handlers) & bit >> 1) != 0,
             may_be_mixed);
}

static void place_glibc_frame(run_t *run, ucsd_log_line_t *line)
{
    ucsd_log_binaries_t *binaries = &run->symbolizer->binaries;
    const ucsd_logged_t *logged = &line->logged;

    line->binary =
        logged->module != NULL ? ucsd_log_binary_find(binaries, logged->module, NULL) : NULL;
    line->is_located = line->binary != NULL &&
                       ucsd_log_binary_locate(binaries, line->binary, logged, &line->offset);
    line->is_torn = logged->identity.rank < 0 && (line->has_label || logged->index < 0) &&
                    ucsd_labels_are_in_doubt(&run->labels, logged->index);
    (line->is_torn ? place_torn_frame : place_whole_frame)(run, line);
}

/* Each main thread ends in the entry point, whose place in its page tells where the program is. */
static void learn_base(run_t *run, uint64_t return_address)
{
    if (run->last_return != 0 && return_address >= run->last_return &&
        (return_address - run->last_return) % ucsd_page_size() == 0) {
        run->bases[run->base_count++ % BASES] = return_address - run->last_return;
    }
}

static void examine(run_t *run, ucsd_log_line_t *line)
{
    const ucsd_logged_t *logged = &line->logged;

    if (logged->kind == UCSD_LOGGED_GLIBC) {
        place_glibc_frame(run, line);
    } else if (logged->kind == UCSD_LOGGED_RAW) {
        line->binary =
            ucsd_log_binary_find(&run->symbolizer->binaries, logged->module, logged->build_id);
        line->offset = logged->offset;
        line->is_located = line->binary != NULL;
    } else if (logged->kind == UCSD_LOGGED_FORTRAN) {
        learn_base(run, logged->address + 1);
    } else if (logged->kind == UCSD_LOGGED_START) {
        run->untagged_open += line->stream == 0;
    } else if (logged->kind == UCSD_LOGGED_END &&
               (line->stream != 0 || --run->untagged_open <= 0)) {
        run->streams[line->stream % STREAMS] = (stream_t){0};
        run->untagged_open = UCSD_MAX(run->untagged_open, 0);
    }
}

static void place_in_executable(run_t *run, ucsd_log_line_t *line)
{
    ucsd_log_binary_t *executable = run->executable;
    uint64_t address = line->logged.address;

    for (size_t i = 0; executable != NULL && i < UCSD_MIN(run->base_count, (size_t)BASES); i++) {
        uint64_t base = run->bases[i];

        if ((base == 0) == (executable->image.header.e_type == ET_EXEC) && address >= base &&
            ucsd_log_binary_has_code_at(executable, address - base)) {
            line->binary = executable;
            line->offset = address - base;
            line->is_located = true;
        }
    }
}

static void explain(ucsd_log_binary_t *binary, const char *problem)
{
    if (!binary->was_explained) {
        ucsd_warn("frames in %s are not resolved: %s", binary->named, problem);
    }
    binary->was_explained = true;
}

static void resolve(run_t *run, ucsd_log_line_t *line, bool has_location)
{
    const ucsd_logged_t *logged = &line->logged;
    ucsd_frame_t *frame =
        ucsd_checked(ucsd_arena_copy(&run->window_arena, &logged->named, sizeof(*frame)));

    line->frames = (ucsd_trace_t){frame, 1, UCSD_STEP_END};
    run->unplaced_count += line->is_unplaced;
    if (logged->kind == UCSD_LOGGED_NAMED || has_location || line->is_unplaced) {
        return;
    }
    if (logged->kind == UCSD_LOGGED_FORTRAN) {
        place_in_executable(run, line);
    }

    ucsd_log_binary_t *binary = line->binary;
    frame->method = frame->method ?: UCSD_METHOD_CFI;
    frame->module = binary != NULL ? &binary->record : NULL;
    frame->offset = line->is_located ? line->offset : logged->offset;
    run->untied_count += binary == NULL || (!line->is_located && binary->problem == NULL);

    /* With a build-id, a debug file can stand in for the binary. */
    if (binary != NULL && line->is_located &&
        (binary->problem == NULL || logged->build_id != NULL)) {
        ucsd_trace_t named = ucsd_resolve_again(&run->resolver, &line->frames);

        run->lookups++;
        line->is_resolved = named.count > 0 && (named.frames->function != logged->named.function ||
                                                ucsd_frame_has_line(named.frames));
        line->frames = named;
    }
    if (binary != NULL && binary->problem != NULL && !line->is_resolved) {
        explain(binary, binary->problem);
        *frame = (ucsd_frame_t){.function = logged->symbol,
                                .module = &binary->record,
                                .method = UCSD_METHOD_CFI,
                                .offset = logged->symbol == NULL ? logged->offset : 0};
        line->frames = (ucsd_trace_t){frame, 1, UCSD_STEP_END};
    }
}

/* Whether gfortran has given the frame at @a index its line, in the next line of that process. */
static bool has_own_location(const run_t *run, size_t index)
{
    const ucsd_log_line_t *frame = run->window.items[index];

    for (size_t i = index + 1; frame->logged.named.function != NULL && i < run->window.count; i++) {
        const ucsd_log_line_t *line = run->window.items[i];

        if (line->stream == frame->stream && line->logged.kind != UCSD_LOGGED_NOTHING) {
            return line->logged.kind == UCSD_LOGGED_LOCATION && line->logged.named.line != 0;
        }
    }
    return false;
}

static void pass_on(run_t *run, const ucsd_log_line_t *line)
{
    run->is_stopped = run->is_stopped || !run->symbolizer->on_line(line, run->symbolizer->arg);
}

static void drain(run_t *run)
{
    UCSD_FOR_EACH (ucsd_log_line_t, line, &run->window) {
        if (line->logged.kind >= UCSD_LOGGED_GLIBC && line->logged.kind <= UCSD_LOGGED_NAMED) {
            resolve(run, line,
                    line->logged.kind == UCSD_LOGGED_FORTRAN && has_own_location(run, line_index));
        }
        pass_on(run, line);
    }
    ucsd_arena_release(&run->window_arena);
    run->window = (ucsd_list_t){0};
    run->window_bytes = run->plain_count = 0;
    if (run->lookups > LOOKUPS_MAX) {
        ucsd_resolver_release(&run->resolver);
        run->lookups = 0;
    }
}

static void parse(run_t *run, ucsd_log_line_t *line)
{
    char copy[FRAME_LINE_MAX];
    char *cleaned = clean(line->bytes, line->length, copy);
    unsigned open_before = run->labels.open_count;
    int rank = -1;

    /* "[12] " is hydra's tag, unless Open MPI's lines are being torn. */
    bool starts_with_label = run->labels.doubt_left > 0 && ucsd_label_at(cleaned) >= 0;
    const char *text = starts_with_label ? cleaned : ucsd_remove_tags(cleaned, &rank);
    text = rank < 0 ? ucsd_labels_read(&run->labels, text) : text;
    line->has_label = run->labels.open_count > open_before;
    ucsd_identity_t *identity = &line->logged.identity;

    line->logged = ucsd_read_logged(text, &run->window_arena);
    run->window_bytes += line->length;

    /* NCCL numbers the ranks of each process group anew. */
    if (identity->rank < 0 || (line->logged.kind == UCSD_LOGGED_TIMEOUT && rank >= 0)) {
        identity->rank = rank;
    }
    if (identity->rank >= 0) {
        line->stream = (uint64_t)identity->rank + 1;
    } else if (identity->host[0] != '\0') {
        line->stream = ucsd_hash((uint64_t)identity->pid, identity->host, strlen(identity->host)) |
                       UCSD_BIT(63);
    }
}

static void take_line(run_t *run, const char *bytes, size_t length, bool is_whole)
{
    ucsd_log_line_t line = {.bytes = bytes, .length = length};

    if (is_whole && length < FRAME_LINE_MAX && ucsd_may_be_logged(bytes, length)) {
        parse(run, &line);
    }
    if (line.logged.kind == UCSD_LOGGED_NOTHING && run->window.count == 0) {
        pass_on(run, &line);
    } else {
        line.bytes = ucsd_checked(ucsd_arena_copy(&run->window_arena, bytes, length));
        examine(run, &line);
        ucsd_list_add(&run->window, &run->window_arena,
                      ucsd_checked(ucsd_arena_copy(&run->window_arena, &line, sizeof(line))));
        run->window_bytes += length;
        run->plain_count = line.logged.kind == UCSD_LOGGED_NOTHING ? run->plain_count + 1 : 0;
    }

    /* Between two traces if that can be, so that each is checked whole. */
    bool is_between = line.logged.kind == UCSD_LOGGED_END || line.logged.kind == UCSD_LOGGED_SIGNAL;
    if (run->plain_count > PLAIN_LINES_MAX || run->window_bytes > WINDOW_BYTES ||
        run->window.count > (is_between ? WINDOW_LINES : 8 * WINDOW_LINES)) {
        drain(run);
    }
}

/* Returns how much of the buffer is used up. A line that fills it is passed on in parts. */
static size_t take_lines(run_t *run, const char *buffer, size_t size, bool is_last)
{
    size_t start = 0;

    for (const char *end;
         !run->is_stopped && (end = memchr(buffer + start, '\n', size - start)) != NULL;) {
        take_line(run, buffer + start, (size_t)(end + 1 - buffer) - start, !run->is_in_long_line);
        run->is_in_long_line = false;
        start = (size_t)(end + 1 - buffer);
    }
    if (start < size && (is_last || size - start >= FRAME_LINE_MAX)) {
        take_line(run, buffer + start, size - start, is_last && !run->is_in_long_line);
        run->is_in_long_line = true;
        return size;
    }
    return start;
}

static bool read_all(run_t *run, int fd, char *buffer)
{
    ssize_t count = 1;

    for (size_t held = 0; count != 0 && !run->is_stopped;) {
        if (poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, IDLE_TIME) == 0) {
            drain(run);
            run->symbolizer->on_idle(run->symbolizer->arg);
            poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, -1);
        }
        count = read(fd, buffer + held, BUFFER_SIZE - held);
        if (count < 0 && errno != EINTR && errno != EAGAIN) {
            return false;
        }

        held += (size_t)UCSD_MAX(count, 0);
        size_t used = take_lines(run, buffer, held, count == 0);
        memmove(buffer, buffer + used, held -= used);
    }
    return true;
}

bool ucsd_symbolize(ucsd_symbolizer_t *symbolizer, int fd)
{
    UCSD_AUTO(ucsd_arena_release) ucsd_arena_t arena = {0};
    run_t *run = UCSD_NEW(&arena, run_t);

    run->symbolizer = symbolizer;
    run->resolver =
        (ucsd_resolver_t){.config = symbolizer->config, .executable = -1, .has_lone_frames = true};
    if (symbolizer->executable != NULL &&
        (run->executable =
             ucsd_log_binary_find(&symbolizer->binaries, symbolizer->executable, NULL)) != NULL) {
        run->last_return = ucsd_log_binary_last_return(run->executable);
        if (run->executable->problem != NULL) {
            explain(run->executable, run->executable->problem);
        }
    }

    bool succeeded = read_all(run, fd, UCSD_NEW_ARRAY(&arena, char, BUFFER_SIZE));
    UCSD_KEEP_ERRNO();
    drain(run);
    ucsd_resolver_release(&run->resolver);
    if (run->untied_count > 0) {
        ucsd_warn(
            "%zu addresses cannot be tied to a module, and are not resolved%s", run->untied_count,
            symbolizer->executable == NULL ? "; for those of gfortran, name the program with -e"
                                           : "");
    }
    if (run->unplaced_count > 0) {
        ucsd_warn("%zu frames are not resolved, since the lines of several ranks are torn and "
                  "their line would be a guess; mpirun's --tag-output prevents that",
                  run->unplaced_count);
    }
    return succeeded;
}
