"""The asv suite. ``ratios`` and ``tuning`` hold scripts, and ``baselines`` the plain code that they race."""

import os

# One thread, so that CPU time is the time of the work. This must precede the import of NumPy and OpenCV.
for _cap in ("OMP", "OPENBLAS", "MKL"):
    os.environ.setdefault(f"{_cap}_NUM_THREADS", "1")
os.environ.setdefault("OPENCV_FOR_THREADS_NUM", "1")
os.environ.setdefault("ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS", "1")

# asv installs a commit again for each round. Its compiled kernels outlive that, and are its alone.
if "ASV_ENV_DIR" in os.environ and "ASV_COMMIT" in os.environ:
    os.environ["NUMBA_CACHE_DIR"] = os.path.expandvars("$ASV_ENV_DIR/numba/$ASV_COMMIT")
