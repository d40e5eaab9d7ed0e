"""Operations on a row of numbers at once, which numba does not find by itself in short loops.

They are written in LLVM's portable form, which becomes AVX2 on x86 and NEON on ARM.
"""

from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, register_model

LANES = 16
_WORDS = ir.VectorType(ir.IntType(32), LANES)


class _Lanes(types.Type):
    """Sixteen int32, in registers."""


@register_model(_Lanes)
class _Register(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: _Lanes) -> None:
        super().__init__(manager, lanes, _WORDS)  # type: ignore[no-untyped-call]


_operation = cast(Callable[[Any], Any], intrinsic)


def _emitting(emit: Callable[..., Any], width: int = LANES) -> Callable[..., Any]:
    """Generates code by `emit(builder, *arguments)`, with each table as a pointer to its rows."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        values = list(arguments)
        for j, kind in enumerate(signature.args):
            if isinstance(kind, types.Array):
                row = ir.VectorType(context.get_value_type(kind.dtype), width).as_pointer()
                values[j] = builder.bitcast(context.make_array(kind)(context, builder, values[j]).data, row)
        return emit(builder, *values)

    return generate


def _load(builder: Any, table: Any, row: Any) -> Any:
    return builder.load(builder.gep(table, [row]), align=4)


def _store(builder: Any, table: Any, row: Any, lanes: Any) -> None:
    builder.store(lanes, builder.gep(table, [row]), align=4)


def _repeated(builder: Any, value: Any, times: int) -> Any:
    first = builder.insert_element(ir.VectorType(value.type, times)(None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), times)(None))


@_operation
def zeros(typing: Any) -> Any:
    return _Lanes("Lanes")(), lambda *_: _WORDS(None)


@_operation
def load(typing: Any, table: Any, row: Any) -> Any:
    """A row of a contiguous int32 table with sixteen columns."""
    return _Lanes("Lanes")(table, types.intp), _emitting(_load)


@_operation
def store(typing: Any, table: Any, row: Any, lanes: Any) -> Any:
    """The reverse of `load`."""
    return types.void(table, types.intp, lanes), _emitting(_store)


@_operation
def add_below(typing: Any, sums: Any, value: Any, code: Any, limits: Any) -> Any:
    """Add `value` to the lanes where the bin `code` is below the limit, which is held in the top byte."""

    def emit(builder: Any, sums: Any, value: Any, code: Any, limits: Any) -> Any:
        # A byte repeated four times sorts as the byte does, and costs one instruction.
        codes = builder.bitcast(_repeated(builder, code, 4 * LANES), _WORDS)
        below = builder.sext(builder.icmp_signed("<", codes, limits), _WORDS)
        return builder.add(sums, builder.and_(below, _repeated(builder, value, LANES)))

    return sums(sums, types.int32, types.int8, limits), _emitting(emit)


@_operation
def add_row(typing: Any, sums: Any, row: Any, table: Any, source: Any) -> Any:
    """`sums[row] += table[source]`, for rows of eight, from float32 to float64."""

    def emit(builder: Any, sums: Any, row: Any, table: Any, source: Any) -> None:
        total = _load(builder, sums, row)
        _store(builder, sums, row, builder.fadd(total, builder.fpext(_load(builder, table, source), total.type)))

    return types.void(sums, types.intp, table, types.intp), _emitting(emit, 8)


@_operation
def add_scaled(typing: Any, sums: Any, row: Any, table: Any, source: Any, factor: Any) -> Any:
    """`sums[row] += factor * table[source]`, for float32 rows of sixteen."""

    def emit(builder: Any, sums: Any, row: Any, table: Any, source: Any, factor: Any) -> None:
        scaled = builder.fmul(_repeated(builder, factor, LANES), _load(builder, table, source))
        _store(builder, sums, row, builder.fadd(_load(builder, sums, row), scaled))

    return types.void(sums, types.intp, table, types.intp, types.float32), _emitting(emit)


@_operation
def dot_rows(typing: Any, slopes: Any, row: Any, table: Any, one: Any, other: Any) -> Any:
    """`slopes[row] @ (table[one] + table[other])`, for float32 rows of eight."""

    def emit(builder: Any, slopes: Any, row: Any, table: Any, one: Any, other: Any) -> Any:
        both = builder.fadd(_load(builder, table, one), _load(builder, table, other))
        products = builder.fmul(_load(builder, slopes, row), both)
        for step in (4, 2, 1):
            order = ir.VectorType(ir.IntType(32), 8)([lane ^ step for lane in range(8)])
            products = builder.fadd(products, builder.shuffle_vector(products, products, order))
        return builder.extract_element(products, ir.IntType(32)(0))

    return types.float32(slopes, types.intp, table, types.intp, types.intp), _emitting(emit, 8)
