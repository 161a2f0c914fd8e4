"""A vector of `LANES` floats for numba, which LLVM maps to whatever SIMD registers there are.

numba vectorises only long loops, and those of a narrow network are short. In compiled code, `load`
gives such a vector, and arithmetic, `min` and `max` work on it lane by lane, or with a number.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core.cgutils import get_item_pointer, get_or_insert_function, unpack_tuple
from numba.extending import intrinsic, models, overload, register_model

LANES = 16

_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_FUSED = ["contract"]  # A product and a sum may become one instruction. Nothing is reordered.


class _Lanes(types.Type):
    pass


_lanes = _Lanes("lanes")
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _address(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    array = context.make_array(kinds[0])(context, builder, values[0])
    given = zip(unpack_tuple(builder, values[1]), kinds[1], strict=True)
    index = [context.cast(builder, value, kind, types.intp) for value, kind in given]
    first = get_item_pointer(context, builder, kinds[0], array, [*index, index[0].type(0)])
    return builder.bitcast(first, _VECTOR.as_pointer())


def _is_row(array: Any, index: Any) -> bool:
    return array == types.Array(types.float32, len(index) + 1, "C")


@intrinsic
def load(typer: Any, array: Any, index: Any) -> Any:
    """`array[index]`, where `index` is a tuple for all axes but the last, which has `LANES`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature.args, values), align=4)

    return (_lanes(array, index), emit) if _is_row(array, index) else None


@intrinsic
def store(typer: Any, array: Any, index: Any, vector: Any) -> Any:
    """`array[index] = vector`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, signature.args, values), align=4)

    return (types.none(array, index, _lanes), emit) if _is_row(array, index) else None


@intrinsic
def fill(typer: Any, number: Any) -> Any:
    """`number` in every lane. A vector stays as it is."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if number == _lanes:
            return values[0]
        single = context.cast(builder, values[0], number, types.float32)
        first = builder.insert_element(_VECTOR(None), single, ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))

    return _lanes(number), emit


@intrinsic
def sqrt(typer: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = ir.FunctionType(_VECTOR, [_VECTOR])
        root = get_or_insert_function(builder.module, kind, f"llvm.sqrt.v{LANES}f32")
        return builder.call(root, values)

    return _lanes(_lanes), emit


def _define(functions: list[Any], build: Callable[[Any, Any, Any], Any]) -> None:
    @intrinsic
    def apply(typer: Any, a: Any, b: Any) -> Any:
        return _lanes(_lanes, _lanes), lambda context, builder, _, values: build(builder, *values)

    def choose(a, b):  # type: ignore[no-untyped-def]  # numba compares the two signatures.
        return (lambda a, b: apply(fill(a), fill(b))) if _lanes in (a, b) else None

    for function in functions:
        overload(function)(choose)


_define([operator.add, operator.iadd], lambda to, a, b: to.fadd(a, b, flags=_FUSED))
_define([operator.sub], lambda to, a, b: to.fsub(a, b, flags=_FUSED))
_define([operator.mul, operator.imul], lambda to, a, b: to.fmul(a, b, flags=_FUSED))
_define([operator.truediv], lambda to, a, b: to.fdiv(a, b))
_define([min], lambda to, a, b: to.select(to.fcmp_ordered(">", a, b), b, a))
_define([max], lambda to, a, b: to.select(to.fcmp_ordered("<", a, b), b, a))
