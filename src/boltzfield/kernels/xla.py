"""XLA's foreign function interface (xla/ffi/api/c_api.h), as seen from Numba.

Its structs hold 8-byte fields and only ever grow at the end, so they are read as arrays of words.
"""

import os
from typing import Any

import numpy as np
from llvmlite import ir
from numba import carray, njit, types
from numba.core import cgutils
from numba.extending import intrinsic

from boltzfield.kernels.lanes import Typed

# Positions of the fields in use, in XLA_FFI_CallFrame, XLA_FFI_Buffer and XLA_FFI_Api.
_EXTENSION, _API, _CONTEXT, _ARGUMENTS, _RESULTS = 1, 2, 3, 9, 14
_DATA, _RANK, _DIMENSIONS = 3, 4, 5
_SCHEDULE = 17
_METADATA_QUERY = 1
_VERSION = 0 | 3 << 32  # 0.3, the interface of JAX 0.10

allocate = types.ExternalFunction("malloc", types.intp(types.intp))
release = types.ExternalFunction("free", types.void(types.intp))
give_way = types.ExternalFunction(
    "SwitchToThread" if os.name == "nt" else "sched_yield", types.intc()
)


@njit(cache=True)
def answered_query(frame: int) -> bool:
    """XLA first calls a handler to ask which version of the interface it speaks."""
    extension = words(frame)[_EXTENSION]
    if not extension or np.int32(words(extension)[1]) != _METADATA_QUERY:
        return False
    metadata = words(words(extension)[3])
    metadata[1], metadata[2], metadata[3] = 24, 0, _VERSION
    return True


@njit(cache=True)
def schedule(frame: int, function: int, data: int) -> bool:
    """Have a thread of XLA's pool call function(data). False if there is no pool."""
    request = np.array([40, 0, words(frame)[_CONTEXT], function, data])
    failed = _call(words(words(frame)[_API])[_SCHEDULE], request)
    return not failed


@njit(cache=True)
def argument(frame: int, index: int, dtype: Any) -> np.ndarray:
    return _matrix(words(words(frame)[_ARGUMENTS])[index], dtype)


@njit(cache=True)
def result(frame: int, index: int) -> np.ndarray:
    return _matrix(words(words(frame)[_RESULTS])[index], np.float32)


@njit(cache=True)
def _matrix(address: int, dtype: Any) -> np.ndarray:
    """A buffer with its first axis as rows and the others as columns."""
    buffer = words(address)
    dimensions = words(buffer[_DIMENSIONS])
    columns = 1
    for axis in range(1, buffer[_RANK]):
        columns *= dimensions[axis]
    return carray(_pointer(buffer[_DATA]), (dimensions[0], columns), dtype)


@intrinsic
def words(_: Any, address: Any) -> Typed:
    return types.CPointer(types.int64)(address), _to_pointer


@intrinsic
def _pointer(_: Any, address: Any) -> Typed:
    return types.voidptr(address), _to_pointer


def _to_pointer(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.inttoptr(arguments[0], context.get_value_type(signature.return_type))


@intrinsic
def fetch_add(_: Any, address: Any, index: Any, amount: Any) -> Typed:
    """Atomically add to words(address)[index], and return what it was."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.inttoptr(arguments[0], ir.IntType(64).as_pointer())
        return builder.atomic_rmw(
            "add", builder.gep(first, [arguments[1]]), arguments[2], "seq_cst"
        )

    return types.int64(types.int64, types.int64, types.int64), generate


@intrinsic(prefer_literal=True)
def address_of(_: Any, name: Any) -> Typed:
    """The address of a symbol, found when the code is loaded, so that it can be cached."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(ir.VoidType(), [cgutils.intp_t])
        function = cgutils.get_or_insert_function(builder.module, kind, name.literal_value)
        return builder.ptrtoint(function, cgutils.intp_t)

    return types.intp(name), generate


@intrinsic
def _call(_: Any, function: Any, request: Any) -> Typed:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(request)(context, builder, arguments[1]).data
        kind = ir.FunctionType(cgutils.intp_t, [data.type])
        return builder.call(builder.inttoptr(arguments[0], kind.as_pointer()), [data])

    return types.intp(function, request), generate
