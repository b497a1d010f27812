/* Which extension of the architecture an instruction needs. It is implemented under arch/. */
#ifndef UCSD_ARCH_INSTRUCTION_SET_H
#define UCSD_ARCH_INSTRUCTION_SET_H

#include <ucs-debug/unwind.h>

#include <stdbool.h>

typedef struct {
    char instruction[32];  /* "vaddpd", or its bits if the port has no disassembler */
    const char *extension; /* "AVX-512F" */
    const char *flag;      /* as in /proc/cpuinfo */
} ucsd_extension_use_t;

/** False if what is at @a address is no instruction, or one that every CPU has. */
bool ucsd_arch_extension_at(ucsd_space_t *space, uint64_t address, ucsd_extension_use_t *use);

bool ucsd_arch_has_extension(const ucsd_extension_use_t *use);

#endif
