"""A large published database is kept compressed, and without the pictures that its gallery holds as files."""

import lzma
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from segbench.errors import InputError
from segbench.provenance.digests import digest
from segbench.provenance.reads import STORE_NAME
from segbench.store.database import writing
from segbench.store.schema import INDEXES

PACKED_NAME = f"{STORE_NAME}.xz"
#: A published database of more bytes than this is packed.
PACK_ABOVE = 1_000_000
#: One that unpacks to more than this, which would be millions of scores, is refused.
MAX_BYTES = 2_000_000_000
#: Smaller pictures, such as digits, go into the page itself.
INLINE_BYTES = 2000


def picture_file(image: bytes) -> str:
    """Where a report keeps a picture that is not in the page itself."""
    return f"gallery/{digest(image)}.webp"


def is_packed(folder: Path) -> bool:
    return (folder / PACKED_NAME).is_file()


def refuse_packed(folder: Path) -> None:
    """Packed results need their gallery, which another report in the folder would remove."""
    if is_packed(folder):
        raise InputError(
            f"{folder} holds published results, which cannot be added to. Choose another folder."
        )


def install(scratch: Path, folder: Path, *, packed: bool) -> None:
    """Make the database in ``scratch``, which is used up, the one of ``folder``."""
    name, other = (PACKED_NAME, STORE_NAME) if packed else (STORE_NAME, PACKED_NAME)
    if packed:
        with writing(scratch) as store:
            large = store.query("SELECT score, image FROM pictures WHERE length(image) > ?", INLINE_BYTES)
            names = [(picture_file(image), score) for score, image in large]
            store.query_many("UPDATE pictures SET image = ? WHERE score = ?", names)
            for index in INDEXES:  # they are made again on unpacking
                store.query(f"DROP INDEX {index}")
            store.query("VACUUM")
    content = (scratch / STORE_NAME).read_bytes()
    partial = folder / f".{name}.part"
    partial.write_bytes(lzma.compress(content) if packed else content)
    partial.replace(folder / name)
    (folder / other).unlink(missing_ok=True)


@contextmanager
def unpacked(folder: Path) -> Iterator[Path]:
    """A folder with the ordinary database of these results: a temporary one if they are packed."""
    if not is_packed(folder):
        yield folder
        return
    with TemporaryDirectory() as name:
        scratch = Path(name)
        try:
            with lzma.open(folder / PACKED_NAME) as source, (scratch / STORE_NAME).open("wb") as target:
                while block := source.read(1 << 20):
                    target.write(block)
                    if target.tell() > MAX_BYTES:
                        raise InputError(f"{folder / PACKED_NAME} unpacks to over {MAX_BYTES / 1e9:g} GB.")
        except (lzma.LZMAError, EOFError) as error:
            raise InputError(f"{folder / PACKED_NAME} is damaged: {error}.") from None
        with writing(scratch) as store, store.transaction():
            for score, file in store.query("SELECT score, image FROM pictures WHERE typeof(image) = 'text'"):
                image = b""
                if re.fullmatch(r"gallery/\w+\.webp", file) and (folder / file).is_file():
                    image = (folder / file).read_bytes()
                if picture_file(image) == file:
                    store.query("UPDATE pictures SET image = ? WHERE score = ?", image, score)
                else:
                    store.query("DELETE FROM pictures WHERE score = ?", score)
        yield scratch
