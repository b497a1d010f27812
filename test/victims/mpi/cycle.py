"""Ranks 1 and 2 each wait for the other."""

from mpi4py import MPI

world = MPI.COMM_WORLD
if world.rank in (1, 2):
    world.recv(source=3 - world.rank, tag=7)
world.barrier()
