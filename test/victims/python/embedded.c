/* A program that links libpython, and runs the code in its argument. */
void Py_Initialize(void);
int PyRun_SimpleString(const char *code);

static int run_script(const char *code)
{
    return PyRun_SimpleString(code); /* @frame run_script */
}

int main(int argc, char **argv)
{
    Py_Initialize();
    return argc > 1 ? run_script(argv[1]) : 2;
}
