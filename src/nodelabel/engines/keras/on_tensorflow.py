"""TensorFlow: steps and the sparse product are compiled by XLA."""

from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from nodelabel.engines.keras.layout import Sparse, by_chunks

layout, gather = by_chunks, tf.gather
_CONFIG = tf.config.experimental
_GPUS = tf.config.get_visible_devices("GPU")
DEVICE = _CONFIG.get_device_details(_GPUS[0]).get("device_name", "gpu") if _GPUS else "cpu"
_NOTHING = tf.constant([])


def tensor(array: np.ndarray) -> Any:
    return tf.identity(array) if _GPUS else tf.constant(array)  # a constant stays on the host


def product(matrix: Sparse, dense: Any) -> Any:
    chunks = sum(
        gather(dense, columns) * values[:, None]
        for columns, values in zip(
            tf.unstack(matrix.columns), tf.unstack(matrix.values), strict=True
        )
    )
    return tf.math.unsorted_segment_sum(chunks, matrix.rows, matrix.shape[0])


def compile_step(step: Callable[..., Any]) -> Callable[..., Any]:
    """A step meets one set of shapes, so its graph is called directly, at a fifth of the cost."""
    fused = tf.function(lambda *it: step(it[:-2], *it[-2:]), jit_compile=True, autograph=False)
    graph = None

    def run(tensors: list[Any], numbers: np.ndarray, draws: np.ndarray) -> Any:
        nonlocal graph
        flat = [*tensors, *(tf.constant(it) if len(it) else _NOTHING for it in (numbers, draws))]
        if graph is None:
            graph = tf.function(lambda *it: fused(*it), autograph=False).get_concrete_function(
                *flat
            )
            graph.add_to_graph()
        rounding = _CONFIG.tensor_float_32_execution_enabled()
        _CONFIG.enable_tensor_float_32_execution(False)
        try:
            out = tf.raw_ops.PartitionedCall(
                args=flat, Tout=[it.dtype for it in graph.outputs], f=graph
            )
        finally:
            _CONFIG.enable_tensor_float_32_execution(rounding)
        found, outline = iter(out), graph.structured_outputs
        leaves = [None if it is None else next(found) for it in tf.nest.flatten(outline)]
        return tf.nest.pack_sequence_as(outline, leaves)

    return run
