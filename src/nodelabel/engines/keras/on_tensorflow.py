"""TensorFlow: steps and the sparse product are compiled by XLA."""

from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from nodelabel.engines.keras.layout import Sparse, by_chunks

layout = by_chunks
gather = tf.gather
_CONFIG = tf.config.experimental
_GPUS = tf.config.get_visible_devices("GPU")
DEVICE = _CONFIG.get_device_details(_GPUS[0]).get("device_name", "gpu") if _GPUS else "cpu"
_NOTHING = tf.constant([])  # made once, for the steps without numbers or draws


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


def _constant(array: np.ndarray) -> Any:
    return tf.constant(array) if len(array) else _NOTHING


def compile_step(step: Callable[..., Any]) -> Callable[..., Any]:
    """A step meets one set of shapes, so its graph is called directly, at a fifth of the cost."""

    def on_flat(*flat: Any) -> Any:
        return step(flat[:-2], *flat[-2:])  # the tensors, then the numbers and the draws

    fused = tf.function(on_flat, jit_compile=True, autograph=False)
    graph = None

    def run(tensors: list[Any], numbers: np.ndarray, draws: np.ndarray) -> Any:
        nonlocal graph
        flat = [*tensors, _constant(numbers), _constant(draws)]
        if graph is None:
            caller = tf.function(lambda *arguments: fused(*arguments), autograph=False)
            graph = caller.get_concrete_function(*flat)
            graph.add_to_graph()
        rounding = _CONFIG.tensor_float_32_execution_enabled()
        _CONFIG.enable_tensor_float_32_execution(False)
        try:
            types = [output.dtype for output in graph.outputs]
            out = tf.raw_ops.PartitionedCall(args=flat, Tout=types, f=graph)
        finally:
            _CONFIG.enable_tensor_float_32_execution(rounding)
        results = iter(out)
        outline = graph.structured_outputs
        leaves = [None if leaf is None else next(results) for leaf in tf.nest.flatten(outline)]
        return tf.nest.pack_sequence_as(outline, leaves)

    return run
