"""Compare the Python frames that ucs-debug reads with the interpreter's own.

    sample.py UCS_DEBUG SAMPLES PYTHON...

Each sample stops busy.py anywhere, reads it, and has faulthandler print the same moment's stack.
It fails on any stack that differs, and if more than one in twenty has no frames.
"""
import json
import os
import random
import re
import signal
import subprocess
import sys
import time

COPIES = 10  # of the program, which one command reads together
BUSY = os.path.join(os.path.dirname(os.path.abspath(__file__)), "busy.py")


def start(python):
    child = subprocess.Popen([python, BUSY], stdout=subprocess.PIPE)
    assert child.stdout.readline() == b"ready\n"
    stop(child)
    return child


def stop(child):
    time.sleep(random.uniform(0.0005, 0.002))
    child.send_signal(signal.SIGSTOP)
    os.waitid(os.P_PID, child.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)


def our_stacks(command, children):
    pids = [str(child.pid) for child in children]
    job = json.loads(subprocess.check_output(
        [command, "stacks", "--format", "json", "--report-variables", "off"] + pids))
    return {process["pid"]: [(frame["file"], frame["line"], frame["function"])
                             for frame in process["stacks"][0]["frames"] if frame.get("python")]
            for process in job["processes"]}


def own_stack(child):
    """The frames that faulthandler prints, and whether it has got to the end of the stack."""
    for number in signal.SIGUSR1, signal.SIGUSR2, signal.SIGCONT:
        child.send_signal(number)
    frames = []
    while (line := child.stdout.readline().decode("unicode_escape")) not in ("\n", ""):
        match = re.match(r'  File "(.*)", line (\S+) in (.*)', line)
        if match and match[1] != "__init__":  # the interpreter's own frame below a constructor
            frames.append((match[1], int(match[2]) if match[2].isdigit() else None, match[3]))
    if not line:
        child.wait()  # it has crashed on a frame that was half made
    return frames, bool(line and frames) and frames[-1][2] == "<module>"


def check(command, count, python):
    children = []
    equal = partial = empty = wrong = 0
    distinct = set()
    try:
        while equal < count and wrong == 0 and empty <= count // 20 and partial <= count:
            children = [child for child in children if child.poll() is None]
            while len(children) < COPIES:
                children.append(start(python))
            ours = our_stacks(command, children)
            for child in children:
                theirs, is_whole = own_stack(child)
                if child.returncode is not None:
                    continue
                stop(child)
                if not ours[child.pid]:
                    empty += 1
                elif ours[child.pid] == theirs:
                    equal += 1
                    distinct.add(tuple(theirs))
                elif not is_whole and ours[child.pid][:len(theirs)] == theirs:
                    partial += 1
                else:
                    wrong += 1
                    print("ours:  ", ours[child.pid], "\ntheirs:", theirs)
    finally:
        for child in children:
            child.kill()
    print(f"{python}: {equal} equal ({len(distinct)} distinct), {empty} empty, {wrong} wrong,",
          f"{partial} equal as far as faulthandler got")
    return equal >= count and wrong == 0


sys.exit(not all([check(sys.argv[1], int(sys.argv[2]), python) for python in sys.argv[3:]]))
