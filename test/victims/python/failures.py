# Rank 1 fails in the way that the argument names, while the others wait in a barrier.
import ctypes
import sys

from mpi4py import MPI

comm = MPI.COMM_WORLD


def load_block(mode, table):
    if mode == "raise":
        return table["dt"]  # @frame raise
    if mode == "exit":
        sys.exit("bad block")  # @frame exit
    if mode == "crash":
        return ctypes.CDLL(None).strlen(None)  # @frame crash
    if mode == "receive":
        return comm.recv(source=0, tag=5)  # @frame receive
    try:
        return open("/no/such/block")  # @frame open
    except OSError:
        comm.Abort(3)  # @frame abort


comm.Barrier()
if comm.rank == 1:
    load_block(sys.argv[1], {})
comm.Barrier()  # @frame wait
