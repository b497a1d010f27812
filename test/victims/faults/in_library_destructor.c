/* A fault in a library's destructor, which runs after ours and after that of libucs.
 *
 * @needs ucx_info
 * @build gcc -O0 -g -DLIBRARY -shared -fPIC $SRC -o liblate.so
 * @build gcc -O0 -g $SRC -o case -Wl,--no-as-needed -lucs ./liblate.so
 * @end SIGSEGV
 * @frames tear_down
 */
#include "fault.h"

#ifdef LIBRARY
__attribute__((destructor)) static void tear_down(void)
{
    *nowhere = 1; /* @frame tear_down */
}
#else
int main(void)
{
    return 0;
}
#endif
