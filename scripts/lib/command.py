#!python
"""Becomes the program that lies in the package, without importing that."""

import os
import signal
import sys
from importlib.util import find_spec

# Python ignores these, and the program would inherit that.
signal.signal(signal.SIGPIPE, signal.SIG_DFL)
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
package = find_spec("everypair")
if package is None or package.origin is None:
    sys.exit("everypair: error: this Python does not find the package; install it again")
os.execv(os.path.join(os.path.dirname(package.origin), "bin", "everypair"), sys.argv)
