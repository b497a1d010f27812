/*
 * sys.stdout is a TextIOWrapper, which collects text, around a BufferedWriter, which collects
 * bytes, around a FileIO. No header has their structures. They are the same from 3.9 to 3.14, and
 * each holds a count or a limit against which we check what we read.
 */
#include "capture/python/streams.h"

#include "capture/python/objects.h"
#include "capture/python/probe.h"

enum {
    TEXT_BUFFER = 32,
    TEXT_PENDING = 136, /* bytes, a str in ASCII, or a list of those */
    TEXT_PENDING_SIZE = 144,
    BUFFERED_RAW = 16,
    BUFFERED_DATA = 56,
    BUFFERED_START = 88,
    BUFFERED_END = 96,
    BUFFERED_SIZE = 120,
    FILE_DESCRIPTOR = 16
};

/* Python passes its text on once it has 8 KiB, unless the program has asked for more. */
#define PIECES_MAX 65536

static bool is_a(const ucsd_python_t *python, uint64_t object, const char *class)
{
    return ucsd_py_is_instance(python, object, class);
}

static void append(const ucsd_python_t *python, ucsd_tail_t *tail, uint64_t data, uint64_t size)
{
    for (uint64_t i = size - UCSD_MIN(size, sizeof(tail->text)); i < size; i++) {
        tail->text[tail->length++ % sizeof(tail->text)] = (char)ucsd_py_read(python, data + i, 1);
    }
}

static void add_buffered(const ucsd_python_t *python, ucsd_tail_t *tail, uint64_t writer)
{
    int64_t start = (int64_t)ucsd_py_word(python, writer + BUFFERED_START);
    int64_t end = (int64_t)ucsd_py_word(python, writer + BUFFERED_END);

    if (start >= 0 && start < end && end <= (int64_t)ucsd_py_word(python, writer + BUFFERED_SIZE)) {
        append(python, tail, ucsd_py_word(python, writer + BUFFERED_DATA) + (uint64_t)start,
               (uint64_t)(end - start));
    }
}

static void add_pending(const ucsd_python_t *python, ucsd_tail_t *tail, uint64_t wrapper)
{
    uint64_t pending = ucsd_py_word(python, wrapper + TEXT_PENDING);
    bool is_list = is_a(python, pending, "list");
    uint64_t items =
        is_list ? ucsd_py_word(python, pending + UCSD_PY_LIST_ITEMS) : wrapper + TEXT_PENDING;
    uint64_t count = is_list ? UCSD_MIN(ucsd_py_size(python, pending), (uint64_t)PIECES_MAX) : 1;
    uint64_t size = 0;

    for (uint64_t i = 0; i < count; i++) {
        size += ucsd_py_size(python, ucsd_py_word(python, items + i * sizeof(uint64_t)));
    }
    if (size == 0 || size != ucsd_py_word(python, wrapper + TEXT_PENDING_SIZE)) {
        return;
    }
    for (uint64_t i = 0; i < count; i++) {
        uint64_t piece = ucsd_py_word(python, items + i * sizeof(uint64_t));
        uint64_t data = is_a(python, piece, "str") ? python->layout.ascii_data : UCSD_PY_BYTES_DATA;

        append(python, tail, piece + data, ucsd_py_size(python, piece));
    }
}

static void add_stream(const ucsd_python_t *python, uint64_t wrapper, ucsd_clues_t *clues)
{
    uint64_t writer = ucsd_py_word(python, wrapper + TEXT_BUFFER);
    bool is_buffered = is_a(python, writer, "_io.BufferedWriter");
    uint64_t file = is_buffered ? ucsd_py_word(python, writer + BUFFERED_RAW) : writer;
    int fd = ucsd_py_int(python, file + FILE_DESCRIPTOR);

    if (!is_a(python, wrapper, "_io.TextIOWrapper") || !is_a(python, file, "_io.FileIO") ||
        (fd != STDOUT_FILENO && fd != STDERR_FILENO)) {
        return;
    }

    ucsd_tail_t *tail = fd == STDOUT_FILENO ? &clues->out : &clues->err;
    uint64_t written = tail->length;
    if (is_buffered) {
        add_buffered(python, tail, writer);
    }
    add_pending(python, tail, wrapper);
    if (tail->length > written) {
        tail->written_at = clues->time;
    }
}

void ucsd_python_add_unflushed(const ucsd_capture_t *capture, ucsd_clues_t *clues)
{
    /* A program that has put an object of its own there often passes the text on to the first. */
    static const char *const names[][2] = {{"__stdout__", "stdout"}, {"__stderr__", "stderr"}};
    const ucsd_python_reading_t *reading = capture->python;
    const ucsd_python_t *python = &reading->python;

    for (size_t i = 0; reading->sys != 0 && i < UCSD_COUNT(names); i++) {
        uint64_t first = ucsd_py_dict_item(python, reading->sys, names[i][0]);
        uint64_t current = ucsd_py_dict_item(python, reading->sys, names[i][1]);

        add_stream(python, first, clues);
        if (current != first) {
            add_stream(python, current, clues);
        }
    }
}
