/* For the command and for clients of unwind.h. The preloaded library has a start of its own. */
#include "unwind/libraries.h"

__attribute__((constructor)) static void start(void)
{
    ucsd_unwinder_start();
    ucsd_unwinder_load_for_accessors();
}
