/* For the command and for clients of unwind.h. The preloaded library has a start of its own. */
#include "arch/arch.h"
#include "unwind/libraries.h"

__attribute__((constructor)) static void start(void)
{
    ucsd_unwinder_start_with_accessors();
    ucsd_arch_load_decoder();
}
