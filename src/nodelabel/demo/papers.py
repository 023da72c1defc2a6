"""A synthetic citation graph."""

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

# Titles and citations each tell only a little of a topic, so that a model gains by using both.
_COMMON_WORDS = 2  # in a title
_TERMS = 4
_OWN_TERM_CHANCE = 0.35  # otherwise a term is of any topic
_PAIRS_A_PAPER = 15  # drawn at random; those within a topic become citations
_CROSS_TOPIC_CHANCE = 0.06  # and so do the others, this often
_USUAL_PAGES = 10  # for the first topic, and one more for each next one
_KNOWN_SHARE = 0.05


def synthetic_papers(
    count: int = 2000, seed: int = 0
) -> tuple[pd.DataFrame, pd.DataFrame, pd.Series]:
    """Papers with 5% of their topics known, their citations, and every paper's true topic."""
    random = np.random.default_rng(seed)
    names = np.array(list(_TOPICS))
    topics = random.integers(len(names), size=count)
    ids = np.array([f"paper-{number}" for number in range(count)])
    nodes = pd.DataFrame(
        {
            "id": ids,
            "title": _titles(topics, random),
            "pages": random.poisson(_USUAL_PAGES + topics),
            "topic": np.where(random.random(count) < _KNOWN_SHARE, names[topics], ""),
        }
    )
    citing, cited = _citations(topics, random)
    edges = pd.DataFrame({"source": ids[citing], "target": ids[cited]})
    return nodes, edges, pd.Series(names[topics])


def _titles(topics: np.ndarray, random: np.random.Generator) -> list[str]:
    vocabulary = np.array([text.split() for text in _TOPICS.values()])  # topics × terms
    shape = len(topics), _TERMS
    is_own = random.random(shape) < _OWN_TERM_CHANCE
    term_topics = np.where(is_own, topics[:, None], random.integers(len(vocabulary), size=shape))
    terms = vocabulary[term_topics, random.integers(vocabulary.shape[1], size=shape)]
    common = random.choice(_COMMON.split(), (len(topics), _COMMON_WORDS))
    return [" ".join(words) for words in np.hstack([common, terms])]


def _citations(topics: np.ndarray, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    citing, cited = random.integers(len(topics), size=(2, _PAIRS_A_PAPER * len(topics)))
    same_topic = topics[citing] == topics[cited]
    by_chance = random.random(len(cited)) < _CROSS_TOPIC_CHANCE
    keep = (citing != cited) & (same_topic | by_chance)
    return citing[keep], cited[keep]
