"""Trains a network of nodelabel's layers with `model.fit`, on any Keras back end.

KERAS_BACKEND=jax python examples/keras_layers.py
"""

import keras
import networkx as nx
import numpy as np

from nodelabel.layers import GraphConvolution, LazyGraphConvolution

# Three communities of 200 nodes. A node's own features are only a weak hint of which it is in.
keras.utils.set_random_seed(0)
random = np.random.default_rng(0)
graph = nx.to_scipy_sparse_array(nx.planted_partition_graph(3, 200, 0.04, 0.004, 0), range(600))
truth = np.arange(600) // 200
features = random.standard_normal((600, 30)) + 0.3 * (np.arange(30) % 3 == truth[:, None])
known = random.random(600) < 0.1

model = keras.Sequential(
    [
        keras.Input(features.shape),
        LazyGraphConvolution(graph, beta=0.5, steps=2),
        GraphConvolution(graph, 16, "relu"),
        keras.layers.Dropout(0.5),
        GraphConvolution(graph, 3, "softmax"),
    ]
)
model.compile(keras.optimizers.Adam(0.01), "sparse_categorical_crossentropy")

# The whole graph is one sample. Unlabelled nodes get weight 0, so any class may stand for theirs.
labels = np.where(known, truth, 0)
model.fit(features[None], labels[None], sample_weight=1.0 * known[None], epochs=60, verbose=0)

model.save("communities.keras")  # with the graph
predicted = keras.saving.load_model("communities.keras").predict(features[None], verbose=0)[0]
accuracy = (predicted.argmax(1) == truth)[~known].mean()
print(f"{accuracy:.1%} of the other nodes are right, from {known.sum()} labels fitted.")
