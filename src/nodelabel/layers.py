"""Keras 3 layers for your own models, on TensorFlow, PyTorch and JAX.

A layer holds its graph, and takes features of shape (batch, nodes, columns). One graph is a batch
of one: were the nodes the batch, `model.fit` would shuffle them away from their edges.
"""

import base64
import io
from typing import Any, Self

import scipy.sparse as sp

from nodelabel.engines.keras import start_keras

start_keras()  # before Keras is imported, so that a missing back end is a clear error

import keras  # noqa: E402
from keras import ops  # noqa: E402

from nodelabel.core.adjacency import size_of  # noqa: E402
from nodelabel.core.graph import Graph  # noqa: E402
from nodelabel.engines.keras.sparse import product, upload  # noqa: E402
from nodelabel.errors import InputError  # noqa: E402
from nodelabel.support.settings import number, whole  # noqa: E402

__all__ = ["GraphConvolution", "LazyGraphConvolution"]

# Far beyond any use, so that a slip is refused and does not exhaust memory or time.
_MOST_UNITS = 2**20
_MOST_STEPS = 1000


class _GraphLayer(keras.layers.Layer):
    def __init__(self, graph: Any, **options: Any) -> None:
        super().__init__(**options)
        if (size := size_of(graph)) is None:
            raise InputError("A layer's graph must be a SciPy sparse matrix or a NetworkX graph.")
        self._graph = Graph.of(graph, size)
        matrix = upload(self._graph.normalised)
        self._product = lambda dense: product(matrix, dense)  # Keras would track a tuple

    def build(self, input_shape: tuple[int | None, ...]) -> None:
        size = self._graph.size
        if len(input_shape) != 3 or input_shape[1] != size or input_shape[2] is None:
            raise InputError(
                f"{type(self).__name__} takes features of shape (batch, {size}, columns), not "
                f"{tuple(input_shape)}. For one graph, pass X[None]."
            )

    def _propagate(self, features: Any) -> Any:
        """``N @ features``, for the whole batch in one product."""
        size, width = self._graph.size, features.shape[2]

        def times(batch: Any) -> Any:
            nodes_first = ops.transpose(ops.cast(batch, "float32"), (1, 0, 2))
            flat = self._product(ops.reshape(nodes_first, (size, -1)))
            out = ops.transpose(ops.reshape(flat, (size, -1, width)), (1, 0, 2))
            return ops.cast(out, batch.dtype)

        @ops.custom_gradient
        def symmetric(batch: Any) -> tuple[Any, Any]:  # N is its own transpose
            def gradient(*arguments: Any, upstream: Any = None) -> Any:
                return times(arguments[0] if upstream is None else upstream)

            return times(batch), gradient

        return symmetric(features)

    def get_config(self) -> dict[str, Any]:
        file = io.BytesIO()
        sp.save_npz(file, self._graph.adjacency)
        return {**super().get_config(), "graph": base64.b64encode(file.getvalue()).decode()}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        graph = sp.load_npz(io.BytesIO(base64.b64decode(config["graph"])))
        return cls(**config | {"graph": graph})


@keras.saving.register_keras_serializable("nodelabel")
class GraphConvolution(_GraphLayer):
    """``activation(N X W + b)``, where ``N = D^-1/2 (A + I) D^-1/2`` (Kipf and Welling, 2017).

    Parameters
    ----------
    graph : SciPy sparse matrix or NetworkX graph
        It is symmetrised, and saved with the layer.
    units, activation, use_bias, kernel_initializer, kernel_regularizer
        As for `keras.layers.Dense`.
    """

    def __init__(
        self,
        graph: Any,
        units: int,
        activation: Any = None,
        *,
        use_bias: bool = True,
        kernel_initializer: Any = "glorot_uniform",
        kernel_regularizer: Any = None,
        **options: Any,
    ) -> None:
        super().__init__(graph, **options)
        whole(1, _MOST_UNITS).check("units", units)
        self.units = int(units)
        self.use_bias = use_bias
        self.activation = keras.activations.get(activation)
        self.kernel_initializer = keras.initializers.get(kernel_initializer)
        self.kernel_regularizer = keras.regularizers.get(kernel_regularizer)

    def build(self, input_shape: tuple[int | None, ...]) -> None:
        super().build(input_shape)
        self.kernel = self.add_weight(
            (input_shape[2], self.units),
            self.kernel_initializer,
            regularizer=self.kernel_regularizer,
            name="kernel",
        )
        self.bias = self.add_weight((self.units,), "zeros", name="bias") if self.use_bias else None

    def call(self, features: Any) -> Any:
        if features.shape[2] < self.units:  # the sparse product takes the narrower side
            out = ops.matmul(self._propagate(features), self.kernel)
        else:
            out = self._propagate(ops.matmul(features, self.kernel))
        return self.activation(out if self.bias is None else ops.add(out, self.bias))

    def compute_output_shape(self, input_shape: tuple[int | None, ...]) -> tuple[int | None, ...]:
        return *input_shape[:2], self.units

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {
            "units": self.units,
            "activation": keras.activations.serialize(self.activation),
            "use_bias": self.use_bias,
            "kernel_initializer": keras.initializers.serialize(self.kernel_initializer),
            "kernel_regularizer": keras.regularizers.serialize(self.kernel_regularizer),
        }


@keras.saving.register_keras_serializable("nodelabel")
class LazyGraphConvolution(_GraphLayer):
    """``(β N + (1 − β) I)^steps X``: the smoothing of OGC (Wang et al. 2023). It has no weights.

    Parameters
    ----------
    graph : SciPy sparse matrix or NetworkX graph
        It is symmetrised, and saved with the layer.
    beta : float, default=0.1
    steps : int, default=1
    """

    def __init__(self, graph: Any, beta: float = 0.1, steps: int = 1, **options: Any) -> None:
        super().__init__(graph, **options)
        number(0, 1).check("beta", beta)
        whole(1, _MOST_STEPS).check("steps", steps)
        self.beta = float(beta)
        self.steps = int(steps)

    def call(self, features: Any) -> Any:
        for _ in range(self.steps):
            features = self.beta * self._propagate(features) + (1 - self.beta) * features
        return features

    def compute_output_shape(self, input_shape: tuple[int | None, ...]) -> tuple[int | None, ...]:
        return input_shape

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"beta": self.beta, "steps": self.steps}
