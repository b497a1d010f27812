#include "base/output.h"

#include "base/sys.h"
#include "base/text.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

/* A reader that takes nothing for this long is not going to, and the process has to end. */
#define PATIENCE (3 * UCSD_SECOND)

/* Open MPI reads this much of a pipe at a time, and may put another rank's output after it. */
#define LAUNCHER_BLOCK 4096

static bool may_be_torn(int fd, size_t length)
{
    struct stat status;
    int pending;

    return syscall(SYS_ioctl, fd, FIONREAD, &pending) == 0 &&
           (size_t)pending + length > LAUNCHER_BLOCK && syscall(SYS_fstat, fd, &status) == 0 &&
           S_ISFIFO(status.st_mode);
}

static void pace(ucsd_output_t *output, size_t length)
{
    while (output->pacing_left > 0 && may_be_torn(output->fd, length)) {
        ucsd_time_t start = ucsd_now();

        syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = 1000000}, NULL);
        output->pacing_left -= (int)UCSD_MIN(UCSD_MAX(ucsd_now() - start, 1), output->pacing_left);
    }
}

static bool wait_until_writable(const ucsd_output_t *output)
{
    struct pollfd stream = {.fd = output->fd, .events = POLLOUT};
    ucsd_time_t deadline = ucsd_deadline(output->is_patient ? UCSD_NEVER : PATIENCE);
    long ready;

    do {
        struct timespec left = ucsd_time_left(deadline);
        ready = syscall(SYS_ppoll, &stream, 1L, &left, NULL, 0L);
    } while (ready < 0 && errno == EINTR);

    /* Where polling itself is refused, writing is still worth a try. */
    return ready < 0 || stream.revents == POLLOUT;
}

static void write_line(ucsd_output_t *output, const char *format, va_list args)
{
    char raw[UCSD_LINE_MAX];
    char printable[UCSD_LINE_MAX];

    if (output->is_stuck) {
        return;
    }

    ucsd_text_t text = ucsd_text_init(raw, sizeof(raw));
    ucsd_text_add(&text, "%s", output->prefix);
    ucsd_text_vadd(&text, format, args);

    ucsd_text_t line = ucsd_text_init(printable, sizeof(printable));
    ucsd_text_add_printable(&line, raw);
    printable[line.length] = '\n';
    pace(output, line.length + 1);
    output->is_stuck =
        !wait_until_writable(output) || !ucsd_write_all(output->fd, printable, line.length + 1);
}

void ucsd_output_line(ucsd_output_t *output, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    write_line(output, format, args);
    va_end(args);
}

ucs_status_t ucsd_fail(ucs_status_t status, const char *format, ...)
{
    ucsd_output_t output = {.fd = STDERR_FILENO, .prefix = "ucs-debug: "};
    va_list args;

    va_start(args, format);
    write_line(&output, format, args);
    va_end(args);
    return status;
}
