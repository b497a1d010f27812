#include "protocol/torchrun.h"

#include "base/lineage.h"
#include "base/text.h"
#include "protocol/launchers.h"

#define WRAPPERS_MAX 16
#define WORDS_MAX    16

static bool is_torchrun_module(const char *name)
{
    static const char *const modules[] = {UCSD_TORCHRUN_NAME, "torch.distributed.launch", NULL};

    return ucsd_is_one_of(name, modules);
}

/* Python's options end at a script, at -m MODULE or at -c COMMAND. Letters may share a dash. */
size_t ucsd_torchrun_word(char *const *argv)
{
    if (argv == NULL || argv[0] == NULL || strstr(ucsd_basename(argv[0]), "python") == NULL) {
        return 0;
    }
    for (size_t i = 1; argv[i] != NULL; i++) {
        if (argv[i][0] != '-') {
            return strcmp(ucsd_basename(argv[i]), "torchrun") == 0 ? i : 0;
        }

        const char *letter = argv[i] + strcspn(argv[i], "cmWX");
        if (argv[i][1] == '-' || *letter == '\0') {
            continue;
        }

        const char *value = letter[1] != '\0' ? letter + 1 : argv[++i];
        if (value == NULL || *letter == 'c') {
            return 0;
        }
        if (*letter == 'm') {
            return is_torchrun_module(value) ? i : 0;
        }
    }
    return 0;
}

bool ucsd_is_torchrun(pid_t pid)
{
    UCSD_AUTO(ucsd_fd_cleanup) int fd = ucsd_proc_open(pid, "cmdline");
    char *words[WORDS_MAX + 1] = {NULL};
    char text[1024];
    size_t size = ucsd_read_all(fd, text, sizeof(text) - 1);

    text[size] = '\0';
    for (size_t at = 0, count = 0; at < size && count < WORDS_MAX; at += strlen(text + at) + 1) {
        words[count++] = text + at;
    }
    return ucsd_torchrun_word(words) != 0;
}

static bool is_wrapper(pid_t pid)
{
    static const char *const names[] = {UCSD_WRAPPER_NAMES};

    return ucsd_proc_runs_one_of(pid, names);
}

bool ucsd_is_worker(pid_t pid)
{
    if (!ucsd_proc_file_has(pid, "environ", UCSD_WORKER_VARIABLE "=") || is_wrapper(pid)) {
        return false;
    }

    pid_t above = ucsd_proc_parent(pid);
    int wrappers = 0;
    for (; wrappers < WRAPPERS_MAX && is_wrapper(above); wrappers++) {
        above = ucsd_proc_parent(above);
    }
    return ucsd_is_torchrun(above) &&
           (wrappers == 0 || ucsd_proc_file_has(pid, "maps", "/libtorch"));
}
