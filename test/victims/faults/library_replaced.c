/* A library is rebuilt while it is loaded. The new file's names would be wrong.
 *
 * @build gcc -O0 -g -DNAME=old_solver -shared -fPIC $SRC -o libsolver.so
 * @build gcc -O0 -g -DNAME=new_solver -shared -fPIC $SRC -o libsolver.new
 * @build gcc -O0 -g $SRC -o case ./libsolver.so
 * @end SIGSEGV
 * @frames main
 * @absent new_solver
 */
#include "fault.h"

#include <stdio.h>

void solve(void);

#ifdef NAME
static void NAME(void)
{
    *nowhere = 1;
}

void solve(void)
{
    NAME();
}
#else
int main(void)
{
    rename("libsolver.new", "libsolver.so");
    solve(); /* @frame main */
    return 0;
}
#endif
