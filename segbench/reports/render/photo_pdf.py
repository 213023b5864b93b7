"""PDFs of figures that hold photographs, at their full size and colour."""

import io
from typing import Any

import matplotlib
import numpy as np
import xxhash
from matplotlib.backends.backend_pdf import Name, PdfPages
from matplotlib.figure import Figure
from PIL import Image

#: The JPEG quality of photographs, in a PDF and on a page.
_QUALITY = 75


def is_photograph(pixels: np.ndarray) -> bool:
    """Whether it is RGB bytes, of more colours than a palette holds."""
    colour = pixels.dtype == np.uint8 and pixels.shape[2:] == (3,)
    return colour and Image.fromarray(pixels).getcolors(256) is None


def photo_pdf(figure: Figure, metadata: dict[str, Any]) -> bytes:
    """The figure with each distinct photograph stored once, as a JPEG.

    matplotlib stores every panel anew and without loss, in many times the space. It has no option for this,
    so two methods of its PDF writer are replaced.
    """
    buffer = io.BytesIO()
    with PdfPages(buffer, metadata=metadata) as pages:
        file = pages._ensure_file()
        register, write_exactly = file.imageObject, file._writeImg
        known: dict[Any, np.ndarray] = {}

        def register_once(image: np.ndarray) -> Any:
            return register(known.setdefault((image.shape, xxhash.xxh3_128_digest(image.tobytes())), image))

        def write(pixels: np.ndarray, number: int, opacity: Any = None) -> None:
            if opacity or not is_photograph(pixels):
                write_exactly(pixels, number, opacity)
                return
            names = {"Type": "XObject", "Subtype": "Image", "ColorSpace": "DeviceRGB", "Filter": "DCTDecode"}
            sizes = {"Height": pixels.shape[0], "Width": pixels.shape[1], "BitsPerComponent": 8}
            with matplotlib.rc_context({"pdf.compression": 0}):
                file.beginStream(number, None, {key: Name(name) for key, name in names.items()} | sizes)
                file.currentstream.write(jpeg(Image.fromarray(pixels)))
                file.endStream()

        file.imageObject, file._writeImg = register_once, write
        pages.savefig(figure)
    return buffer.getvalue()


def jpeg(picture: Image.Image) -> bytes:
    buffer = io.BytesIO()
    picture.save(buffer, "JPEG", quality=_QUALITY, optimize=True)
    return buffer.getvalue()
