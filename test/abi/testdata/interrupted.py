"""Python's handlers, set after MPI_Init, run under a 1 kHz timer, and Ctrl-C raises KeyboardInterrupt."""

import ctypes
import os
import signal
import time

mpi = ctypes.CDLL("libmpi_abi.so.1")
IN_PLACE, LAND, WORLD, INT = map(ctypes.c_void_p, (1, 0x30, 0x101, 0x209))
signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job starts with it ignored.
mpi.MPI_Init(None, None)

ticks = []
signal.signal(signal.SIGALRM, lambda number, frame: ticks.append(number))
signal.setitimer(signal.ITIMER_REAL, 0.001, 0.001)
done = ctypes.c_int(0)
while not done.value:
    done.value = len(ticks) >= 100
    mpi.MPI_Allreduce(IN_PLACE, ctypes.byref(done), 1, INT, LAND, WORLD)
signal.setitimer(signal.ITIMER_REAL, 0)

try:
    os.kill(os.getpid(), signal.SIGINT)
    time.sleep(600)
except KeyboardInterrupt:
    os.write(1, b"interrupted\n")
mpi.MPI_Finalize()
