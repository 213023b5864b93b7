"""Explicit SIMD vectors for numba kernels.

A value of type `Vectors` is a fixed number of vectors of `LANES` float32 each, held in registers. It is
emitted as generic LLVM IR, which LLVM lowers to whatever the processor has. Counts must be known when a
kernel is compiled, so they travel as the length of a tuple (`constant`), which makes them part of the
signature under which numba caches the kernel. Nothing here checks bounds.
"""

import operator
import zlib
from collections.abc import Callable
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

LANES = 16
Constant = tuple[int, ...]

_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_SOURCE_DIGEST = zlib.crc32(Path(__file__).read_bytes())


def kernel(function: Callable[..., Any]) -> Any:
    """Compile and cache a function that uses this module.

    numba watches only the function's own file. It names the cache after the function, so a digest of this
    file in that name keeps code that was built from another version of it from being loaded.
    """
    function.__qualname__ += f"_{_SOURCE_DIGEST:08x}"
    return njit(cache=True)(function)


def constant(count: int) -> Constant:
    """An argument whose ``len`` is ``count`` at compile time."""
    return (0,) * count


def aligned_zeros(size: int) -> np.ndarray:
    """A flat float32 array that starts on a cache line, so that no vector straddles two."""
    spare = np.zeros(size + LANES, np.float32)
    start = -spare.ctypes.data // spare.itemsize % LANES
    return spare[start : start + size]


class Vectors(types.Type):
    """The numba type of ``count`` vectors. ``+``, ``-`` and ``*`` act lane by lane."""

    def __init__(self, count: int) -> None:
        self.count = count
        super().__init__(f"Vectors({count})")


@register_model(Vectors)
class _VectorsModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vectors: Vectors) -> None:
        super().__init__(manager, vectors, ir.ArrayType(_VECTOR, vectors.count))


def _addresses(context: Any, builder: Any, signature: Any, args: Any, count: int) -> list[Any]:
    """Pointers to ``count`` vectors of the array ``args[0]``, from vector number ``args[1]``."""
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    start = builder.gep(builder.bitcast(data, _VECTOR.as_pointer()), [args[1]])
    return [builder.gep(start, [args[1].type(step)]) for step in range(count)]


def _lesser(builder: Any, first: Any, second: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", first, second), first, second)


@intrinsic
def load(_: Any, array: Any, index: Any, count: Any) -> Any:
    """``len(count)`` consecutive vectors of a float32 array. ``index`` counts vectors."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        addresses = _addresses(context, builder, signature, args, len(count))
        return cgutils.pack_array(builder, [builder.load(address, align=4) for address in addresses])

    return Vectors(len(count))(array, types.intp, count), emit


@intrinsic
def store(_: Any, array: Any, index: Any, vectors: Any) -> Any:
    """The reverse of `load`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        for step, address in enumerate(_addresses(context, builder, signature, args, vectors.count)):
            builder.store(builder.extract_value(args[2], step), address, align=4)

    return types.void(array, types.intp, vectors), emit


@intrinsic
def splat(_: Any, value: Any, count: Any) -> Any:
    """``len(count)`` vectors with ``value`` in every lane."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        first = builder.insert_element(_VECTOR(None), args[0], ir.IntType(32)(0))
        vector = builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))
        return cgutils.pack_array(builder, [vector] * len(count))

    return Vectors(len(count))(types.float32, count), emit


@intrinsic
def repeat(_: Any, vectors: Any, count: Any) -> Any:
    """A tuple of ``len(count)`` copies."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return context.make_tuple(builder, signature.return_type, [args[0]] * len(count))

    return types.UniTuple(vectors, len(count))(vectors, count), emit


@intrinsic
def least(_: Any, first: Any, second: Any) -> Any:
    """One vector: in each lane, the least of all the vectors of both arguments."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vectors = [vector for arg in args for vector in cgutils.unpack_tuple(builder, arg)]
        return cgutils.pack_array(builder, [reduce(lambda a, b: _lesser(builder, a, b), vectors)])

    return Vectors(1)(first, second), emit


@intrinsic
def any_at_most(_: Any, vector: Any, limit: Any) -> Any:
    """Whether some lane of one vector is no greater than the same lane of another."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        mask = builder.fcmp_ordered("<=", *(builder.extract_value(arg, 0) for arg in args))
        return cgutils.is_not_null(builder, builder.bitcast(mask, ir.IntType(LANES)))

    return types.boolean(vector, limit), emit


def _define(operation: Any, instruction: str) -> None:
    @intrinsic
    def apply(_: Any, first: Any, second: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            pairs = zip(*(cgutils.unpack_tuple(builder, arg) for arg in args), strict=True)
            results = [getattr(builder, instruction)(a, b, flags=["contract"]) for a, b in pairs]
            return cgutils.pack_array(builder, results)

        return first(first, second), emit

    def implement(first, second):  # type: ignore[no-untyped-def]  # numba compares the two signatures
        return (lambda first, second: apply(first, second)) if isinstance(first, Vectors) else None

    overload(operation)(implement)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
