/* The fatal signal is sent again and again while its report is being made.
 *
 * @build gcc -O0 -g $SRC -o case
 * @end SIGSEGV
 * @frames ~main
 */
#include <signal.h>
#include <unistd.h>

int main(void)
{
    pid_t victim = getpid();

    if (fork() != 0) {
        for (;;) {
            pause();
        }
    }
    while (getppid() == victim) {
        kill(victim, SIGSEGV);
        usleep(200);
    }
    return 0;
}
