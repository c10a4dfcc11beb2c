"""A library of arrays that say that they lie on a GPU, for a CPU build, whose device is the host under another name."""

import numpy


class Array:
    def __init__(self, values):
        self.values = values
        self.dtype = values.dtype

    def __getitem__(self, key):
        return Array(self.values[key])

    def __dlpack_device__(self):
        return 2, 0

    def __dlpack__(self, stream=None):
        return self.values.__dlpack__()


def asarray(values):
    return Array(numpy.array(values))


def from_dlpack(array):
    return Array(numpy.from_dlpack(array))


def stack(columns, axis):
    return Array(numpy.stack([column.values for column in columns], axis))
