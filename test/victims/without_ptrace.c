/* Runs a command for which, and for all that it starts, ptrace is refused as under Yama. */
#include "faults/fault.h"

#include <unistd.h>

int main(int argc, char **argv)
{
    refuse(SYS_ptrace);
    execvp(argv[1], argv + 1);
    return 127;
}
