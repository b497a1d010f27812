/* Catches its own fault. argv[1] says what the handler then does, and argv[2] how it is set. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif

#include <err.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>
#ifdef WITH_MPI
#include <mpi.h>
#endif

static const char *deed;
static struct sigaction old;
static sigjmp_buf safety;
static char *page;

static int does(const char *name)
{
    return strcmp(deed, name) == 0;
}

static void leave(int signo)
{
    _exit(5);
}

static void recover(void)
{
    if (does("longjmp") || does("longjmp_then_term")) {
        siglongjmp(safety, 1);
    }
    if (does("fork") && fork() == 0) {
        _exit(127);
    }
    wait(NULL);
    mprotect(page, 1, PROT_READ | PROT_WRITE);
}

static void give_up(int signo)
{
    if (does("exit")) {
        exit(3);
    } else if (does("exit_0")) {
        exit(0);
    } else if (does("_exit")) {
        _exit(3);
    } else if (does("_Exit")) {
        _Exit(3);
    } else if (does("quick_exit")) {
        quick_exit(3);
    } else if (does("errx")) {
        errx(3, "giving up");
    } else if (does("abort")) {
        abort();
    } else if (does("abort_into_handler")) {
        signal(SIGABRT, leave);
        abort();
    } else if (does("trap")) {
        __builtin_trap();
    } else if (does("term")) {
        raise(SIGTERM);
#ifdef WITH_MPI
    } else if (does("MPI_Abort")) {
        MPI_Abort(MPI_COMM_WORLD, 59);
#endif
    }
    sigaction(signo, &old, NULL);
    if (does("raise")) {
        raise(signo);
    } else if (does("kill")) {
        kill(getpid(), signo);
    } else if (does("crash")) {
        *(volatile char *)8 = 1;
    } else if (does("pthread_kill")) {
        pthread_kill(pthread_self(), signo);
    }
}

static void handle(int signo)
{
    if (page != NULL) {
        recover();
    } else if (!does("nothing")) {
        give_up(signo);
    }
}

/* With room for the kernel's frame once, and for a handler that needs a little. */
static void use_small_stack(void)
{
    size_t size = (getauxval(AT_MINSIGSTKSZ) ?: 4096) + 2048;
    char *guard = mmap(0, 65536 + size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    mprotect(guard, 65536, PROT_NONE);
    sigaltstack(&(stack_t){.ss_sp = guard + 65536, .ss_size = size}, NULL);
}

static void *idle(void *arg)
{
    pause();
    exit(0);
}

static void set_handler(const char *manner)
{
    struct sigaction action = {.sa_handler = handle, .sa_flags = SA_ONSTACK};
    pthread_t thread;

    if (strstr(manner, "nodefer")) {
        action.sa_flags |= SA_NODEFER;
    }
    if (strstr(manner, "once")) {
        action.sa_flags |= SA_RESETHAND;
    }
    if (strstr(manner, "small")) {
        use_small_stack();
    }
    if (strstr(manner, "thread")) {
        pthread_create(&thread, NULL, idle, NULL);
    }
    if (strstr(manner, "child") && fork() != 0) {
        wait(NULL);
        exit(0);
    }
    for (int i = 0; strstr(manner, "many") && i < 100; i++) {
        signal(SIGSEGV, (sighandler_t)((char *)handle + i));
        signal(SIGSEGV, SIG_DFL);
    }
    if (strstr(manner, "recovers")) {
        page = mmap(0, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    }
    sigaction(SIGSEGV, &action, &old);
}

static void store(char *target)
{
    target[40] = 1; /* @frame store */
}

int main(int argc, char **argv)
{
    int rank = 1;

    deed = argv[1];
#ifdef WITH_MPI
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
#endif
    set_handler(argv[2]);
    if (rank == 1 && sigsetjmp(safety, 1) == 0) {
        store(page); /* @frame main */
    }
#ifdef WITH_MPI
    MPI_Barrier(MPI_COMM_WORLD);
#endif

    /* Its frame lies where the fault's did, and the kernel leaves the old siginfo in it. */
    if (does("longjmp_then_term")) {
        sigaction(SIGTERM, &(struct sigaction){.sa_handler = leave, .sa_flags = SA_ONSTACK}, NULL);
        raise(SIGTERM);
    }
    if (does("return_then_abort")) {
        abort(); /* @frame later */
    }
    exit(4);
}
