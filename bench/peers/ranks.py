"""Each rank prints its pid. All then wait, without spinning, until rank 0 reads a line."""

import os
import sys
import time

from mpi4py import MPI


def wait_for_input(comm: MPI.Comm) -> None:
    if comm.rank == 0:
        sys.stdin.readline()
    request = comm.Ibarrier()
    while not request.Test():
        time.sleep(1)


os.write(1, b"%d\n" % os.getpid())
wait_for_input(MPI.COMM_WORLD)
