# Leaves its last words in Python's buffers, and ends in the way that the argument names.
import os
import signal
import sys


class Saver:
    def on_signal(self, signo, frame):
        signal.signal(signo, signal.SIG_DFL)
        sys.exit(1)


def work():
    os.kill(os.getpid(), signal.SIGTERM)  # @frame work
    signal.pause()


if sys.argv[1] == "abort":
    sys.stdout.buffer.write(b"error: ")
    print("the mesh", "süd", "has no cells")
    os.abort()

signal.signal(signal.SIGTERM, Saver().on_signal if sys.argv[1] == "method" else lambda *_: exit(1))
work()
