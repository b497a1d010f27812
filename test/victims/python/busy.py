# Runs through many kinds of frame for ever. SIGUSR2 makes the interpreter print its own stack, at
# the very instruction that the signal interrupts, and SIGUSR1 then prints an empty line.
import contextlib
import faulthandler
import os
import signal


class Cell:
    def __init__(self, size):
        self.size = size

    @property
    def volume(self):
        return (self.size
                * self.size
                * self.size)

    def __add__(self, other):
        return Cell(self.size + other.size)


def descend(depth):
    if depth == 0:
        return (Cell(1) + Cell(2)).volume
    return descend(depth - 1) + 1


def sizes(count):
    for size in range(count):
        yield descend(size % 4)


def volumes(count):
    yield from sizes(count)


async def exchange(count):
    return sum(volume for volume in volumes(count))


async def advance():
    return await exchange(3) + await exchange(2)


@contextlib.contextmanager
def guarded():
    try:
        yield
    except StopIteration:
        pass


def größe(cell):
    return -cell.volume


def step():
    with guarded():
        advance().send(None)
    return sorted([Cell(size) for size in range(6)], key=größe)


os.set_blocking(1, False)
signal.signal(signal.SIGUSR1, slice)  # a handler that has no frame
signal.set_wakeup_fd(1)
faulthandler.register(signal.SIGUSR2, file=1, all_threads=False)
os.write(1, b"ready\n")
while True:
    step()
