#include "job/terminal.h"

#include <pty.h>
#include <string.h>
#include <unistd.h>

bool ucsd_terminal_open(ucsd_terminal_t *terminal, int real, int ends[2])
{
    if (tcgetattr(real, &terminal->modes) != 0 ||
        openpty(&ends[0], &ends[1], NULL, &terminal->modes, NULL) != 0) {
        return false;
    }
    terminal->real = real;
    terminal->master = ends[0];
    ucsd_terminal_match_size(terminal);
    return true;
}

static bool has_changed(int fd, const struct termios *known, struct termios *modes)
{
    return tcgetattr(fd, modes) == 0 &&
           (modes->c_iflag != known->c_iflag || modes->c_oflag != known->c_oflag ||
            modes->c_lflag != known->c_lflag ||
            memcmp(modes->c_cc, known->c_cc, sizeof(modes->c_cc)) != 0);
}

/* The modes of a terminal belong to whoever is in its foreground. */
static bool is_in_background(int fd)
{
    pid_t foreground = tcgetpgrp(fd);

    return foreground > 0 && foreground != getpgrp();
}

void ucsd_terminal_match_modes(ucsd_terminal_t *terminal)
{
    struct termios modes = {0};

    if (has_changed(terminal->master, &terminal->modes, &modes)) {
        modes.c_cflag = terminal->modes.c_cflag; /* a serial line keeps its speed and parity */
        if (!is_in_background(terminal->real) && tcsetattr(terminal->real, TCSANOW, &modes) == 0) {
            terminal->modes = modes;
        }
    } else if (has_changed(terminal->real, &terminal->modes, &modes) &&
               tcsetattr(terminal->master, TCSANOW, &modes) == 0) {
        terminal->modes = modes;
    }
}

void ucsd_terminal_match_size(const ucsd_terminal_t *terminal)
{
    struct winsize size;

    if (ioctl(terminal->real, TIOCGWINSZ, &size) == 0) {
        ioctl(terminal->master, TIOCSWINSZ, &size);
    }
}

size_t ucsd_terminal_undo_returns(const ucsd_terminal_t *terminal, char *bytes, size_t size)
{
    size_t kept = 0;

    if ((terminal->modes.c_oflag & (OPOST | ONLCR)) != (OPOST | ONLCR)) {
        return size;
    }
    for (size_t i = 0; i < size; i++) {
        if (bytes[i] != '\r' || i + 1 == size || bytes[i + 1] != '\n') {
            bytes[kept++] = bytes[i];
        }
    }
    return kept;
}
