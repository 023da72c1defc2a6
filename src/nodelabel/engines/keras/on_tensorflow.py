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


def is_out_of_memory(error: Exception) -> bool:
    """A copy to a full device fails as an internal error, in these words."""
    is_copy = isinstance(error, tf.errors.InternalError) and "Dst tensor is not init" in str(error)
    return is_copy or isinstance(error, tf.errors.ResourceExhaustedError)


def tensor(array: np.ndarray) -> Any:
    """TensorFlow keeps int32 in host memory, so between steps its bits are held as uint32."""
    array = array.view(np.uint32) if array.dtype == np.int32 else array
    return tf.identity(array) if _GPUS else tf.constant(array)  # a constant stays on the host


def _signed(held: Any) -> Any:
    return tf.bitcast(held, tf.int32) if held.dtype == tf.uint32 else held


def _unsigned(result: Any) -> Any:
    is_array = tf.is_tensor(result) and result.dtype == tf.int32 and result.shape.rank
    return tf.bitcast(result, tf.uint32) if is_array else result


def product(matrix: Sparse, dense: Any) -> Any:
    chunks = sum(
        gather(dense, columns) * values[:, None]
        for columns, values in zip(
            tf.unstack(_signed(matrix.columns)), tf.unstack(matrix.values), strict=True
        )
    )
    return tf.math.unsorted_segment_sum(chunks, _signed(matrix.rows), matrix.shape[0])


def _constant(array: np.ndarray) -> Any:
    return tf.constant(array) if len(array) else _NOTHING


def compile_step(step: Callable[..., Any]) -> Callable[..., Any]:
    """A step meets one set of shapes, so its graph is called directly, at a fifth of the cost."""

    def on_flat(*flat: Any) -> Any:
        *tensors, numbers, draws = flat
        return tf.nest.map_structure(_unsigned, step(list(map(_signed, tensors)), numbers, draws))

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
