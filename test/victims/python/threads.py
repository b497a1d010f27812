# Each thread waits below another kind of frame. Native code calls back into one of them.
import asyncio
import ctypes
import os
import sys
import threading

inputs, arrivals = os.pipe(), threading.Semaphore(0)


def wait():
    arrivals.release()
    os.read(inputs[0], 1)  # @frame wait


def produce():
    yield wait()  # @frame produce


async def exchange():
    wait()  # @frame exchange


def compare(left, right):
    wait()  # @frame compare


def sort():
    callback = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)(compare)
    ctypes.CDLL(None).qsort((ctypes.c_int * 2)(), 2, 4, callback)  # @frame sort


def descend(depth):
    return descend(depth - 1) if depth > 0 else wait()  # @frame descend


for work in lambda: list(produce()), lambda: asyncio.run(exchange()), sort, lambda: descend(700):
    threading.Thread(target=work, daemon=True).start()
    arrivals.acquire()
print("ready", flush=True)
sys.stdin.read()  # @frame main
