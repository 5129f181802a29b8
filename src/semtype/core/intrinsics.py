"""Single machine instructions that Numba does not offer, for use inside kernels.

Indices count elements of the flattened, contiguous array. They are never negative, so unlike
`array[index]` these need no wrap-around test, which would keep a loop from vectorising.
"""

from typing import Any

from llvmlite import ir
from numba.core import types
from numba.extending import intrinsic


def address(context: Any, builder: Any, signature: Any, arguments: Any, at: tuple[int, int]) -> Any:
    """An opaque pointer to the element named by the arguments at these positions: array, index."""
    array_type = signature.args[at[0]]
    array = context.make_array(array_type)(context, builder, arguments[at[0]])
    index = context.cast(builder, arguments[at[1]], signature.args[at[1]], types.intp)
    # Numba's pointer is typed, and bitcast leaves it so. A select has its first operand's type.
    data = builder.select(ir.IntType(1)(0), ir.PointerType()(None), array.data)
    return builder.gep(data, [index], source_etype=context.get_data_type(array_type.dtype))


@intrinsic
def element(typing_context: Any, array: Any, index: Any) -> Any:
    """`element(array, index)`: read one number."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = address(context, builder, signature, arguments, (0, 1))
        return builder.load(pointer, typ=context.get_data_type(array.dtype))

    return array.dtype(array, index), generate


@intrinsic
def put(typing_context: Any, array: Any, index: Any, value: Any) -> Any:
    """`put(array, index, value)`: write one number."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        value = context.cast(builder, arguments[2], signature.args[2], array.dtype)
        builder.store(value, address(context, builder, signature, arguments, (0, 1)))

    return types.void(array, index, value), generate


@intrinsic
def prefetch(typing_context: Any, array: Any, index: Any) -> Any:
    """`prefetch(array, index)`: start loading an element into the cache. Never faults."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        int32 = ir.IntType(32)
        pointer = address(context, builder, signature, arguments, (0, 1))
        kind = ir.FunctionType(ir.VoidType(), [pointer.type, int32, int32, int32])
        call = builder.module.declare_intrinsic("llvm.prefetch", [pointer.type], kind)
        builder.call(call, [pointer, int32(0), int32(3), int32(1)])

    return types.void(array, index), generate


@intrinsic(prefer_literal=True)
def swap_blocks(typing_context: Any, array: Any, first: Any, second: Any, count: Any) -> Any:
    """`swap_blocks(array, first, second, count)`: exchange two runs of a constant length."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        run = ir.VectorType(context.get_data_type(array.dtype), count.literal_value)
        blocks = [address(context, builder, signature, arguments, (0, index)) for index in (1, 2)]
        values = [builder.load(block, align=1, typ=run) for block in blocks]
        for value, block in zip(values, reversed(blocks), strict=True):
            builder.store(value, block, align=1)

    return types.void(array, first, second, count), generate


@intrinsic(prefer_literal=True)
def copy_block(
    typing_context: Any, source: Any, start: Any, target: Any, position: Any, count: Any
) -> Any:
    """`copy_block(source, start, target, position, count)`: copy a run of a constant length."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        run = ir.VectorType(context.get_data_type(source.dtype), count.literal_value)
        old, new = (address(context, builder, signature, arguments, at) for at in ((0, 1), (2, 3)))
        builder.store(builder.load(old, align=1, typ=run), new, align=1)

    return types.void(source, start, target, position, count), generate


@intrinsic
def multiply_add(typing_context: Any, a: Any, b: Any, c: Any) -> Any:
    """`multiply_add(a, b, c)`: a * b + c, as one instruction where the processor has it."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(ir.DoubleType(), [ir.DoubleType()] * 3)
        call = builder.module.declare_intrinsic("llvm.fmuladd", [ir.DoubleType()], kind)
        return builder.call(call, arguments)

    return types.float64(types.float64, types.float64, types.float64), generate


@intrinsic
def equal_bytes(typing_context: Any, array: Any, index: Any, value: Any) -> Any:
    """`equal_bytes(bytes, index, value)`: a bit for each of 32 bytes, set where it is `value`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        byte, lanes = ir.IntType(8), ir.VectorType(ir.IntType(32), 32)
        pointer = address(context, builder, signature, arguments, (0, 1))
        block = builder.load(pointer, align=1, typ=ir.VectorType(byte, 32))
        one = builder.insert_element(block, builder.trunc(arguments[2], byte), ir.IntType(32)(0))
        equal = builder.icmp_unsigned("==", block, builder.shuffle_vector(one, one, lanes(None)))
        return builder.zext(builder.bitcast(equal, ir.IntType(32)), ir.IntType(64))

    return types.uint64(array, index, types.int64), generate


@intrinsic
def load_uint64(typing_context: Any, array: Any, index: Any) -> Any:
    """`load_uint64(bytes, index)`: the eight bytes from `index` on, at any alignment."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = address(context, builder, signature, arguments, (0, 1))
        return builder.load(pointer, align=1, typ=ir.IntType(64))

    return types.uint64(array, index), generate
