# As much of PyTorch as train.py needs, since the real one takes too long to install and to start.
# test/platforms/check-torchrun.sh runs the same job on the real one.


def ones(count):
    return [1.0] * count
