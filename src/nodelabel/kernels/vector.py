"""A SIMD vector of floats for Numba, which LLVM keeps in registers.

A vector's length is part of its type. Kernels take it as a `lanes` argument, a tuple whose length
is a quarter of the vector's, so that Numba compiles one version for each length in use.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from nodelabel.support import hashing

Lanes = tuple[int, ...]
FLOAT, INT, BYTE = ir.FloatType(), ir.IntType(32), ir.IntType(8)
EIGHT: Lanes = (0, 0)  # floats, whose mask of bits fits in a byte
NOT_FOUND = 64  # from `position`, which counts the trailing zeros of a 64-bit mask

_LOG2_E = 1.4426950408889634
_LN_2 = 0.6931471805599453
_LEAST_POWER = -60  # of two, which keeps `exp` clear of slow denormals
# The layout of a float32.
_EXPONENT_BIAS = 127
_MANTISSA_BITS = 23


def lanes_for(width: int, most: int) -> Lanes:
    """The longest vector of at most `most` floats that divides a padded width."""
    power_of_two = width & -width  # the lowest set bit, and so the largest that divides it
    return (0,) * (min(power_of_two, most) // 4)


class Vector(types.Type):
    def __init__(self, length: int) -> None:
        self.length = length
        super().__init__(name=f"Vector{length}")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Vector) -> None:
        super().__init__(manager, kind, ir.VectorType(FLOAT, kind.length))


def instruction(returns: Callable[..., Any]) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Turn `emit(builder, *values)` into a Numba intrinsic of type `returns(*types)`.

    Numbers arrive as int64 or float32, and arrays as a pointer to their first element.
    """

    def plain(kind: Any) -> Any:
        if isinstance(kind, types.Integer):
            return types.int64
        return types.float32 if isinstance(kind, types.Float) else kind

    def decorate(emit: Callable[..., Any]) -> Callable[..., Any]:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            values = []
            packed = cgutils.unpack_tuple(builder, arguments[0])
            for kind, value in zip(signature.args[0], packed, strict=True):
                if isinstance(kind, types.Array):
                    values.append(context.make_array(kind)(context, builder, value).data)
                else:
                    values.append(context.cast(builder, value, kind, plain(kind)))
            result = emit(builder, *values)
            return context.get_dummy_value() if signature.return_type == types.none else result

        def declare(context: Any, *kinds: Any) -> Any:
            return returns(*kinds)(types.StarArgTuple.from_types(kinds)), generate

        declare.__name__ = declare.__qualname__ = emit.__name__
        declare.__doc__ = emit.__doc__
        return intrinsic(declare)

    return decorate


def _of_lanes(*kinds: Any) -> Vector:
    return Vector(4 * len(kinds[-1]))


def _like_first(*kinds: Any) -> Any:
    return kinds[0]


def _nothing(*kinds: Any) -> Any:
    return types.none


def _call(builder: Any, name: str, returns: Any, *values: Any) -> Any:
    signature = ir.FunctionType(returns, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), values)


def _spread(builder: Any, value: Any, length: int) -> Any:
    if isinstance(value.type, ir.VectorType):
        return value
    single = builder.insert_element(ir.VectorType(value.type, length)(None), value, INT(0))
    return builder.shuffle_vector(single, single, ir.VectorType(INT, length)(None))


def _integers(value: int, length: int) -> Any:
    return ir.VectorType(INT, length)([value] * length)


def _ramp(builder: Any, first: Any, length: int) -> Any:
    steps = ir.VectorType(INT, length)(list(range(length)))
    return builder.add(_spread(builder, builder.trunc(first, INT), length), steps)


def _address(builder: Any, start: Any, offset: Any, kind: Any) -> Any:
    return builder.bitcast(builder.gep(start, [offset]), kind.as_pointer())


