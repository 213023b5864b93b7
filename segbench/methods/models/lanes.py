"""Explicit SIMD vectors for numba kernels.

A value of type `Vectors` is a fixed number of vectors of float32 or uint16, each of which fills a register.
It is emitted as generic LLVM IR, which LLVM lowers to whatever the processor has. Counts must be known when a
kernel is compiled, so they travel as the length of a tuple (`constant`), which makes them part of the
signature under which numba caches the kernel. Nothing here checks bounds.
"""

import math
import operator
import zlib
from collections.abc import Callable
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model
from numpy.typing import DTypeLike

Constant = tuple[int, ...]

_REGISTER_BYTES = 64 if binding.get_host_cpu_features().get("avx512bw") else 32
_CACHE_LINE = 64
_SOURCE_DIGEST = zlib.crc32(Path(__file__).read_bytes(), _REGISTER_BYTES)


def lanes_of(dtype: DTypeLike) -> int:
    """How many numbers a vector holds on this processor."""
    return _REGISTER_BYTES // np.dtype(dtype).itemsize


def kernel(function: Callable[..., Any]) -> Any:
    """Compile and cache a function that uses this module.

    numba watches only the function's own file. It names the cache after the function, so a digest of this
    file in that name keeps code that was built from another version of it, or for other vectors, unloaded.
    """
    function.__qualname__ += f"_{_SOURCE_DIGEST:08x}"
    return njit(cache=True)(function)


def constant(count: int) -> Constant:
    """An argument whose ``len`` is ``count`` at compile time."""
    return (0,) * count


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike = np.float32) -> np.ndarray:
    """An array that starts on a cache line, so that no vector straddles two."""
    size = math.prod(shape)
    spare = np.zeros(size + _CACHE_LINE, dtype)
    start = -spare.ctypes.data % _CACHE_LINE // spare.itemsize
    return spare[start : start + size].reshape(shape)


class Vectors(types.Type):
    """The numba type of ``count`` vectors. ``+`` acts lane by lane, and for integers stops at their top."""

    def __init__(self, count: int, dtype: Any, lanes: int = 0) -> None:
        self.count, self.dtype, self.lanes = count, dtype, lanes or lanes_of(dtype.name)
        self.is_float = dtype == types.float32
        super().__init__(f"Vectors({count} x {self.lanes} x {dtype})")

    @property
    def vector(self) -> Any:
        return ir.VectorType(ir.FloatType() if self.is_float else ir.IntType(16), self.lanes)


@register_model(Vectors)
class _VectorsModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vectors: Vectors) -> None:
        super().__init__(manager, vectors, ir.ArrayType(vectors.vector, vectors.count))


def _addresses(context: Any, builder: Any, signature: Any, args: Any, vectors: Vectors) -> list[Any]:
    """Pointers to such vectors in the array ``args[0]``, from vector number ``args[1]``."""
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    start = builder.gep(builder.bitcast(data, vectors.vector.as_pointer()), [args[1]])
    return [builder.gep(start, [args[1].type(step)]) for step in range(vectors.count)]


def _lane_by_lane(combine: Callable[..., Any]) -> Callable[..., Any]:
    """An intrinsic's code, which gives ``combine`` the builder and one vector of each argument at a time."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        groups = zip(*(cgutils.unpack_tuple(builder, arg) for arg in args), strict=True)
        return cgutils.pack_array(builder, [combine(builder, *group) for group in groups])

    return emit


@intrinsic
def load(_: Any, array: Any, index: Any, count: Any) -> Any:
    """``len(count)`` consecutive vectors of an array. ``index`` counts vectors."""
    vectors = Vectors(len(count), array.dtype)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        addresses = _addresses(context, builder, signature, args, vectors)
        return cgutils.pack_array(builder, [builder.load(address, align=2) for address in addresses])

    return vectors(array, types.intp, count), emit


@intrinsic
def store(_: Any, array: Any, index: Any, vectors: Any) -> Any:
    """The reverse of `load`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        for step, address in enumerate(_addresses(context, builder, signature, args, vectors)):
            builder.store(builder.extract_value(args[2], step), address, align=2)

    return types.void(array, types.intp, vectors), emit


def _spread(builder: Any, value: Any, lanes: int) -> Any:
    first = builder.insert_element(ir.VectorType(value.type, lanes)(None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), lanes)(None))


@intrinsic
def splat(_: Any, value: Any, count: Any) -> Any:
    """``len(count)`` vectors with ``value`` in every lane."""
    vectors = Vectors(len(count), value)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return cgutils.pack_array(builder, [_spread(builder, args[0], vectors.lanes)] * len(count))

    return vectors(value, count), emit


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
        compare = builder.fcmp_ordered if first.is_float else builder.icmp_unsigned
        vectors = [vector for arg in args for vector in cgutils.unpack_tuple(builder, arg)]
        return cgutils.pack_array(
            builder, [reduce(lambda a, b: builder.select(compare("<", a, b), a, b), vectors)]
        )

    return Vectors(1, first.dtype)(first, second), emit


@intrinsic
def any_at_most(_: Any, vector: Any, limit: Any) -> Any:
    """Whether some lane of one float vector is no greater than a number."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        limits = _spread(builder, args[1], vector.lanes)
        mask = builder.fcmp_ordered("<=", builder.extract_value(args[0], 0), limits)
        return cgutils.is_not_null(builder, builder.bitcast(mask, ir.IntType(vector.lanes)))

    return types.boolean(vector, types.float32), emit


@intrinsic
def as_float(_: Any, vectors: Any) -> Any:
    """The same numbers as float32, in as many lanes."""
    floats = Vectors(vectors.count, types.float32, vectors.lanes)
    emit = _lane_by_lane(lambda builder, a: a if vectors.is_float else builder.uitofp(a, floats.vector))
    return floats(vectors), emit


@intrinsic
def squared_gap(_: Any, first: Any, second: Any) -> Any:
    """The squared difference. For integers, which must be below 2^15, that over 2^16 and rounded down."""

    def of_floats(builder: Any, a: Any, b: Any) -> Any:
        gap = builder.fsub(a, b)
        return builder.fmul(gap, gap, flags=["contract"])

    def of_integers(builder: Any, a: Any, b: Any) -> Any:
        gap = builder.sext(builder.sub(a, b), ir.VectorType(ir.IntType(32), first.lanes))
        return builder.trunc(builder.lshr(builder.mul(gap, gap), gap.type([16] * first.lanes)), a.type)

    return first(first, second), _lane_by_lane(of_floats if first.is_float else of_integers)


@intrinsic
def _add(_: Any, first: Any, second: Any) -> Any:
    def add(builder: Any, a: Any, b: Any) -> Any:
        if first.is_float:
            return builder.fadd(a, b, flags=["contract"])
        kind = ir.FunctionType(a.type, [a.type, a.type])
        saturating = cgutils.get_or_insert_function(builder.module, kind, f"llvm.uadd.sat.v{first.lanes}i16")
        return builder.call(saturating, [a, b])

    return first(first, second), _lane_by_lane(add)


@overload(operator.add)
def _plus(first, second):  # type: ignore[no-untyped-def]  # numba compares the two signatures
    return (lambda first, second: _add(first, second)) if isinstance(first, Vectors) else None
