"""The same jobs in PyTorch Geometric, on its fast path: a cached sparse adjacency."""

import scipy.sparse as sp
import torch
from torch.nn.functional import cross_entropy, dropout, one_hot
from torch_geometric.nn import GCNConv, SimpleConv
from torch_geometric.nn.conv.gcn_conv import gcn_norm
from torch_geometric.utils import from_scipy_sparse_matrix, to_torch_csr_tensor

DEVICE = "cpu"  # benchmarks/engines.py moves it to a GPU


def _tensors(adjacency, features, y):
    edges, weights = (tensor.to(DEVICE) for tensor in from_scipy_sparse_matrix(adjacency))
    graph = to_torch_csr_tensor(*gcn_norm(edges, weights.float(), len(y)), len(y))
    state = torch.tensor(features.toarray() if sp.issparse(features) else features, device=DEVICE)
    y = torch.tensor(y, device=DEVICE).long()
    return graph, state, (y >= 0).nonzero()[:, 0], y[y >= 0]


def gcn(adjacency, features, y, hidden=16, epochs=200):
    graph, state, known, target = _tensors(adjacency, features, y)
    sizes = [state.shape[1], *([hidden] if isinstance(hidden, int) else hidden), int(y.max()) + 1]
    layers = [
        GCNConv(*sizes[i : i + 2], normalize=False, bias=False).to(DEVICE)
        for i in range(len(sizes) - 1)
    ]
    groups = [{"params": layer.parameters()} for layer in layers]
    groups[0]["weight_decay"] = 5e-4
    optimiser = torch.optim.Adam(groups, lr=0.01)

    def forward(training):
        out = state
        for depth, layer in enumerate(layers):
            out = layer(dropout(out.relu() if depth else out, 0.5, training), graph)
        return out

    for _ in range(epochs):
        optimiser.zero_grad()
        cross_entropy(forward(True)[known], target).backward()
        optimiser.step()
    with torch.no_grad():
        return forward(False).cpu().numpy()


def ogc(adjacency, features, y, iterations, step=0.5):
    graph, state, known, target = _tensors(adjacency, features, y)
    target = one_hot(target).float()
    weights = state.new_zeros(state.shape[1], target.shape[1])
    for index in range(iterations):
        rows = state[known]
        weights -= 2 * step * rows.T @ (rows @ weights - target)
        state = 0.1 * (graph @ state) + 0.9 * state
        state[known] -= 0.002 * 0.9**index * (rows @ weights - target) @ weights.T
        scores = state @ weights
        scores.argmax(1)
    return scores.cpu().numpy()


def propagation(adjacency, y, steps=30):
    graph, _, known, target = _tensors(adjacency, y[:, None], y)
    start = torch.zeros(len(y), int(y.max()) + 1, device=DEVICE)
    start[known, target] = 1
    layer, state = SimpleConv(), start
    for _ in range(steps):
        state = 0.95 * layer(state, graph) + 0.05 * start
    return state.cpu().numpy()
