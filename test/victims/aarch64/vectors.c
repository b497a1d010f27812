/* A fault under a frame that holds SVE vectors, so that its size is known only at run time. */
#include "../faults/fault.h"

#ifdef __ARM_FEATURE_SVE
#include <arm_sve.h>

__attribute__((noipa)) static void store(svfloat64_t *cells)
{
    *nowhere = cells != NULL; /* @frame store */
}

__attribute__((noipa)) static double smooth(double height)
{
    svfloat64_t cells = svdup_f64(height);

    store(&cells); /* @frame smooth */
    return svaddv(svptrue_b64(), cells);
}

int main(void)
{
    return smooth(0.5) > 1; /* @frame main */
}
#endif
