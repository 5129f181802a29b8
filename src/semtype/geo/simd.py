"""Steps of searching, sorting and summing in vector registers, beyond what Numba vectorises."""

from functools import partial, reduce
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.core.types.containers import UniTuple
from numba.extending import intrinsic

from semtype.core.intrinsics import address
from semtype.geo.tree import HIGH, LOW

SORTED_KEYS = 16  # that fit in a few registers
POINTS_AT_ONCE = 8
_INT32, _INT64, _DOUBLE = ir.IntType(32), ir.IntType(64), ir.DoubleType()


def _pick(builder: Any, first: Any, lanes: list[int], second: Any = None) -> Any:
    """The vector of these lanes of `first`, followed by those of `second`."""
    order = ir.VectorType(_INT32, len(lanes))(lanes)
    return builder.shuffle_vector(first, first if second is None else second, order)


def _repeat(builder: Any, value: Any, count: int) -> Any:
    one = builder.insert_element(ir.VectorType(value.type, 1)(None), value, _INT32(0))
    return _pick(builder, one, [0] * count)


def _least(builder: Any, first: Any, second: Any) -> Any:
    return builder.select(builder.icmp_signed("<", first, second), first, second)


def _greatest(builder: Any, first: Any, second: Any) -> Any:
    return builder.select(builder.icmp_signed(">", first, second), first, second)


def _squared_differences(builder: Any, first: Any, second: Any) -> Any:
    doubles = ir.VectorType(_DOUBLE, first.type.count)
    difference = builder.fsub(builder.sitofp(first, doubles), builder.sitofp(second, doubles))
    return builder.fmul(difference, difference)


@intrinsic
def squares_to_boxes(typing_context: Any, nodes: Any, at: Any, x: Any, y: Any, z: Any) -> Any:
    """`squares_to_boxes(nodes, at, x, y, z)`: the squared distances to two consecutive nodes."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = address(context, builder, signature, arguments, (0, 1))
        pair = builder.load(pointer, typ=ir.VectorType(_INT32, 16), align=4)
        query = ir.VectorType(_INT32, 4)(None)
        for axis, value in enumerate(arguments[2:]):
            query = builder.insert_element(query, value, _INT32(axis))
        query, axes = _pick(builder, query, [0, 0, 1, 1, 2, 2, 0, 0]), [0, 8, 1, 9, 2, 10, 0, 8]
        low, high = (_pick(builder, pair, [corner + a for a in axes]) for corner in (LOW, HIGH))
        nearest = _least(builder, _greatest(builder, query, low), high)
        squares = _squared_differences(builder, nearest, query)
        sums = reduce(builder.fadd, (_pick(builder, squares, [2 * a, 2 * a + 1]) for a in range(3)))
        each = [builder.extract_element(sums, _INT32(lane)) for lane in range(2)]
        return context.make_tuple(builder, signature.return_type, each)

    return UniTuple(types.float64, 2)(nodes, at, *[types.int32] * 3), generate


@intrinsic
def squares_to_points(
    typing_context: Any, points: Any, at: Any, x: Any, y: Any, z: Any, squares: Any, to: Any
) -> Any:
    """`squares_to_points(points, at, x, y, z, squares, to)`: store those of `POINTS_AT_ONCE`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer, size = address(context, builder, signature, arguments, (0, 1)), 3 * POINTS_AT_ONCE
        block = builder.load(pointer, typ=ir.VectorType(_INT32, size), align=4)
        axes = (_pick(builder, block, list(range(axis, size, 3))) for axis in range(3))
        query = (_repeat(builder, value, POINTS_AT_ONCE) for value in arguments[2:5])
        sums = reduce(builder.fadd, map(partial(_squared_differences, builder), axes, query))
        builder.store(sums, address(context, builder, signature, arguments, (5, 6)), align=8)

    return types.void(points, at, *[types.int32] * 3, squares, to), generate


@intrinsic
def insert_sorted(typing_context: Any, keys: Any, stop: Any) -> Any:
    """`insert_sorted(keys, stop)`: let the first `SORTED_KEYS` be the least of `keys[:stop]`.

    Those must be sorted, and stay so. No key is negative.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        block = ir.VectorType(_INT64, SORTED_KEYS)

        def at(index: Any) -> Any:
            return address(context, builder, signature, [arguments[0], index], (0, 1))

        held = cgutils.alloca_once_value(builder, builder.load(at(_INT64(0)), typ=block, align=8))
        with cgutils.for_range(builder, arguments[1], start=_INT64(SORTED_KEYS)) as loop:
            key = _repeat(builder, builder.load(at(loop.index), typ=_INT64), SORTED_KEYS)
            old = builder.load(held)
            previous = _pick(builder, old, [SORTED_KEYS, *range(SORTED_KEYS - 1)], block(None))
            builder.store(_least(builder, old, _greatest(builder, previous, key)), held)
        builder.store(builder.load(held), at(_INT64(0)), align=8)

    return types.void(keys, types.int64), generate


@intrinsic(prefer_literal=True)
def sort_run(typing_context: Any, keys: Any, start: Any, count: Any, width: Any) -> Any:
    """`sort_run(keys, start, count, width)`: sort `count` int64 by a bitonic network.

    `width`, a constant power of two, is at least `count`. That many are read and written back.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        lanes = range(width.literal_value)
        block, flags = (ir.VectorType(kind, len(lanes)) for kind in (_INT64, ir.IntType(1)))
        pointer = address(context, builder, signature, arguments, (0, 1))
        size = _repeat(builder, arguments[2], len(lanes))
        inside = builder.icmp_signed("<", block(list(lanes)), size)
        given = builder.load(pointer, typ=block, align=8)
        run = builder.select(inside, given, block([2**63 - 1] * len(lanes)))
        for level in range(1, len(lanes).bit_length()):
            for flip in [2**level - 1, *(2**bit for bit in reversed(range(level - 1)))]:
                other = _pick(builder, run, [lane ^ flip for lane in lanes])
                is_lower = flags([int(lane < lane ^ flip) for lane in lanes])
                pair = _least(builder, run, other), _greatest(builder, run, other)
                run = builder.select(is_lower, *pair)
        builder.store(builder.select(inside, run, given), pointer, align=8)

    return types.void(keys, types.int64, types.int64, width), generate


@intrinsic(prefer_literal=True)
def fill_block(typing_context: Any, array: Any, start: Any, value: Any, count: Any) -> Any:
    """`fill_block(array, start, value, count)`: write one number a constant number of times."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        block = _repeat(builder, arguments[2], count.literal_value)
        builder.store(block, address(context, builder, signature, arguments, (0, 1)), align=1)

    return types.void(array, start, array.dtype, count), generate
