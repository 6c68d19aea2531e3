"""Products with one spin's row of pattern entries, which are real numbers or packed signs.

Packed, a word holds 32 patterns, and a set bit stands for −1. The vector that such a row meets is
padded with zeros to whole words. It is int16 where its values are sure to fit, which is fastest.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, overload

from boltzfield.kernels.lanes import Typed, spread

WORD_BITS = 32
# The bit of each pattern in a word. Neighbours lie 16 bits apart, so that one 32-bit shift
# brings a pair of them to the sign bits of two neighbouring 16-bit lanes.
BITS = tuple(1 << (pair + 16 * half) for pair in range(16) for half in range(2))

_SHORT, _WORD, _LONG = (ir.IntType(bits) for bits in (16, WORD_BITS, 64))


def row_dot(row: Any, vector: Any) -> float:
    """row · vector, inside a kernel."""
    raise TypeError("row_dot exists only in compiled code")


def add_row(row: Any, vector: Any, factor: Any) -> None:
    """vector += factor · row, inside a kernel. It leaves rubbish in the padding."""
    raise TypeError("add_row exists only in compiled code")


@overload(row_dot, jit_options={"fastmath": {"reassoc", "contract"}, "forceinline": True})
def _row_dot(row: Any, vector: Any) -> Callable:
    def real(row: Any, vector: Any) -> float:
        total = 0.0
        for mu in range(len(row)):
            total += row[mu] * vector[mu]
        return total

    def packed(row: Any, vector: Any) -> float:
        return _signed_sum(row, vector)

    return real if isinstance(row.dtype, types.Float) else packed


@overload(add_row, jit_options={"forceinline": True})
def _add_row(row: Any, vector: Any, factor: Any) -> Callable:
    def real(row: Any, vector: Any, factor: Any) -> None:
        for mu in range(len(row)):
            vector[mu] += factor * row[mu]

    def packed(row: Any, vector: Any, factor: Any) -> None:
        _add_signed(row, vector, factor)

    return real if isinstance(row.dtype, types.Float) else packed


@intrinsic
def _signed_sum(_: Any, row: Any, vector: Any) -> Typed:
    """Σ ±vector. A sum of integers is exact while every eighth of it stays below 2³¹."""
    exact = isinstance(vector.dtype, types.Integer)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        add = builder.add if exact else builder.fadd
        zeros = _constant(_WORD if exact else context.get_value_type(vector.dtype), [0] * 16)
        running = cgutils.alloca_once_value(builder, zeros)
        with _each_word(context, builder, signature, arguments) as (word, block):
            terms = _sixteen_terms(builder, word, builder.load(block, align=2), add)
            builder.store(add(builder.load(running), terms), running)
        total = _halved(builder, builder.load(running), add)
        if exact:
            total = builder.sext(total, ir.VectorType(_LONG, 8))
        while total.type.count > 1:
            total = _halved(builder, total, add)
        return builder.extract_element(total, _WORD(0))

    return (types.int64 if exact else vector.dtype)(row, vector), generate


@intrinsic
def _add_signed(_: Any, row: Any, vector: Any, amount: Any) -> Typed:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        step = context.cast(builder, arguments[2], amount, vector.dtype)
        steps = spread(builder, step, WORD_BITS)
        with _each_word(context, builder, signature, arguments) as (word, block):
            changed = builder.add(builder.load(block, align=2), _signed(builder, word, steps))
            builder.store(changed, block, align=2)

    return types.void(row, vector, amount), generate


@contextmanager
def _each_word(context: Any, builder: Any, signature: Any, arguments: Any) -> Iterator[tuple]:
    """A loop over the words of a row, each with a pointer to its 32 entries of the vector."""
    row, vector = (
        context.make_array(signature.args[i])(context, builder, arguments[i]) for i in (0, 1)
    )
    lanes = ir.VectorType(context.get_value_type(signature.args[1].dtype), WORD_BITS)
    blocks = builder.bitcast(vector.data, lanes.as_pointer())
    with cgutils.for_range(builder, row.nitems) as loop:
        yield builder.load(builder.gep(row.data, [loop.index])), builder.gep(blocks, [loop.index])


def _sixteen_terms(builder: Any, word: Any, values: Any, add: Callable) -> Any:
    """A word's 32 terms ±value, added in pairs."""
    if values.type.element != _SHORT:
        return _halved(builder, _signed(builder, word, values), add)
    # LLVM knows this shape as the instruction that multiplies, widens and adds neighbours.
    signs = builder.or_(_short_masks(builder, word), _constant(_SHORT, [1] * WORD_BITS))
    wide = ir.VectorType(_WORD, WORD_BITS)
    products = builder.mul(builder.sext(signs, wide), builder.sext(values, wide))
    return add(*(_picked(builder, products, range(first, WORD_BITS, 2)) for first in (0, 1)))


def _signed(builder: Any, word: Any, values: Any) -> Any:
    if values.type.element == _SHORT:
        masks = _short_masks(builder, word)
        return builder.sub(builder.xor(values, masks), masks)
    bits = _constant(_WORD, BITS)
    tested = builder.and_(spread(builder, word, WORD_BITS), bits)
    negate = builder.neg if values.type.element == _WORD else builder.fneg
    return builder.select(builder.icmp_unsigned("==", tested, bits), negate(values), values)


def _short_masks(builder: Any, word: Any) -> Any:
    """An int16 for each pattern: −1 where its bit is set, else 0."""
    shifted = builder.shl(spread(builder, word, 16), _constant(_WORD, range(15, -1, -1)))
    shorts = builder.bitcast(shifted, ir.VectorType(_SHORT, WORD_BITS))
    return builder.ashr(shorts, _constant(_SHORT, [15] * WORD_BITS))


def _halved(builder: Any, lanes: Any, add: Callable) -> Any:
    half = lanes.type.count // 2
    return add(*(_picked(builder, lanes, range(first, first + half)) for first in (0, half)))


def _picked(builder: Any, lanes: Any, indices: Any) -> Any:
    return builder.shuffle_vector(lanes, lanes, _constant(_WORD, indices))


def _constant(kind: Any, values: Any) -> Any:
    return ir.VectorType(kind, len(values))([kind(value) for value in values])
