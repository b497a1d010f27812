/*
 * Times commands against each other. They take turns, round after round, since a machine's speed
 * drifts by more than they may differ. Each gets a line: the median milliseconds of wall time and
 * of CPU, and the peak MB of its largest process.
 *
 *   bench-compare ROUNDS COPIES BEFORE INPUT [-- [VARIABLE=VALUE...] COMMAND...]...
 *
 * COPIES of a command start at once and count as one run. The shell runs BEFORE ahead of each run,
 * unless it is empty. INPUT is their standard input.
 */
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define COMMANDS_MAX  8
#define VARIABLES_MAX 8
#define ROUNDS_MAX    10001

typedef struct {
    char *environment[VARIABLES_MAX + 1];
    char **arguments;
    double wall[ROUNDS_MAX];
    double cpu[ROUNDS_MAX];
    long peak;
} command_t;

static double now(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e3 + (double)time.tv_nsec / 1e6;
}

static double milliseconds(struct timeval time)
{
    return (double)time.tv_sec * 1e3 + (double)time.tv_usec / 1e3;
}

static void run(command_t *command, long round, long copies,
                const posix_spawn_file_actions_t *files)
{
    double start = now();
    struct rusage usage;
    pid_t pid;

    for (long i = 0; i < copies; i++) {
        errno = posix_spawnp(&pid, command->arguments[0], files, NULL, command->arguments,
                             command->environment);
        if (errno != 0) {
            perror(command->arguments[0]);
            exit(EXIT_FAILURE);
        }
    }
    while (wait4(-1, NULL, 0, &usage) > 0) {
        command->cpu[round] += milliseconds(usage.ru_utime) + milliseconds(usage.ru_stime);
        command->peak = usage.ru_maxrss > command->peak ? usage.ru_maxrss : command->peak;
    }
    command->wall[round] = now() - start;
}

static int compare(const void *left, const void *right)
{
    return (*(const double *)left > *(const double *)right) -
           (*(const double *)left < *(const double *)right);
}

static double median(double *values, long count)
{
    qsort(values, (size_t)count, sizeof(*values), compare);
    return values[count / 2];
}

static size_t read_commands(char **words, command_t *commands)
{
    size_t count = 0;

    while (*words != NULL && count < COMMANDS_MAX) {
        command_t *command = &commands[count++];

        *words++ = NULL; /* the "--" ends the command before it */
        for (size_t i = 0; i < VARIABLES_MAX && *words != NULL && strchr(*words, '=') != NULL;
             i++) {
            command->environment[i] = *words++;
        }
        command->arguments = words;
        while (*words != NULL && strcmp(*words, "--") != 0) {
            words++;
        }
    }
    return count;
}

int main(int argc, char **argv)
{
    static command_t commands[COMMANDS_MAX];
    long rounds = argc > 6 ? strtol(argv[1], NULL, 10) : 0;
    posix_spawn_file_actions_t files;

    if (rounds < 1 || rounds > ROUNDS_MAX) {
        fputs("usage: bench-compare ROUNDS COPIES BEFORE INPUT [-- COMMAND...]...\n", stderr);
        return EXIT_FAILURE;
    }

    size_t count = read_commands(argv + 5, commands);
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, argv[4], O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, STDERR_FILENO);
    for (long round = 0; round < rounds; round++) {
        for (size_t i = 0; i < count; i++) {
            if (argv[3][0] != '\0' && system(argv[3]) != 0) {
                return EXIT_FAILURE;
            }
            run(&commands[i], round, strtol(argv[2], NULL, 10), &files);
        }
    }
    for (size_t i = 0; i < count; i++) {
        printf("%.3f %.3f %ld\n", median(commands[i].wall, rounds), median(commands[i].cpu, rounds),
               commands[i].peak / 1024);
    }
    return EXIT_SUCCESS;
}
