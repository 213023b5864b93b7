"""The arguments and options that commands share."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from segbench.errors import AmbiguousError

DATASET_HELP = "NAME[:key=value,...], a folder, a .py file or COCO's .json file."
METHOD_HELP = "NAME[:key=value,...], a .py or .toml file, or a folder of those."

Dataset = Annotated[str, Argument(metavar="DATASET", help=DATASET_HELP)]
Method = Annotated[str, Option("--method", "-m", metavar="METHOD", help=METHOD_HELP)]
Out = Annotated[Path, Option("--out", "-o", metavar="DIR", help="The result folder.")]
Jobs = Annotated[int | None, Option("--jobs", "-j", metavar="N", help="Workers; by default one a core.")]
Limit = Annotated[int | None, Option(metavar="N", help="Take a fair, fixed sample of N cases.")]
Timeout = Annotated[float, Option(metavar="S", help="Kill a call of a method after S seconds.")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")]
RankBy = Annotated[str | None, Option(metavar="METRIC", help="Use this metric, not the dataset's own.")]
Metrics = Annotated[
    list[str] | None, Option("--metric", metavar="FILE.py", help="Add its metrics, from stored predictions.")
]
Polarity = Annotated[str | None, Option(metavar="light|dark", help="The shade of the object.")]
Object = Annotated[str | None, Option("--object", metavar="VALUE", help="The object's label in the masks.")]
Threshold = Annotated[float | None, Option(metavar="T", help="The object is what is above this value.")]
Range = Annotated[
    str | None, Option("--range", metavar="[LOW/]HIGH", help="Black and white in deep pictures.")
]


@contextmanager
def advising_flags() -> Iterator[None]:
    """Spell the options that an error advises as the command takes them."""
    try:
        yield
    except AmbiguousError as error:
        raise error.for_command() from None
