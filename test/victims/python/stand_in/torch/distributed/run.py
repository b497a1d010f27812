# Starts, ends and restarts workers as torchrun does, with its variables and its messages.
import argparse
import os
import signal
import subprocess
import sys
import time


def start(options, attempt):
    count = options.nproc_per_node
    shared = dict(os.environ, WORLD_SIZE=str(options.nnodes * count), MASTER_PORT="1",
                  TORCHELASTIC_RUN_ID="none", TORCHELASTIC_RESTART_COUNT=str(attempt))
    program = options.program if options.no_python else [sys.executable, "-u", *options.program]
    return [subprocess.Popen(program, start_new_session=True,
                             env=dict(shared, RANK=str(options.node_rank * count + local)))
            for local in range(count)]


def stop(workers):
    for worker in workers:
        try:
            os.killpg(worker.pid, signal.SIGTERM)
        except ProcessLookupError:
            pass
    for worker in workers:
        worker.wait()


def first_failure(workers):
    while True:
        codes = [worker.poll() for worker in workers]
        if any(codes) or None not in codes:
            return next((local for local, code in enumerate(codes) if code), None)
        time.sleep(0.1)


def main():
    parser = argparse.ArgumentParser()
    for name, default in ("nnodes", 1), ("nproc-per-node", 1), ("node-rank", 0), ("max-restarts", 0):
        parser.add_argument("--" + name, type=int, default=default)
    parser.add_argument("--no-python", action="store_true")
    parser.add_argument("program", nargs=argparse.REMAINDER)
    options = parser.parse_args()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))

    for attempt in range(options.max_restarts + 1):
        workers = start(options, attempt)
        try:
            local = first_failure(workers)
        finally:
            stop(workers)
        if local is None:
            return 0
        code, pid = workers[local].returncode, workers[local].pid
        print(f"E0101 00:00:00.000000 1 api.py:1] failed (exitcode: {code}) local_rank: {local} "
              f"(pid: {pid}) of binary: {sys.executable}", file=sys.stderr)

    rank = options.node_rank * options.nproc_per_node + local
    print(f"  host      : {os.uname().nodename}\n  rank      : {rank} (local_rank: {local})\n"
          f"  exitcode  : {code} (pid: {pid})", file=sys.stderr)
    return 1


if __name__ == "__main__":
    sys.exit(main())
