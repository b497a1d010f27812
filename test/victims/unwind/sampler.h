#ifndef SAMPLER_H
#define SAMPLER_H

/** Call @a work until @a count samples are taken. Main must call this, and not as its last act. */
void sample(void (*work)(void), long count);

#endif
