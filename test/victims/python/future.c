/* Looks like a Python of a version that is not known, and crashes. */
const unsigned long Py_Version = 0x036300f0;
char _PyRuntime[4096];

const char *Py_GetVersion(void)
{
    return "3.99.0";
}

int main(void)
{
    return *(volatile int *)0; /* @frame main */
}
