/*
 * fork() is unsafe with memory that is registered for RDMA, and a child that execs sends SIGCHLD
 * whatever it was cloned with. So an *intermediary* that shares our memory and never execs stands
 * in between. It has descriptors, limits and timers of its own, so it works when ours are used up.
 */
#include "signal/spawn.h"

#include "signal/mask.h"
#include "signal/valgrind.h"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>

#ifndef SYS_close_range
#define SYS_close_range 436
#endif

/* The intermediary's ends of the two pipes. */
enum {
    FD_TO_HELPER = UCSD_FD_FIRST_FREE,
    FD_FROM_HELPER,
    FD_SCRATCH
};

/* glibc's other name for clone(), which sanitizers do not intercept. */
int ucsd_clone(int (*function)(void *), void *stack, int flags, void *arg, ...) __asm__("__clone");

typedef struct {
    const ucsd_spawn_t *spawn;
    pid_t parent;
    int *result; /* under valgrind, shared memory that stands in for the exit status; else NULL */
} launch_t;

bool ucsd_under_valgrind;

static void raise_limits(void)
{
    static const int resources[] = {RLIMIT_NOFILE, RLIMIT_AS, RLIMIT_DATA, RLIMIT_FSIZE,
                                    RLIMIT_NPROC};
    struct rlimit limit;

    for (size_t i = 0; i < UCSD_COUNT(resources); i++) {
        if (syscall(SYS_getrlimit, resources[i], &limit) == 0) {
            limit.rlim_cur = limit.rlim_max;
            syscall(SYS_setrlimit, resources[i], &limit);
        }
    }

    /* The helper's core file would take the place of the program's. */
    syscall(SYS_setrlimit, RLIMIT_CORE, &(struct rlimit){0, 0});
}

static void close_from(int first)
{
    const rlim_t practical_limit = 65536;
    struct rlimit limit = {practical_limit, practical_limit};

    if (syscall(SYS_close_range, first, ~0U, 0) != 0) {
        syscall(SYS_getrlimit, RLIMIT_NOFILE, &limit);
        for (int fd = first; (rlim_t)fd < UCSD_MIN(limit.rlim_cur, practical_limit); fd++) {
            ucsd_close(fd);
        }
    }
}

static void move_fd(int fd, int place)
{
    if (fd >= 0 && fd != place) {
        syscall(SYS_dup3, fd, place, 0);
        ucsd_close(fd);
    }
}

static void open_as(const char *path, int flags, int place)
{
    move_fd((int)syscall(SYS_openat, AT_FDCWD, path, flags), place);
}

static bool open_pipe(int read_place, int write_place)
{
    int ends[2];

    if (syscall(SYS_pipe2, ends, 0) != 0) {
        return false;
    }
    move_fd(ends[1], FD_SCRATCH);
    move_fd(ends[0], read_place);
    move_fd(FD_SCRATCH, write_place);
    return true;
}

static bool arrange_descriptors(const ucsd_spawn_t *spawn)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        bool is_open = syscall(SYS_fcntl, fd, F_SETFD, 0) == 0;

        if (!is_open || (fd != STDERR_FILENO && !spawn->is_debugger)) {
            open_as("/dev/null", O_RDWR, fd);
        }
    }

    /* Here "self" has the caller's memory, and is ours to open whatever the ptrace policy. */
    if (spawn->shares_memory) {
        open_as("/proc/self/mem", O_RDONLY, UCSD_FD_MEMORY);
        open_as("/proc/self/maps", O_RDONLY, UCSD_FD_MAPS);
    }
    open_as("/proc/self/exe", O_RDONLY, UCSD_FD_EXECUTABLE);
    return open_pipe(UCSD_FD_REQUEST, FD_TO_HELPER) && open_pipe(FD_FROM_HELPER, UCSD_FD_RESPONSE);
}

static bool die_with_parent(const launch_t *launch)
{
    if (!launch->spawn->is_debugger) {
        syscall(SYS_prctl, PR_SET_PDEATHSIG, (long)SIGKILL, 0L, 0L, 0L);
    }
    return syscall(SYS_getppid) == launch->parent;
}

/* SIGALRM's default action ends the intermediary wherever it waits, and so the helper. */
static void die_at(ucsd_time_t deadline)
{
    struct timespec left = ucsd_time_left(deadline);
    struct itimerval timer = {.it_value = {left.tv_sec, left.tv_nsec / 1000 + 1}};

    if (deadline != UCSD_NEVER) {
        ucsd_restore_default_action(SIGALRM);
        ucsd_change_mask(SIG_UNBLOCK, UCSD_SIGNAL_BIT(SIGALRM));
        syscall(SYS_setitimer, ITIMER_REAL, &timer, NULL);
    }
}

