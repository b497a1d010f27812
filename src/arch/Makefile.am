libunwinder_la_SOURCES += %D%/arch.h
libucs_debug_la_SOURCES += %D%/signal.h
libtools_la_SOURCES += %D%/cpu_flags.c %D%/instruction_set.h %D%/operands.h

if ARCH_X86_64
include src/arch/x86_64/Makefile.am
endif
if ARCH_AARCH64
include src/arch/aarch64/Makefile.am
endif
