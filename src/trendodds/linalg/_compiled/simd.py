"""A numba vector type that holds one number for each of several draws.

With it a kernel reads as the scalar algorithm and runs as SIMD on any processor. The compiler's own vectorizer
cannot rule out aliasing between the arrays, and gives a filter that is several times slower.
"""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import intrinsic, lower_builtin, models, register_model

SIMD_WIDTH = 8
_LLVM_VECTOR = ir.VectorType(ir.DoubleType(), SIMD_WIDTH)
_LLVM_BITS = ir.VectorType(ir.IntType(64), SIMD_WIDTH)
_MANTISSA_BIT_COUNT, _EXPONENT_BIAS = 52, 1023
_INTEGER_OFFSET = 2.0**_MANTISSA_BIT_COUNT  # added to a small integer, this leaves it in the lowest bits
_OPERATORS_BY_INSTRUCTION = {
    "fadd": (operator.add, operator.iadd),
    "fsub": (operator.sub, operator.isub),
    "fmul": (operator.mul, operator.imul),
    "fdiv": (operator.truediv,),
}


class _VectorType(types.Type):  # type: ignore[misc]
    """SIMD_WIDTH doubles."""


class _VectorArrayType(types.Type):  # type: ignore[misc]
    """An array whose last axis, of SIMD_WIDTH contiguous doubles, is loaded and stored as one vector."""

    def __init__(self, array_type: Any) -> None:
        self.array_type, self.dtype, self.ndim = array_type, array_type.dtype, array_type.ndim
        super().__init__(f"vectors of {array_type}")


_VECTOR = _VectorType("simd_vector")
register_model(_VectorArrayType)(models.ArrayModel)


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _LLVM_VECTOR)


@intrinsic
def as_vectors(typing_context: Any, array_type: Any, index_type: Any) -> Any:
    """View SIMD_WIDTH elements of a contiguous array's last axis, from an index on, as vectors."""

    def generate_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        array = context.make_array(array_type)(context, builder, values[0])
        array.data = builder.gep(array.data, [values[1]])
        context.nrt.incref(builder, array_type, values[0])
        return array._getvalue()

    return _VectorArrayType(array_type)(array_type, types.intp), generate_code


def _generate_vector(context: Any, builder: Any, value: Any, value_type: Any) -> Any:
    """Broadcast a number. A vector stays as it is."""
    if value_type == _VECTOR:
        return value
    number = context.cast(builder, value, value_type, types.float64)
    first = builder.insert_element(_LLVM_VECTOR(ir.Undefined), number, cgutils.int32_t(0))
    return builder.shuffle_vector(first, first, ir.VectorType(cgutils.int32_t, SIMD_WIDTH)(None))


