# A job for torchrun. At step 3 the last rank goes wrong in the way that the argument names.
import atexit
import ctypes
import datetime
import multiprocessing
import os
import signal
import sys
import time

import torch
import torch.distributed as dist


def load_batch(mode):
    attempt = int(os.environ["TORCHELASTIC_RESTART_COUNT"])
    if mode == "restart":
        mode = ["kill", "raise", "healthy"][attempt]
    if mode == "raise":
        return {}["labels"]  # @frame raise
    if mode == "crash":
        ctypes.CDLL(None).strlen(None)  # @frame crash
    if mode == "exit":
        print("error: the shard is empty", file=sys.stderr)
        os._exit(3)  # @frame exit
    if mode == "kill":
        os.kill(os.getpid(), signal.SIGKILL)
    if mode in ("stall", "timeout"):
        print("stalling", flush=True)
        time.sleep(600)  # @frame stall
    if mode == "skip":
        dist.recv(torch.ones(1), 0)  # @frame skip
    if mode == "finish":
        sys.exit(0)


def start_helpers():
    """As a data loader's, they have the rank's variables. Some fail, and one outlives the rank."""
    for method in "fork", "spawn":
        helper = multiprocessing.get_context(method).Process(target=sys.exit, args=(1,))
        helper.start()
        helper.join()
    multiprocessing.get_context("fork").Process(target=time.sleep, args=(20,), daemon=True).start()


def begin_a_report(*_):
    """As a rank does that has lost its peer, and is ended before its reporter is done."""
    print(f"[{os.uname().nodename}:{os.getpid()} rank {dist.get_rank()}] Exiting with status 1: "
          f"uncaught RuntimeError {{ucs-debug:{os.environ['UCS_RUN_TOKEN']}:F}}", file=sys.stderr)
    os.kill(os.getpid(), signal.SIGKILL)


def train(mode):
    if mode == "cut_short":
        signal.signal(signal.SIGTERM, begin_a_report)
        dist.barrier()
        if dist.get_rank() == 0:
            time.sleep(600)
        load_batch("raise")
    if mode == "kill_and_linger":
        atexit.register(time.sleep, 600)
        mode = "restart"
    if dist.get_rank() == dist.get_world_size() - 1 and mode in ("healthy", "raise", "kill"):
        start_helpers()
    dist.barrier()
    if mode == "timeout":
        group = dist.new_group(timeout=datetime.timedelta(seconds=3))
    else:
        group = None
    for step in range(5):
        if step == 3 and dist.get_rank() == dist.get_world_size() - 1:
            load_batch(mode)
        dist.all_reduce(torch.ones(1), group=group)  # @frame sum
    print("done", flush=True)


if __name__ == "__main__":
    dist.init_process_group("gloo")
    train(sys.argv[-1])
    dist.destroy_process_group()
