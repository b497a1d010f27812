/* The frame pointer of a thread of which only the stack pointer and the ip are known. */
#ifndef UCSD_UNWIND_FRAME_POINTER_H
#define UCSD_UNWIND_FRAME_POINTER_H

#include "unwind/space.h"

/**
 * Add it to @a regs if a walk will need it and analysis can tell it. That fails for a frame whose
 * size varies, or without a disassembler; a walk then finds that frame's caller by a scan.
 */
void ucsd_recover_frame_pointer(ucsd_space_t *space, ucsd_regs_t *regs);

#endif
