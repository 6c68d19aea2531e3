"""Vectors of 32 floats as values in kernels. LLVM fits them to the processor at hand.

They add, subtract and multiply, with each other or with numbers, and `<` gives 1 or 0 in each lane.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

# As many as the bits of a word.
LANES = 32

_WORD = ir.IntType(LANES)
_FLOATS, _WORDS = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(_WORD, LANES)

Lanes = Any
Typed = tuple[Any, Callable[..., Any]]

# For loops that allocate nothing. Counting references to their rows would cost more than the work.
inner_loop = njit(cache=True, _nrt=False, no_cfunc_wrapper=True, error_model="numpy")


class _LanesType(types.Type):
    pass


_LANES = _LanesType("Lanes")
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


@intrinsic
def load(_: Any, row: Any, start: Any) -> Typed:
    """row[start:][:LANES], all of which must exist."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_place(context, builder, signature, arguments), align=4)

    return _LANES(row, types.intp), generate


@intrinsic
def load_padded(_: Any, row: Any, start: Any) -> Typed:
    """Like `load`, with zeros past the end of the row."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        length = context.make_array(row)(context, builder, arguments[0]).nitems
        left = spread(builder, builder.trunc(builder.sub(length, arguments[1]), _WORD))
        inside = builder.icmp_signed("<", _WORDS([*map(_WORD, range(LANES))]), left)
        given = _place(context, builder, signature, arguments), _WORD(4), inside, _FLOATS(None)
        kind = ir.FunctionType(_FLOATS, [value.type for value in given])
        name = f"llvm.masked.load.v{LANES}f32.p0"
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), given)

    return _LANES(row, types.intp), generate


@intrinsic
def store(_: Any, row: Any, start: Any, values: Any) -> Typed:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _place(context, builder, signature, arguments), align=4)

    return types.void(row, types.intp, _LANES), generate


@intrinsic
def filled(_: Any, number: Any) -> Typed:
    return _LANES(types.float32), lambda context, builder, _, given: spread(builder, given[0])


@intrinsic
def larger(_: Any, left: Any, right: Any) -> Typed:
    return _LANES(left, right), _lanewise(lambda b, x, y: b.select(b.fcmp_ordered(">", x, y), x, y))


@intrinsic
def smaller(_: Any, left: Any, right: Any) -> Typed:
    return _LANES(left, right), _lanewise(lambda b, x, y: b.select(b.fcmp_ordered("<", x, y), x, y))


@intrinsic
def shifted_bits(_: Any, values: Any, places: Any) -> Typed:
    """The floats whose bits are those of `values`, moved up by some places."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        moved = builder.shl(builder.bitcast(arguments[0], _WORDS), spread(builder, arguments[1]))
        return builder.bitcast(moved, _FLOATS)

    return _LANES(_LANES, types.uint32), generate


@intrinsic
def as_word(_: Any, values: Any) -> Typed:
    """A word whose bit i says that lane i is above 0."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bitcast(builder.fcmp_ordered(">", arguments[0], _FLOATS(None)), _WORD)

    return types.uint32(_LANES), generate


@intrinsic
def transpose(_: Any, square: Any) -> Typed:
    """Swap the rows and columns of LANES vectors, in place."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        starts = (cgutils.intp_t(LANES * row) for row in range(LANES))
        places = [_place(context, builder, signature, [*arguments, start]) for start in starts]
        rows, half = [builder.load(place, align=4) for place in places], LANES // 2
        lanes = [_WORD(lane + side) for lane in range(LANES) for side in (0, LANES)]
        # A riffle turns the bits of each entry's place by one, so five swap its row and column.
        for _ in range(5):
            rows = [
                builder.shuffle_vector(upper, lower, _WORDS(some))
                for upper, lower in zip(rows[:half], rows[half:], strict=True)
                for some in (lanes[:LANES], lanes[LANES:])
            ]
        for row, place in zip(rows, places, strict=True):
            builder.store(row, place, align=4)

    return types.void(square), generate


@intrinsic
def count_bits(_: Any, word: Any) -> Typed:
    return word(word), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])


@intrinsic
def lowest_bit(_: Any, word: Any) -> Typed:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], cgutils.true_bit)

    return word(word), generate


def _place(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    first = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.bitcast(builder.gep(first, [arguments[1]]), _FLOATS.as_pointer())


def spread(builder: Any, value: Any, count: int = LANES) -> Any:
    """The code for a vector with `value` in every lane."""
    alone = builder.insert_element(ir.VectorType(value.type, 1)(None), value, _WORD(0))
    return builder.shuffle_vector(alone, alone, ir.VectorType(_WORD, count)(None))


def _lanewise(operation: Callable[..., Any]) -> Callable[..., Any]:
    """The code for operation(builder, x, y), where either operand may be a number."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        operands = (
            x if kind == _LANES else spread(builder, context.cast(builder, x, kind, types.float32))
            for x, kind in zip(arguments, signature.args, strict=True)
        )
        return operation(builder, *operands)

    return generate


def _define(symbol: Callable[..., Any], operation: Callable[..., Any]) -> None:
    type_callable(symbol)(lambda _: lambda x, y: _LANES if _LANES in (x, y) else None)
    for kinds in (_LanesType, _LanesType), (_LanesType, types.Number), (types.Number, _LanesType):
        lower_builtin(symbol, *kinds)(_lanewise(operation))


_define(operator.add, lambda b, x, y: b.fadd(x, y, flags=["contract"]))
_define(operator.sub, lambda b, x, y: b.fsub(x, y, flags=["contract"]))
_define(operator.mul, lambda b, x, y: b.fmul(x, y, flags=["contract"]))
_define(operator.lt, lambda b, x, y: b.uitofp(b.fcmp_ordered("<", x, y), _FLOATS))