def _larger(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


def _arithmetic(function: Any, name: str) -> None:
    @type_callable(function)
    def declare(context: Any) -> Any:
        def result(left: Any, right: Any) -> Any:
            fits = isinstance(left, Vector) and (right == left or isinstance(right, types.Float))
            return left if fits else None

        return result

    @lower_builtin(function, Vector, Vector)
    @lower_builtin(function, Vector, types.Float)
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        left, right = arguments
        if isinstance(signature.args[1], types.Float):
            right = context.cast(builder, right, signature.args[1], types.float32)
        right = _spread(builder, right, left.type.count)
        return getattr(builder, name)(left, right, flags=["contract"])


_arithmetic(operator.add, "fadd")
_arithmetic(operator.iadd, "fadd")
_arithmetic(operator.sub, "fsub")
_arithmetic(operator.mul, "fmul")
_arithmetic(operator.truediv, "fdiv")


def _pointer_type(start: Any, offset: Any) -> Any:
    if isinstance(start, types.Array) and start.ndim > 1 and start.layout != "C":
        raise TypeError("a kernel was given a matrix whose rows do not follow each other")
    return types.CPointer(start.dtype)


@instruction(_pointer_type)
def pointer(builder: Any, start: Any, offset: Any) -> Any:
    """The address of an element. Indexing it skips Numba's handling of negative indices."""
    return builder.gep(start, [offset])


@instruction(lambda address: types.CPointer(types.float32))
def floats_at(builder: Any, address: Any) -> Any:
    return builder.inttoptr(address, FLOAT.as_pointer())


@instruction(_nothing)
def prefetch(builder: Any, start: Any, offset: Any) -> None:
    address = _address(builder, start, offset, BYTE)
    to_read, all_levels, as_data = INT(0), INT(3), INT(1)
    _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, to_read, all_levels, as_data)


@instruction(_of_lanes)
def filled(builder: Any, value: Any, lanes: Any) -> Any:
    return _spread(builder, value, 4 * lanes.type.count)


@instruction(_of_lanes)
def load(builder: Any, start: Any, offset: Any, lanes: Any) -> Any:
    """The bits of consecutive four-byte elements, whatever their type."""
    kind = ir.VectorType(FLOAT, 4 * lanes.type.count)
    return builder.load(_address(builder, start, offset, kind), align=4)


@instruction(_nothing)
def store(builder: Any, start: Any, offset: Any, vector: Any) -> None:
    builder.store(vector, _address(builder, start, offset, vector.type), align=4)


@instruction(_like_first)
def larger(builder: Any, vector: Any, other: Any) -> Any:
    return _larger(builder, vector, _spread(builder, other, vector.type.count))


@instruction(_like_first)
def where_positive(builder: Any, vector: Any, gate: Any) -> Any:
    """`vector` where `gate` is positive, and zero elsewhere."""
    zeros = vector.type(None)
    return builder.select(builder.fcmp_ordered(">", gate, zeros), vector, zeros)


@instruction(_like_first)
def leading(builder: Any, vector: Any, count: Any, rest: Any) -> Any:
    """The first `count` elements, followed by copies of `rest`."""
    length = vector.type.count
    inside = builder.icmp_signed(
        "<", _ramp(builder, builder.neg(count), length), _integers(0, length)
    )
    return builder.select(inside, vector, _spread(builder, rest, length))


