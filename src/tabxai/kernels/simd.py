"""Short vectors of fixed length for kernels, which LLVM maps to whatever registers the processor has.

The tree kernels have loops too short for the automatic vectoriser. Each operation here is written twice:
as LLVM code, and as the NumPy code that stands in for it under NUMBA_DISABLE_JIT. Vectors also take
`+ - *` (floats) and `& | ^` (integers). Arrays are C-ordered and addressed as if flat, unchecked.
"""

import operator
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core.cgutils import get_or_insert_function
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numpy.typing import NDArray

_CACHE_LINE = 64


def aligned(size: int, dtype: type) -> NDArray[Any]:
    """Zeros that start on a cache line, so that no vector straddles two. For use outside kernels."""
    length = size * np.dtype(dtype).itemsize
    raw = np.zeros(length + _CACHE_LINE, dtype=np.uint8)
    start = -raw.ctypes.data % _CACHE_LINE
    return raw[start : start + length].view(dtype)


class _Vector(types.Type):
    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(f"vector({dtype} x {lanes})")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: _Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.lanes))


def _compiled_as(definition: Callable[..., Any]) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    return lambda plain: plain if numba.config.DISABLE_JIT else intrinsic(prefer_literal=True)(definition)


def _address(context: Any, builder: Any, signature: Any, arguments: Any, vector: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    at = context.cast(builder, arguments[1], signature.args[1], types.intp)
    return builder.bitcast(builder.gep(data, [at]), vector.as_pointer())


def _load(_: Any, array: Any, at: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = context.get_value_type(signature.return_type)
        return builder.load(_address(context, builder, signature, arguments, vector), typ=vector, align=1)

    return _Vector(array.dtype, lanes.literal_value)(array, at, lanes), emit


@_compiled_as(_load)
def load(array: Any, at: int, lanes: int) -> Any:
    """`lanes` entries from position `at` on. `lanes` must be a constant."""
    return array.reshape(-1)[int(at) : int(at) + lanes].copy()


def _store(_: Any, array: Any, at: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, signature, arguments, arguments[2].type)
        builder.store(arguments[2], address, align=1)

    return (types.none(array, at, vector), emit) if array.dtype == vector.dtype else None


@_compiled_as(_store)
def store(array: Any, at: int, vector: Any) -> None:
    """Write the vector from position `at` on."""
    array.reshape(-1)[int(at) : int(at) + len(vector)] = vector


def _repeat(_: Any, value: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        empty = ir.Constant(context.get_value_type(signature.return_type), ir.Undefined)
        first = builder.insert_element(empty, arguments[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, empty, ir.VectorType(ir.IntType(32), lanes.literal_value)(None))

    return _Vector(types.unliteral(value), lanes.literal_value)(value, lanes), emit


@_compiled_as(_repeat)
def repeat(value: Any, lanes: int) -> Any:
    """The value in every lane. `lanes` must be a constant."""
    return np.full(lanes, value)


def _choose(_: Any, bits: Any, if_set: Any, if_clear: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lowest = builder.trunc(arguments[0], ir.IntType(if_set.lanes))
        return builder.select(
            builder.bitcast(lowest, ir.VectorType(ir.IntType(1), if_set.lanes)), *arguments[1:]
        )

    return if_set(types.uint64, if_set, if_set), emit


@_compiled_as(_choose)
def choose(bits: Any, if_set: Any, if_clear: Any) -> Any:
    """Lane i from one vector or the other, by bit i of a uint64."""
    return np.where([int(bits) >> lane & 1 for lane in range(len(if_set))], if_set, if_clear)


def _at_most(_: Any, values: Any, limits: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered("<=", *arguments), ir.IntType(values.lanes))
        return builder.zext(bits, ir.IntType(64))

    return types.uint64(values, values), emit


@_compiled_as(_at_most)
def at_most(values: Any, limits: Any) -> Any:
    """A uint64 whose bit i says whether `values[i] <= limits[i]`, which NaN never is."""
    return np.uint64(sum(1 << int(lane) for lane in np.flatnonzero(values <= limits)))


def _multiply_add(_: Any, a: Any, b: Any, c: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = arguments[0].type
        name = f"llvm.fmuladd.v{a.lanes}f{a.dtype.bitwidth}"
        function = get_or_insert_function(builder.module, ir.FunctionType(vector, [vector] * 3), name)
        return builder.call(function, arguments)

    return a(a, a, a), emit


@_compiled_as(_multiply_add)
def multiply_add(a: Any, b: Any, c: Any) -> Any:
    """a × b + c, in one instruction where there is one."""
    return a * b + c


def _define(function: Callable[..., Any], instruction: str, elements: type) -> None:
    @type_callable(function)
    def _types(_: Any) -> Any:
        return lambda a, b: a if isinstance(a, _Vector) and a == b and isinstance(a.dtype, elements) else None

    @lower_builtin(function, _Vector, _Vector)
    def _emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return getattr(builder, instruction)(*arguments)


_define(operator.add, "fadd", types.Float)
_define(operator.sub, "fsub", types.Float)
_define(operator.mul, "fmul", types.Float)
_define(operator.and_, "and_", types.Integer)
_define(operator.or_, "or_", types.Integer)
_define(operator.xor, "xor", types.Integer)
