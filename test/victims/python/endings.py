# Ends in the way that the argument names, without MPI.
import atexit
import subprocess
import sys


class Diverged(ArithmeticError):
    pass


def solve(mode, step=7, residual=2.5, label="süd", *, limit=-2**40, strict=True, mesh=None):
    if mode == "raise":
        raise Diverged("the residual grew\nat step 7")  # @frame raise
    if mode == "status":
        raise SystemExit(3)  # @frame status
    return step


def fail_late():
    raise ValueError("Python only warns of this")


if sys.argv[1] == "healthy":
    for mode in "raise", "status":
        try:
            solve(mode)
        except BaseException as error:
            print("caught", type(error).__name__)
    print(subprocess.run([sys.executable, __file__, "status"]).returncode)
    atexit.register(fail_late)
    sys.exit(0)

sys.excepthook = lambda kind, error, traceback: print("the hook saw", kind.__name__)
solve(sys.argv[1])  # @frame main
