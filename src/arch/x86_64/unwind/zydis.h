/* Zydis's entry points. It is loaded at run time, so that a node without it loses only analysis. */
#ifndef UCSD_ARCH_X86_64_UNWIND_ZYDIS_H
#define UCSD_ARCH_X86_64_UNWIND_ZYDIS_H

#if HAVE_ZYDIS
#include <Zydis/Zydis.h>

typedef struct {
    ZydisDecoder decoder;
    __typeof__(ZydisDecoderDecodeFull) *decode; /* NULL if it could not be loaded */
} ucsd_zydis_t;

extern ucsd_zydis_t ucsd_zydis;
#endif

#endif
