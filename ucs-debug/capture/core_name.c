#include "capture/core_name.h"

#include <sys/utsname.h>

static const char *read_line(ucsd_record_t *record, const char *path)
{
    UCSD_AUTO(ucsd_fd_cleanup) int fd = ucsd_open(path);
    char line[256] = "";

    ucsd_read_all(fd, line, sizeof(line) - 1);
    return ucsd_record_text(record, "%.*s", (int)strcspn(line, "\n"), line);
}

/* As in core(5). */
static const char *expand(ucsd_record_t *record, char specifier)
{
    pid_t pid = record->identity.pid;
    pid_t tid = ucsd_record_thread(record, 0)->tid;
    struct utsname system;

    switch (specifier) {
    case '%':
        return "%";
    case 'p':
        return ucsd_record_text(record, "%d", pid);
    case 'i':
        return ucsd_record_text(record, "%d", tid);
    case 'u':
        return ucsd_record_text(record, "%u", getuid());
    case 'g':
        return ucsd_record_text(record, "%u", getgid());
    case 's':
        return ucsd_record_text(record, "%d", record->signal->si_signo);
    case 'h':
        return uname(&system) == 0 ? ucsd_record_text(record, "%s", system.nodename) : "*";
    case 'e':
        return read_line(record, ucsd_record_text(record, "/proc/%d/task/%d/comm", pid, tid));
    default:
        return "*";
    }
}

const char *ucsd_predict_core(ucsd_record_t *record)
{
    const char *pattern = read_line(record, "/proc/sys/kernel/core_pattern");
    const char *path =
        pattern[0] == '/' ? "" : ucsd_record_text(record, "%s/", record->directory ?: ".");

    if (pattern[0] == '|') {
        return ucsd_record_text(record, "%.*s", (int)strcspn(pattern, " "), pattern);
    }
    for (const char *at = pattern; *at != '\0'; at++) {
        bool is_specifier = at[0] == '%' && at[1] != '\0';

        path = is_specifier ? ucsd_record_text(record, "%s%s", path, expand(record, *++at))
                            : ucsd_record_text(record, "%s%c", path, *at);
    }
    if (strstr(pattern, "%p") == NULL &&
        strcmp(read_line(record, "/proc/sys/kernel/core_uses_pid"), "1") == 0) {
        path = ucsd_record_text(record, "%s.%d", path, record->identity.pid);
    }

    const char *folder = ucsd_record_text(record, "%.*s/", ucsd_dirname_length(path), path);
    bool can_be_written = strchr(folder, '*') != NULL || access(folder, W_OK) == 0;
    return pattern[0] != '\0' && can_be_written ? path : NULL;
}
