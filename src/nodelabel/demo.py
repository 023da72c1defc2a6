"""A small synthetic citation graph, generated on the spot so that the demo needs no network."""

import numpy as np
import pandas as pd

_TOPICS = {
    "astronomy": "galaxy orbit telescope stellar nebula comet redshift eclipse quasar lunar",
    "biology": "cell protein genome enzyme species tissue neuron bacteria mutation habitat",
    "computing": "compiler network algorithm cache database parallel kernel query graph cipher",
    "economics": "market price labour trade inflation auction credit tariff wage growth",
    "geology": "basalt fault sediment glacier mantle erosion mineral volcano fossil quake",
}
_COMMON = "study model analysis method evidence survey theory effect data structure new large"


def synthetic_papers(
    count: int = 2000, seed: int = 0
) -> tuple[pd.DataFrame, pd.DataFrame, pd.Series]:
    """Papers with 5% of their topics known, their citations, and every paper's true topic."""
    random = np.random.default_rng(seed)
    names, words = np.array(list(_TOPICS)), np.array([text.split() for text in _TOPICS.values()])
    topics, ids = (
        random.integers(len(names), size=count),
        np.array([f"paper-{i}" for i in range(count)]),
    )

    own = random.random((count, 4)) < 0.35
    sources = np.where(own, topics[:, None], random.integers(len(names), size=(count, 4)))
    terms = words[sources, random.integers(words.shape[1], size=(count, 4))]
    titles = map(" ".join, np.hstack([random.choice(_COMMON.split(), (count, 2)), terms]))
    nodes = pd.DataFrame(
        {
            "id": ids,
            "title": list(titles),
            "pages": random.poisson(10 + topics),
            "topic": np.where(random.random(count) < 0.05, names[topics], ""),
        }
    )

    citing, cited = random.integers(count, size=(2, 15 * count))
    keep = (citing != cited) & (
        (topics[citing] == topics[cited]) | (random.random(len(cited)) < 0.06)
    )
    return (
        nodes,
        pd.DataFrame({"source": ids[citing[keep]], "target": ids[cited[keep]]}),
        pd.Series(names[topics]),
    )
