/* Programs that the command starts for its own purposes, out of reach of the user's terminal. */
#ifndef UCSD_UTIL_CHILD_H
#define UCSD_UTIL_CHILD_H

#include "base/sys.h"
#include "util/list.h"

typedef struct {
    const char *executable; /* looked up in PATH unless it has a slash */
    ucsd_list_t arguments;
    ucsd_list_t environment; /* empty for our own */
    const char *directory;   /* or NULL */
} ucsd_program_t;

typedef struct {
    pid_t pid;  /* 0 once it has been waited for */
    int output; /* both of its streams, without blocking; -1 once that is closed */
    int status; /* as from waitpid() */
} ucsd_child_t;

/** It reads nothing, and gets SIGTERM if we die. One that cannot start says why as its output. */
ucsd_child_t ucsd_child_start(const ucsd_program_t *program);

/** Whether it has ended, without waiting. */
bool ucsd_child_has_ended(ucsd_child_t *child);

/** Let each ucsd_child_t end by itself for @a grace, then end it and all that it has started. */
void ucsd_children_stop(const ucsd_list_t *children, ucsd_time_t grace);

/** What a program prints until it ends, or is ended after @a patience. */
char *ucsd_program_run(const ucsd_program_t *program, ucsd_time_t patience, int *status_p,
                       ucsd_arena_t *arena);

/** What a program prints, if it succeeds within some seconds; else NULL. */
char *ucsd_program_output(const ucsd_program_t *program, ucsd_arena_t *arena);

/** A status from waitpid() as a shell gives it: 128 + N for signal N. */
int ucsd_shell_status(int status);

/** A signal cuts it short. */
void ucsd_pause(ucsd_time_t duration);

#endif
