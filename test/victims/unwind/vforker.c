/* Sleeps uninterruptibly, as on a dead file server, until its input ends. */
#include <unistd.h>

int main(void)
{
    char byte;

    /* NOLINTBEGIN(clang-analyzer-*): the parent's wait for such a child is the point */
    if (vfork() == 0) {
        _exit(write(STDOUT_FILENO, "ready\n", 6) < 0 || read(STDIN_FILENO, &byte, 1) < 0);
    }
    /* NOLINTEND(clang-analyzer-*) */
    return 0;
}
