/* A library whose one function is called NAME, with a frame of FRAME bytes, and calls back. */
#ifndef NAME
#define NAME one
#endif
#ifndef FRAME
#define FRAME 16
#endif

static int NAME(int (*callback)(void))
{
    volatile char frame[FRAME];

    frame[0] = 1;
    return callback() + frame[0];
}

int (*entry)(int (*)(void)) = NAME;
