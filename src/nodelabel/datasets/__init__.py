"""Public graphs with known labels, for evaluating methods."""

from pathlib import Path

from nodelabel.datasets import linqs, npz, planetoid
from nodelabel.datasets.dataset import Dataset, Split
from nodelabel.errors import InputError

__all__ = ["Dataset", "Split", "load_dataset"]


def load_dataset(name: str | Path, data_dir: str | Path | None = None) -> Dataset:
    """Load ``cora``, ``citeseer`` or ``pubmed``, an ``.npz`` file, or a LINQS folder or zip.

    Names are looked up in `data_dir` and two levels of folders below it. Without `data_dir`, the
    three Planetoid graphs are downloaded once and cached.
    """
    key = str(name).lower()
    folder = None if data_dir is None else Path(data_dir).expanduser()
    if folder is None and key in planetoid.NAMES:
        return planetoid.read(planetoid.download(key), key)
    if folder is not None:
        if not folder.is_dir():
            raise InputError(f"The data folder {folder} does not exist.")
        if key in planetoid.NAMES and (found := _find(folder, f"ind.{key}.graph")):
            return planetoid.read(found.parent, key)
        for file_name in (f"{name}.npz", f"{key}.npz", f"{key}.zip", f"{key}.content", str(name)):
            if found := _find(folder, file_name):
                return _read(found)
        if key in planetoid.NAMES:
            raise InputError(f"{folder} does not hold {key}. {planetoid.instructions(key, folder)}")
    if not Path(name).exists():
        raise InputError(
            f"There is no data set or file called {str(name)!r}. Give "
            f"{', '.join(planetoid.NAMES)}, "
            "the path of an .npz file or of a LINQS folder or zip, or a name inside --data-dir."
        )
    return _read(Path(name))


def _find(folder: Path, file_name: str) -> Path | None:
    places = [folder, *sorted(folder.glob("*/")), *sorted(folder.glob("*/*/"))]
    return next((place / file_name for place in places if (place / file_name).exists()), None)


def _read(path: Path) -> Dataset:
    return npz.read(path) if path.suffix.lower() == ".npz" else linqs.read(path)
