# Every rank has a TCP connection to every other, and fails in the words of gloo.
import os
import socket
import time

_peers = {}


def get_rank():
    return int(os.environ["RANK"])


def get_world_size():
    return int(os.environ["WORLD_SIZE"])


def _port_link(rank):
    return f"port.{os.environ['TORCHELASTIC_RESTART_COUNT']}.{rank}"


def init_process_group(backend):
    with socket.create_server(("127.0.0.1", 0)) as server:
        os.symlink(str(server.getsockname()[1]), _port_link(get_rank()))
        for rank in range(get_rank()):
            while not os.path.islink(_port_link(rank)):
                time.sleep(0.01)
            _peers[rank] = socket.create_connection(("127.0.0.1", os.readlink(_port_link(rank))))
            _peers[rank].send(bytes([get_rank()]))
        while len(_peers) < get_world_size() - 1:
            peer = server.accept()[0]
            _peers[peer.recv(1)[0]] = peer


def new_group(timeout):
    return timeout.total_seconds()


def _receive(rank, count, seconds=None):
    _peers[rank].settimeout(seconds)
    try:
        if len(_peers[rank].recv(count, socket.MSG_WAITALL)) == count:
            return
        problem = "Connection closed by peer [127.0.0.1]:1"
    except socket.timeout:
        problem = f"Timed out waiting {seconds * 1000:.0f}ms for recv operation to complete"
    except ConnectionError:
        problem = "Read error [127.0.0.1]:1: Connection reset by peer"
    raise RuntimeError("[third_party/gloo/gloo/transport/tcp/pair.cc:553] " + problem)


def all_reduce(tensor, group=None):
    for peer in _peers.values():
        peer.send(b"+")
    for rank in _peers:
        _receive(rank, 1, group)


def barrier():
    all_reduce(None)


def recv(tensor, source):
    _receive(source, 2)


def destroy_process_group():
    _peers.clear()
