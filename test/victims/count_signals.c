/* Prints the number of each signal that it gets, until that is SIGUSR2. */
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    sigset_t all;
    siginfo_t info;

    if (argc > 1 && strcmp(argv[1], "own group") == 0) {
        setpgid(0, 0); /* as timeout(1) does */
    }
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    setlinebuf(stdout);
    puts("ready");
    while (sigwaitinfo(&all, &info) != SIGUSR2) {
        printf("got %d\n", info.si_signo);
    }
    return 0;
}