def _vectorize_operands(generate_code: Callable[..., Any]) -> Any:
    """Adapt a function of a builder and LLVM vectors to numba's protocol for lowering."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return generate_code(
            builder, *map(partial(_generate_vector, context, builder), values, signature.args, strict=True)
        )

    return lower


def _call_llvm(builder: Any, name: str, result_type: Any, *arguments: Any, **options: Any) -> Any:
    function_type = ir.FunctionType(result_type, [each.type for each in arguments])
    function = cgutils.get_or_insert_function(builder.module, function_type, f"llvm.{name}.v{SIMD_WIDTH}f64")
    return builder.call(function, arguments, **options)


@intrinsic(prefer_literal=True)
def allocate_locals(typing_context: Any, count_type: Any) -> Any:
    """Allocate a constant number of vectors on the stack. If all their indices are constant, they become registers."""
    array_type, shape = types.Array(types.float64, 2, "C"), (max(count_type.literal_value, 1), SIMD_WIDTH)

    def generate_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        storage = cgutils.alloca_once(builder, ir.ArrayType(_LLVM_VECTOR, shape[0]))
        array = context.make_array(array_type)(context, builder)
        extents, strides = (list(map(cgutils.intp_t, each)) for each in (shape, (8 * SIMD_WIDTH, 8)))
        data = builder.bitcast(storage, array.data.type)
        context.populate_array(array, data=data, shape=extents, strides=strides, itemsize=8, meminfo=None)
        return array._getvalue()

    return _VectorArrayType(array_type)(count_type), generate_code


@intrinsic
def disable_unrolling(typing_context: Any) -> Any:
    """Optimize the calling kernel for size. Its loops are short, so this halves the compile time and is faster."""

    def generate_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.function.attributes.add("optsize")
        return context.get_dummy_value()

    return types.void(), generate_code


@intrinsic
def prefetch(typing_context: Any, array_type: Any, index_type: Any) -> Any:
    """Start loading a vector into the cache. The index may be out of bounds."""

    def generate_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer = builder.bitcast(_generate_pointer(context, builder, signature, values), cgutils.voidptr_t)
        arguments = [pointer, *map(cgutils.int32_t, (0, 3, 1))]  # for reading, into every level, as data
        function_type = ir.FunctionType(ir.VoidType(), [each.type for each in arguments])
        builder.call(cgutils.get_or_insert_function(builder.module, function_type, "llvm.prefetch.p0"), arguments)
        return context.get_dummy_value()

    return types.void(array_type, index_type), generate_code


@intrinsic
def broadcast(typing_context: Any, number_type: Any) -> Any:
    """Fill a vector with one number."""
    return _VECTOR(number_type), _vectorize_operands(lambda builder, vector: vector)


@intrinsic
def sum_elements(typing_context: Any, vector_type: Any) -> Any:
    """Add the elements of a vector."""

    def generate_code(builder: Any, vector: Any) -> Any:
        zero = ir.DoubleType()(0.0)
        return _call_llvm(builder, "vector.reduce.fadd", zero.type, zero, vector, fastmath=["reassoc"])

    return types.float64(_VECTOR), _vectorize_operands(generate_code)


@intrinsic
def sqrt(typing_context: Any, vector_type: Any) -> Any:
    """Take the square root of each element."""
    return _VECTOR(_VECTOR), _vectorize_operands(lambda builder, x: _call_llvm(builder, "sqrt", _LLVM_VECTOR, x))


@intrinsic
def maximum(typing_context: Any, vector_type: Any, limit_type: Any) -> Any:
    """Raise each element to a lower limit. A NaN element stays NaN."""

    def generate_code(builder: Any, vector: Any, limit: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", vector, limit), limit, vector)

    return _VECTOR(_VECTOR, limit_type), _vectorize_operands(generate_code)


@intrinsic
def minimum(typing_context: Any, vector_type: Any, limit_type: Any) -> Any:
    """Lower each element to an upper limit. A NaN element stays NaN."""

    def generate_code(builder: Any, vector: Any, limit: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", vector, limit), limit, vector)

    return _VECTOR(_VECTOR, limit_type), _vectorize_operands(generate_code)


@intrinsic
def make_power_of_two(typing_context: Any, vector_type: Any) -> Any:
    """Compute 2^k for whole numbers k from −1022 to 1023."""

    def generate_code(builder: Any, exponent: Any) -> Any:
        biased = builder.bitcast(builder.fadd(exponent, _LLVM_VECTOR(_INTEGER_OFFSET + _EXPONENT_BIAS)), _LLVM_BITS)
        return builder.bitcast(builder.shl(biased, _LLVM_BITS(_MANTISSA_BIT_COUNT)), _LLVM_VECTOR)

    return _VECTOR(_VECTOR), _vectorize_operands(generate_code)


@intrinsic
def get_exponent(typing_context: Any, vector_type: Any) -> Any:
    """Compute ⌊log₂ x⌋ for positive normal numbers."""

    def generate_code(builder: Any, vector: Any) -> Any:
        biased = builder.lshr(builder.bitcast(vector, _LLVM_BITS), _LLVM_BITS(_MANTISSA_BIT_COUNT))
        offset = builder.or_(biased, builder.bitcast(_LLVM_VECTOR(_INTEGER_OFFSET), _LLVM_BITS))
        return builder.fsub(builder.bitcast(offset, _LLVM_VECTOR), _LLVM_VECTOR(_INTEGER_OFFSET + _EXPONENT_BIAS))

    return _VECTOR(_VECTOR), _vectorize_operands(generate_code)


def _register_operator(function: Any, operand_types: tuple[Any, ...], result_type: Any, generate_code: Any) -> None:
    """Register the typing and the lowering of an operator of which one operand has one of the types above."""

    @infer_global(function)
    class OperatorTemplate(AbstractTemplate):  # type: ignore[misc]
        key = function

        def generic(self, arguments: Any, keywords: Any) -> Any:
            is_match = all(map(isinstance, arguments, operand_types, strict=False))
            return result_type(*arguments) if is_match else None

    lower_builtin(function, *operand_types)(generate_code)


def _generate_pointer(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    array_type, has_tuple_index = signature.args[0].array_type, isinstance(signature.args[1], types.BaseTuple)
    indices = cgutils.unpack_tuple(builder, values[1]) if has_tuple_index else [values[1]]
    array = context.make_array(array_type)(context, builder, values[0])
    pointer = cgutils.get_item_pointer(context, builder, array_type, array, [*indices, cgutils.intp_t(0)])
    return builder.bitcast(pointer, _LLVM_VECTOR.as_pointer())


def _generate_load(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.load(_generate_pointer(context, builder, signature, values), align=8)


def _generate_store(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    builder.store(values[2], _generate_pointer(context, builder, signature, values), align=8)
    return context.get_dummy_value()


def _make_arithmetic_generator(instruction: str) -> Any:
    return _vectorize_operands(lambda builder, *vectors: getattr(builder, instruction)(*vectors, flags=["contract"]))


_register_operator(operator.getitem, (_VectorArrayType, types.Type), _VECTOR, _generate_load)
_register_operator(operator.setitem, (_VectorArrayType, types.Type, _VectorType), types.void, _generate_store)
for _instruction, _functions in _OPERATORS_BY_INSTRUCTION.items():
    for _function in _functions:
        for _operands in (_VectorType, _VectorType), (_VectorType, types.Number), (types.Number, _VectorType):
            _register_operator(_function, _operands, _VECTOR, _make_arithmetic_generator(_instruction))

if config.DISABLE_JIT:  # the same operations in NumPy, for debuggers and coverage tools
    as_vectors = lambda array, first: array[..., first : first + SIMD_WIDTH]  # noqa: E731
    allocate_locals = lambda count: np.empty((count, SIMD_WIDTH))  # noqa: E731
    disable_unrolling = prefetch = lambda *arguments: None
    get_exponent = lambda vector: np.frexp(vector)[1] - 1.0  # noqa: E731
    broadcast = partial(np.full, SIMD_WIDTH, dtype=float)
    sum_elements, sqrt, maximum, minimum, make_power_of_two = np.sum, np.sqrt, np.maximum, np.minimum, np.exp2
