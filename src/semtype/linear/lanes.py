"""Sixteen float32 numbers as one value inside kernels, so that sixteen problems are solved at once.

A row of sixteen weights is one cache line, and adding two rows is one vector instruction, which
Numba does not find by itself. Each lane rounds as a scalar would, on any processor.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import types
from numba.extending import intrinsic, models, overload, register_model

from semtype.core.arrays import Array
from semtype.core.intrinsics import address

LANES = 16
_VECTOR = ir.VectorType(ir.FloatType(), LANES)


def zero_lanes(rows: int) -> Array:
    """(rows x `LANES`) zeros, each row on a cache line of its own."""
    memory = np.zeros((rows + 1) * LANES, np.float32)
    start = -memory.ctypes.data // 4 % LANES
    return memory[start : start + rows * LANES].reshape(rows, LANES)


def as_lanes(values: Array) -> Array:
    """A copy of up to `LANES` columns, padded with zeros."""
    padded = zero_lanes(len(values))
    padded[:, : values.shape[1]] = values
    return padded


def lane_blocks(count: int) -> list[slice]:
    """`range(count)` in runs of `LANES`."""
    return [slice(start, min(start + LANES, count)) for start in range(0, count, LANES)]


class _LanesType(types.Type):
    pass


_LANES = _LanesType("Lanes")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


def _vector(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    """Lanes as they are, and a number in every lane."""
    if kind == _LANES:
        return value
    int32 = ir.IntType(32)
    number = context.cast(builder, value, kind, types.float32)
    first = builder.insert_element(_VECTOR(None), number, int32(0))
    return builder.shuffle_vector(first, first, ir.VectorType(int32, LANES)(None))


def _row_address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    row = context.cast(builder, arguments[1], signature.args[1], types.intp)
    start = builder.mul(row, row.type(LANES))
    return address(
        context, builder, types.void(signature.args[0], types.intp), (arguments[0], start), (0, 1)
    )


@intrinsic
def load(typing_context: Any, array: Any, row: Any) -> Any:
    """`load(array, row)`: a row of a contiguous (rows x `LANES`) float32 array."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = _row_address(context, builder, signature, arguments)
        return builder.load(pointer, typ=_VECTOR, align=4)

    return _LANES(array, row), generate


@intrinsic
def store(typing_context: Any, array: Any, row: Any, value: Any) -> Any:
    """`store(array, row, lanes)`: the reverse of `load`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _row_address(context, builder, signature, arguments), align=4)

    return types.void(array, row, _LANES), generate


@intrinsic
def spread(typing_context: Any, number: Any) -> Any:
    """`spread(number)`: the number in every lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _vector(context, builder, arguments[0], number)

    return _LANES(number), generate


@intrinsic
def any_positive(typing_context: Any, lanes: Any) -> Any:
    """`any_positive(lanes)`: whether some lane is above 0."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        above = builder.fcmp_ordered(">", arguments[0], _VECTOR(None))
        bits = builder.bitcast(above, ir.IntType(LANES))
        return builder.icmp_unsigned("!=", bits, bits.type(0))

    return types.boolean(_LANES), generate


def _lanewise(build: Callable[[Any, Any, Any], Any]) -> Any:
    """An intrinsic of two lanes or numbers, from `build(builder, left, right)`."""

    @intrinsic
    def operation(typing_context: Any, left: Any, right: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            pairs = zip(arguments, signature.args, strict=True)
            return build(builder, *(_vector(context, builder, *pair) for pair in pairs))

        return _LANES(left, right), generate

    return operation


maximum = _lanewise(lambda emit, a, b: emit.select(emit.fcmp_ordered(">", a, b), a, b))
minimum = _lanewise(lambda emit, a, b: emit.select(emit.fcmp_ordered("<", a, b), a, b))
# `where_positive(test, value)`: the value in the lanes whose test is above 0, and 0 in the others.
where_positive = _lanewise(
    lambda emit, a, b: emit.select(emit.fcmp_ordered(">", a, _VECTOR(None)), b, _VECTOR(None))
)


def _define(instruction: Callable[[Any, Any, Any], Any], *operators: Any) -> None:
    operation = _lanewise(instruction)

    def for_lanes(left: Any, right: Any) -> Any:
        def apply(left: Any, right: Any) -> Any:
            return operation(left, right)

        return apply if _LANES in (left, right) else None

    for each in operators:
        overload(each, jit_options={"forceinline": True})(for_lanes)


_define(ir.IRBuilder.fadd, operator.add, operator.iadd)
_define(ir.IRBuilder.fsub, operator.sub, operator.isub)
_define(ir.IRBuilder.fmul, operator.mul)
_define(ir.IRBuilder.fdiv, operator.truediv)