static int run_helper(void *arg)
{
    const launch_t *launch = arg;

    ucsd_close(FD_TO_HELPER);
    ucsd_close(FD_FROM_HELPER);
    if (die_with_parent(launch)) {
        syscall(SYS_execve, launch->spawn->argv[0], launch->spawn->argv,
                launch->spawn->environment);
    }
    return UCSD_SPAWN_FAILED;
}

static int wait_for(pid_t child)
{
    int status = 0;

    while (syscall(SYS_wait4, child, &status, __WALL, NULL) < 0 && errno == EINTR) {
    }
    return status;
}

static int mediate(void *arg)
{
    const ucsd_spawn_t *spawn = ((const launch_t *)arg)->spawn;
    launch_t launch = {spawn, ucsd_getpid(), NULL};

    die_at(spawn->deadline);
    ucsd_restore_default_action(SIGCHLD); /* if it is ignored, there is no status to wait for */
    close_from(UCSD_FD_REQUEST);
    raise_limits();
    if (!die_with_parent(arg) || !arrange_descriptors(spawn)) {
        return UCSD_SPAWN_FAILED;
    }

    pid_t helper = ucsd_clone(run_helper, spawn->stacks->helper + sizeof(spawn->stacks->helper),
                              CLONE_VM | CLONE_VFORK | SIGCHLD, &launch);
    if (helper < 0) {
        return UCSD_SPAWN_FAILED;
    }

    ucsd_close(UCSD_FD_REQUEST);
    ucsd_close(UCSD_FD_RESPONSE);
    ucsd_write_all(FD_TO_HELPER, spawn->request, spawn->request_size);
    ucsd_close(FD_TO_HELPER);
    ucsd_read_all(FD_FROM_HELPER, spawn->response, spawn->response_size);
    if (spawn->extension > 0 && ucsd_read_all(FD_FROM_HELPER, &(char){0}, 1) == 1) {
        die_at(ucsd_deadline(UCSD_MIN(spawn->extension, UCSD_NEVER / 2) + UCSD_SECOND));
    }
    ucsd_close(FD_FROM_HELPER);

    int status = wait_for(helper);
    if (!WIFEXITED(status)) {
        return UCSD_SPAWN_CRASHED;
    }
    return UCSD_MIN(WEXITSTATUS(status), UCSD_SPAWN_FAILED); /* the loader exits with 127 */
}

/* At an exit, valgrind would report this copy's leaks and change its status; a timer it misses. */
static int mediate_under_valgrind(void *arg)
{
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL};
    int result = *((const launch_t *)arg)->result = mediate(arg);
    int timer;

    if (syscall(SYS_timer_create, CLOCK_MONOTONIC, &event, &timer) == 0 &&
        syscall(SYS_timer_settime, timer, 0, &(struct itimerspec){.it_value.tv_nsec = 1}, NULL) ==
            0) {
        syscall(SYS_nanosleep, &(struct timespec){.tv_sec = 1}, NULL);
    }
    return result;
}

static int run_intermediary(launch_t *launch)
{
    const ucsd_spawn_t *spawn = launch->spawn;

    /* A debugger cannot stop a thread that waits in vfork, but valgrind allows nothing else. */
    int flags = CLONE_VM | (spawn->is_debugger && !ucsd_under_valgrind ? 0 : CLONE_VFORK);
    ucsd_sigset_t mask = ucsd_change_mask(SIG_SETMASK, UCSD_ALL_SIGNALS);
    pid_t intermediary = ucsd_clone(
        launch->result != NULL ? mediate_under_valgrind : mediate,
        spawn->stacks->intermediary + sizeof(spawn->stacks->intermediary), flags, launch);
    int status = intermediary > 0 ? wait_for(intermediary) : W_EXITCODE(UCSD_SPAWN_FAILED, 0);

    ucsd_change_mask(SIG_SETMASK, mask);
    if (WIFEXITED(status)) {
        return WEXITSTATUS(status);
    }
    return WTERMSIG(status) == SIGALRM ? UCSD_SPAWN_TIMED_OUT : UCSD_SPAWN_CRASHED;
}

int ucsd_spawn(const ucsd_spawn_t *spawn)
{
    launch_t launch = {spawn, ucsd_getpid(), NULL};

    if (!ucsd_under_valgrind || (launch.result = ucsd_shared_pages_alloc(sizeof(int))) == NULL) {
        return run_intermediary(&launch);
    }

    *launch.result = UCSD_SPAWN_FAILED;
    run_intermediary(&launch);

    int result = *launch.result;
    ucsd_pages_free(launch.result, sizeof(int));
    return result;
}