def _fold(builder: Any, vector: Any, combine: Callable[[Any, Any], Any]) -> Any:
    while (half := vector.type.count // 2) > 0:
        masks = (ir.VectorType(INT, half)(list(range(first, first + half))) for first in (0, half))
        vector = combine(*(builder.shuffle_vector(vector, vector, mask) for mask in masks))
    return builder.extract_element(vector, INT(0))


@instruction(lambda vector: types.float32)
def total(builder: Any, vector: Any) -> Any:
    return _fold(builder, vector, builder.fadd)


@instruction(lambda vector: types.float32)
def largest(builder: Any, vector: Any) -> Any:
    return _fold(builder, vector, lambda left, right: _larger(builder, left, right))


@instruction(lambda vector, value: types.int64)
def position(builder: Any, vector: Any, value: Any) -> Any:
    """The index of the first element equal to `value`, or `NOT_FOUND`."""
    length = vector.type.count
    equal = builder.fcmp_ordered("==", vector, _spread(builder, value, length))
    bits = builder.zext(builder.bitcast(equal, ir.IntType(length)), ir.IntType(64))
    return builder.cttz(bits, ir.IntType(1)(0))


@instruction(_like_first)
def exp(builder: Any, vector: Any) -> Any:
    """`e ** x` for x <= 0, to about 1e-6. It is a whole power of two times a Taylor series."""
    length = vector.type.count

    def constant(value: float) -> Any:
        return vector.type([value] * length)

    power = _larger(builder, builder.fmul(vector, constant(_LOG2_E)), constant(_LEAST_POWER))
    whole = builder.fptosi(builder.fsub(power, constant(0.5)), ir.VectorType(INT, length))
    rest = builder.fsub(power, builder.sitofp(whole, vector.type))
    rest = builder.fmul(rest, constant(_LN_2))
    series = constant(1 / 720)
    for factorial in (120, 24, 6, 2, 1, 1):
        series = builder.fmul(series, rest, flags=["contract"])
        series = builder.fadd(series, constant(1 / factorial), flags=["contract"])
    biased = builder.add(whole, _integers(_EXPONENT_BIAS, length))
    exponent = builder.shl(biased, _integers(_MANTISSA_BITS, length))
    return builder.fmul(series, builder.bitcast(exponent, vector.type))


def _survives(builder: Any, columns: Any, salted_key: Any, threshold: Any) -> Any:
    """The dropout rule of `nodelabel.support.hashing`, for a vector of columns."""
    length = columns.type.count
    row = builder.mul(builder.trunc(salted_key, INT), INT(hashing.ROW_FACTOR))
    mixed = builder.mul(columns, _integers(hashing.COLUMN_FACTOR, length))
    mixed = builder.add(mixed, _spread(builder, row, length))
    mixed = builder.xor(mixed, builder.lshr(mixed, _integers(hashing.SHIFT, length)))
    mixed = builder.mul(mixed, _integers(hashing.FINAL_FACTOR, length))
    return builder.icmp_unsigned(
        ">=", mixed, _spread(builder, builder.trunc(threshold, INT), length)
    )


@instruction(_like_first)
def thinned(builder: Any, vector: Any, first_column: Any, salted_key: Any, threshold: Any) -> Any:
    """Zero the elements that dropout removes from consecutive columns of one node."""
    columns = _ramp(builder, first_column, vector.type.count)
    keep = _survives(builder, columns, salted_key, threshold)
    return builder.select(keep, vector, vector.type(None))


@instruction(lambda *kinds: types.int64)
def survivors(builder: Any, columns: Any, salted_key: Any, threshold: Any) -> Any:
    """One bit for each of eight columns, set where dropout keeps it."""
    keep = _survives(
        builder, builder.bitcast(columns, ir.VectorType(INT, 8)), salted_key, threshold
    )
    return builder.zext(builder.bitcast(keep, BYTE), ir.IntType(64))


@instruction(_like_first)
def permuted(builder: Any, vector: Any, order: Any) -> Any:
    """Reorder elements by the integers whose bits `order` holds. LLVM makes it one instruction."""
    order = builder.bitcast(order, ir.VectorType(INT, vector.type.count))
    result = vector.type(ir.Undefined)
    for lane in range(vector.type.count):
        element = builder.extract_element(vector, builder.extract_element(order, INT(lane)))
        result = builder.insert_element(result, element, INT(lane))
    return result


@instruction(_like_first)
def count_bits(builder: Any, bits: Any) -> Any:
    return builder.ctpop(bits)


@instruction(lambda *kinds: types.int64)
def atomic_add(builder: Any, cells: Any, index: Any, amount: Any) -> Any:
    """Add to an int64 cell and return what it held."""
    return builder.atomic_rmw("add", builder.gep(cells, [index]), amount, "seq_cst")


@instruction(lambda *kinds: types.int64)
def atomic_load(builder: Any, cells: Any, index: Any) -> Any:
    return builder.load_atomic(builder.gep(cells, [index]), "seq_cst", 8)
