#include "arch/x86_64/unwind/zydis.h"

#include "arch/arch.h"
#include "base/sys.h"

#include <dlfcn.h>

#if HAVE_ZYDIS
ucsd_zydis_t ucsd_zydis;
#endif

void ucsd_arch_load_decoder(void)
{
#if HAVE_ZYDIS
    void *handle = dlopen(UCSD_ZYDIS_SONAME, RTLD_NOW | RTLD_LOCAL);
    __typeof__(ZydisDecoderInit) *init = handle != NULL ? dlsym(handle, "ZydisDecoderInit") : NULL;

    if (init != NULL &&
        ZYAN_SUCCESS(init(&ucsd_zydis.decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64))) {
        UCSD_STORE(ucsd_zydis.decode, dlsym(handle, "ZydisDecoderDecodeFull"));
    }
#endif
}
