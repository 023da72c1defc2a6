"""JAX: steps and the sparse product are compiled by XLA."""

from collections.abc import Callable
from typing import Any

import jax

from nodelabel.engines.keras.layout import Sparse, by_chunks

layout = by_chunks
tensor = jax.device_put
DEVICE = jax.devices()[0].device_kind
_UNCHECKED = "promise_in_bounds"  # indices were checked when the graph was read


def is_out_of_memory(error: Exception) -> bool:
    return "RESOURCE_EXHAUSTED" in str(error)


def gather(array: Any, index: Any) -> Any:
    return array.at[index].get(mode=_UNCHECKED, wrap_negative_indices=False)


def product(matrix: Sparse, dense: Any) -> Any:
    chunks = sum(
        gather(dense, columns) * values[:, None]
        for columns, values in zip(matrix.columns, matrix.values, strict=True)
    )
    return jax.ops.segment_sum(
        chunks, matrix.rows, matrix.shape[0], indices_are_sorted=True, mode=_UNCHECKED
    )


def compile_step(step: Callable[..., Any]) -> Callable[..., Any]:
    @jax.jit
    def run(*arguments: Any) -> Any:
        with jax.default_matmul_precision("highest"):  # a GPU would round to TF32
            return step(*arguments)

    return run
