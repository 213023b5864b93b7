"""The forms in which the USPS digits circulate."""

from pathlib import Path

import numpy as np

from segbench.errors import InputError
from segbench.formats.files import reading
from segbench.tasks.recognition.labelled import Labelled, fixed_order

TRAINING_IMAGES = 7291
ALL_IMAGES = 9298
#: Far above any USPS file, the largest of which has about 30 MB.
MAX_BYTES = 200_000_000

# The training file's names and the test file's, best form first.
_TEXT_PAIRS = (
    (("zip.train.gz", "zip.train"), ("zip.test.gz", "zip.test")),
    (("usps.bz2", "usps"), ("usps.t.bz2", "usps.t")),
)


def read_usps(place: Path) -> tuple[Labelled, Labelled]:
    """The training and test sets, from a folder or from one of the files. Labels are the digits."""
    folder = place if place.is_dir() else place.parent
    files = {file.name.lower(): file for file in sorted(folder.iterdir()) if file.is_file()}
    if place.is_dir():
        wanted = [*sum(_TEXT_PAIRS[0], ()), "usps.h5", *sum(_TEXT_PAIRS[1], ())]
        wanted += [name for name in files if name.endswith(".mat") and name.startswith("usps")]
        found = [files[name] for name in wanted if name in files]
        if not found:
            raise InputError(
                f"usps: {place} holds none of zip.train(.gz), usps.h5, usps(.bz2) or usps*.mat. "
                "`segbench fetch usps` downloads the first."
            )
        place = found[0]
    for pair, reader in zip(_TEXT_PAIRS, (_read_esl, _read_libsvm), strict=True):
        if place.name.lower() in sum(pair, ()):
            halves = []
            for names in pair:
                file = next(
                    (files[name] for name in (place.name.lower(), *names) if name in names and name in files),
                    None,
                )
                if file is None:
                    raise InputError(f"usps: {folder} holds {place.name} but not {' or '.join(names)}.")
                with reading(file, "USPS digits"):
                    halves.append(_standard(file, *reader(_within_limit(file))))
            return halves[0], halves[1]
    if place.suffix.lower() not in (".h5", ".hdf5", ".mat"):
        raise InputError(f"usps: {place} is not zip.train(.gz), usps(.bz2), an .h5 or a .mat file.")
    with reading(place, "USPS digits"):
        return (_read_mat if place.suffix.lower() == ".mat" else _read_h5)(_within_limit(place))


def _within_limit(file: Path) -> Path:
    if file.stat().st_size > MAX_BYTES:
        raise InputError(f"{file}: larger than {MAX_BYTES // 10**6} MB, which no form of USPS is.")
    return file


def _read_esl(file: Path) -> Labelled:
    table = np.loadtxt(file, ndmin=2, encoding="utf-8-sig")
    return table[:, 1:], table[:, 0]


def _read_libsvm(file: Path) -> Labelled:
    from sklearn.datasets import load_svmlight_file

    pixels, labels = load_svmlight_file(str(file), n_features=256, zero_based=False)
    return pixels.toarray(), labels - 1


def _read_h5(file: Path) -> tuple[Labelled, Labelled]:
    import h5py

    with h5py.File(file) as store:
        train, test = (
            _standard(file, store[part]["data"][:], store[part]["target"][:]) for part in ("train", "test")
        )
    return train, test


def _read_mat(file: Path) -> tuple[Labelled, Labelled]:
    from scipy.io import loadmat

    arrays = {name: array for name, array in loadmat(file).items() if not name.startswith("__")}
    if "train_patterns" in arrays:  # From the GPML book: one column per image, labels one-hot.
        train, test = (
            _standard(file, arrays[f"{part}_patterns"].T, arrays[f"{part}_labels"].argmax(axis=0))
            for part in ("train", "test")
        )
        return train, test
    if "data" in arrays and arrays["data"].ndim == 3:
        return _split_roweis(file, arrays["data"])
    if {"fea", "gnd"} <= arrays.keys():
        pixels, labels = arrays["fea"], arrays["gnd"].ravel()
    elif "usps_all" in arrays:
        pixels, labels = arrays["usps_all"][:, :-1], arrays["usps_all"][:, -1]
    else:
        raise InputError(
            f"{file}: holds {', '.join(arrays)}, not usps_all, data, fea and gnd, or train_patterns."
        )
    if len(labels) != ALL_IMAGES:
        raise InputError(f"{file}: holds {len(labels)} images, not the {ALL_IMAGES} whose split is known.")
    images, labels = _standard(file, pixels, labels.astype(np.int64) - labels.min())
    cut = TRAINING_IMAGES
    return (images[:cut], labels[:cut]), (images[cut:], labels[cut:])


def _split_roweis(file: Path, stored: np.ndarray) -> tuple[Labelled, Labelled]:
    """Pixels by columns, then images, then the digits 1, ..., 9, 0. The last fifth of each is for testing."""
    by_digit = np.roll(stored.T.reshape(10, -1, 16, 16).swapaxes(2, 3), 1, axis=0)
    if len({digit.tobytes() for digit in by_digit}) < 10:
        raise InputError(f"{file}: two digits have the very same images, so this copy is damaged.")
    halves = []
    for part in np.split(by_digit, [by_digit.shape[1] * 4 // 5], axis=1):
        order = fixed_order(10 * part.shape[1])
        halves.append(_standard(file, part.reshape(-1, 256)[order], order // part.shape[1]))
    return halves[0], halves[1]


def _standard(file: Path, pixels: np.ndarray, labels: np.ndarray) -> Labelled:
    """Images in [0, 1] from pixels in -1..1, 0..1 or 0..255, and integer labels."""
    if pixels.shape[1:] not in ((256,), (16, 16)) or labels.shape != (len(pixels),) or not len(labels):
        raise InputError(
            f"{file}: expected a label and 256 pixels per image, found pixels of shape {pixels.shape}."
        )
    if not np.isin(labels, range(10)).all():
        raise InputError(
            f"{file}: the labels give digits from {labels.min():g} to {labels.max():g}, not 0 to 9."
        )
    pixels = pixels.astype(np.float64)
    low, high = pixels.min(), pixels.max()
    if not (-1.001 <= low <= high <= 1.001 or (low >= 0 and 200 < high <= 255)):
        raise InputError(f"{file}: pixels run from {low:g} to {high:g}, not -1..1, 0..1 or 0..255.")
    pixels = (pixels + 1) / 2 if low < -0.5 else pixels / 255 if high > 2 else pixels
    # The canonical pixels have three decimals in -1..1. Restoring them makes all its forms equal to the bit.
    rounded = np.rint(pixels * 2000) / 2000
    pixels = rounded if np.abs(rounded - pixels).max() < 1e-6 else pixels.clip(0, 1)
    return pixels.astype(np.float32).reshape(-1, 16, 16), labels.astype(np.int64)
