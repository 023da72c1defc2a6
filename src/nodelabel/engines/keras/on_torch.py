"""PyTorch: its CSR product. Steps run eagerly, as compiling them would need a C++ compiler."""

import warnings
from collections.abc import Callable
from typing import Any

import keras
import numpy as np
import torch

from nodelabel.engines.keras.layout import Sparse, by_rows

layout = by_rows
_PLACE = "cuda" if torch.cuda.is_available() else "cpu"  # Apple's GPUs have no CSR product
DEVICE = torch.cuda.get_device_name() if _PLACE == "cuda" else "cpu"

with warnings.catch_warnings(action="ignore"):  # the first CSR tensor says that they are in beta
    torch.zeros(1, 1).to_sparse_csr()


def is_out_of_memory(error: Exception) -> bool:
    return isinstance(error, torch.cuda.OutOfMemoryError)


def tensor(array: np.ndarray) -> Any:
    return torch.from_numpy(np.require(array, requirements=["C", "W"])).to(_PLACE)


def gather(array: Any, index: Any) -> Any:
    return array.index_select(0, index)


def product(matrix: Sparse, dense: Any) -> Any:
    parts = matrix.bounds, matrix.columns, matrix.values
    csr = torch.sparse_csr_tensor(*parts, matrix.shape, check_invariants=False)
    return csr @ dense.to(_PLACE).contiguous()


def compile_step(step: Callable[..., Any]) -> Callable[..., Any]:
    def run(tensors: list[Any], numbers: np.ndarray, draws: np.ndarray) -> Any:
        with keras.device(_PLACE):
            return step(tensors, numbers.tolist(), draws.tolist())

    return run
