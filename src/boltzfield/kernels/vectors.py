"""Vector operations that LLVM does not find by itself. It fits them to the processor at hand."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

# Columns summed at once: 8 AVX2 registers or 4 of AVX-512, and one bit each in a 64-bit mask.
TILE = 64

_LANES = ir.VectorType(ir.FloatType(), TILE)
_WORD = ir.IntType(64)

Typed = tuple[Any, Callable[..., Any]]


@intrinsic
def add_rows(_: Any, total: Any, tile: Any, rows: Any, factors: Any) -> Typed:
    """total[:TILE] += Σ_k factors[k] · tile[rows[k]], with the sum held in registers."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        total, tile, rows, factors = _arrays(context, builder, signature, arguments)
        fused = _function(builder, f"llvm.fmuladd.v{TILE}f32", _LANES, [_LANES] * 3)
        running = cgutils.alloca_once_value(builder, _load(builder, total.data))
        with cgutils.for_range(builder, rows.nitems) as loop:
            row = builder.zext(builder.load(builder.gep(rows.data, [loop.index])), _WORD)
            weights = _load(builder, builder.gep(tile.data, [builder.mul(row, _WORD(TILE))]))
            factor = _spread(builder, builder.load(builder.gep(factors.data, [loop.index])))
            builder.store(builder.call(fused, [factor, weights, builder.load(running)]), running)
        builder.store(builder.load(running), _lanes(builder, total.data), align=4)

    return types.void(total, tile, rows, factors), generate


@intrinsic
def differing(_: Any, left: Any, right: Any) -> Typed:
    """A mask whose bit i says that left[i] != right[i], for the first TILE entries."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pair = [_load(builder, a.data) for a in _arrays(context, builder, signature, arguments)]
        return builder.bitcast(builder.fcmp_unordered("!=", *pair), _WORD)

    return types.int64(left, right), generate


@intrinsic
def count_bits(_: Any, mask: Any) -> Typed:
    return mask(mask), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])


@intrinsic
def lowest_bit(_: Any, mask: Any) -> Typed:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], cgutils.true_bit)

    return mask(mask), generate


def _arrays(context: Any, builder: Any, signature: Any, arguments: Any) -> list[Any]:
    return [
        context.make_array(kind)(context, builder, value)
        for kind, value in zip(signature.args, arguments, strict=True)
    ]


def _function(builder: Any, name: str, result: Any, arguments: list[Any]) -> Any:
    return cgutils.get_or_insert_function(builder.module, ir.FunctionType(result, arguments), name)


def _lanes(builder: Any, pointer: Any) -> Any:
    return builder.bitcast(pointer, _LANES.as_pointer())


def _load(builder: Any, pointer: Any) -> Any:
    return builder.load(_lanes(builder, pointer), align=4)


def _spread(builder: Any, value: Any) -> Any:
    index = ir.IntType(32)
    first = builder.insert_element(_LANES(ir.Undefined), value, index(0))
    return builder.shuffle_vector(first, first, ir.VectorType(index, TILE)(None))
