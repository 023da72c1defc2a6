"""A linear model on a node's own features, and rounds of its neighbours' predictions."""

from collections.abc import Sequence
from functools import partial
from typing import Any, ClassVar

import numpy as np

from nodelabel.core.folds import ENOUGH_HELD_OUT, Folds
from nodelabel.core.labels import Labels
from nodelabel.core.node_data import NodeData
from nodelabel.core.place import ALL, Index
from nodelabel.core.stacking import Belief, enough_rows, rows_needed, stack
from nodelabel.engines.base import Engine, Rows
from nodelabel.models.base import Model, check_shapes
from nodelabel.models.feedback.rounds import MOST_PAIRED, Rounds, affinities, without_loops
from nodelabel.models.fit import Fit, Request, Step
from nodelabel.models.reduction import principal_basis, reduced
from nodelabel.models.ridge import tuned_ridge
from nodelabel.support.hashing import uniform
from nodelabel.support.settings import Rule, whole

COLUMNS = 256  # wider features are reduced to so many principal directions
_FOLDS = 5
_ENOUGH_HIDDEN = 1000  # labels, for three weights
_RARELY_MISSED = 0.05  # of the labels; so few may stay hidden, which spares a second run
_MOST_SCORES = 20_000_000  # nodes × classes, over all the folds that run side by side
_BYTES_A_SCORE = 16  # four arrays of floats
# In labels' worth of evidence: on the weights of votes on one scale, and on a round's as they are.
# Without the second, votes that are all but equal would get a huge weight by chance.
_PENALTY, _RAW_PENALTY = 0.1, 0.01
_LEAST_PRIOR, _LEAST_LEAD = 1e-6, 1e-6
_UNFITTED = np.array([1, 4, 0], np.float32)  # a round's weights, if no label can be hidden


class FeedbackModel(Model):
    """Iterated classification (Sen et al. 2008), for classes. It runs in memory.

    Ridge regression on a node's own features gives the scores S. With P as the known labels, and
    elsewhere the last round's probabilities, each round scores ``a S + N P (b I + c H)``. H tells
    which classes are linked more often than by chance, so neighbours need not be alike. Here N has
    no self-loops.

    A round's a, b and c are fitted on labels that were hidden from S, P and H. So no node's own
    label can return to it through its neighbours, and pass for evidence.
    """

    step_name = "round"
    reads_labels = spreads_labels = True
    saved = (*Model.saved, "weights_", "bias_", "affinities_", "rounds_", "hidden_share_")
    rules: ClassVar[dict[str, Rule]] = Model.rules | {"rounds": whole(1, 100)}

    def __init__(
        self,
        *,
        rounds: int = 3,
        class_weight: str | None = None,
        scaling: str = "unit",
        engine: str = "numba",
        random_state: Any = 0,
    ) -> None:
        self.rounds = rounds
        self.class_weight = class_weight
        self.scaling = scaling
        self.engine = engine
        self.random_state = random_state

    def _train(self, engine: Engine, nodes: NodeData, labels: Labels, request: Request) -> Fit:
        job = f"Feedback on {nodes.graph.size:,} nodes and {labels.width:,} classes"
        nodes.require_memory(
            _BYTES_A_SCORE * nodes.graph.size * labels.width, job, "Use fewer classes"
        )
        self.hidden_share_, self.n_fitted_ = hidden_share(labels), labels.size
        masks = self._folds(nodes, labels)
        shown = [labels.subset(~mask) for mask in masks]
        hidden = [labels.subset(mask) for mask in masks]
        hidden = [own.subset(enough_rows(own)) for own in hidden]

        ridges = [self._ridge(engine, nodes, own) for own in shown]
        pairs = zip(hidden, ridges, strict=True)
        votes = [(self._scaled(nodes, own.nodes) @ ridge)[None] for own, ridge in pairs]
        factor, self.bias_ = 0.0, labels.target.scores_of(self.class_prior_, _LEAST_PRIOR)
        if masks:
            (factor,), self.bias_ = self._weigh(votes, hidden, guess=self.bias_)

        def start(ridge: np.ndarray, given: Labels) -> Rounds:
            self.weights_, self.affinities_ = np.float32(factor) * ridge, affinities(nodes, given)
            return self._start(engine, nodes, given)

        runs = list(map(start, ridges, shown))
        self._fit_rounds(engine, nodes, runs, hidden, request)
        if not self.hidden_share_:
            runs.clear()
            runs.append(start(self._ridge(engine, nodes, labels), labels))
            self._replay(runs[0], nodes)
        return Fit(self._last_round(runs[0], nodes, request.rows))

    def _folds(self, nodes: NodeData, labels: Labels) -> list[np.ndarray]:
        """Masks of the labels to hide."""
        if self.hidden_share_:
            return [self._stay_hidden(nodes, labels)]
        most = folds_needed(nodes.graph.size, labels)
        folds = Folds.of(nodes.keys, labels, _FOLDS, self.seed_ + 1, most)
        if not folds.can_choose:
            return []
        return [folds.numbers == fold for fold in range(folds.used)]

    def _stay_hidden(self, nodes: NodeData, labels: Labels) -> np.ndarray:
        return np.asarray(uniform(nodes.keys[labels.nodes], self.seed_) < self.hidden_share_)

    def _scaled(self, nodes: NodeData, rows: np.ndarray) -> Any:
        features = nodes.features[rows]
        return features[:, :0] if nodes.featureless else self.scaler_.transform(features)

    def _ridge(self, engine: Engine, nodes: NodeData, labels: Labels) -> np.ndarray:
        def find_basis() -> np.ndarray:
            if nodes.features.shape[1] <= COLUMNS:
                return np.empty(0, np.float32)
            return principal_basis(engine, nodes, nodes.scaled(self.scaler_), COLUMNS, self.seed_)

        if nodes.featureless:
            return np.empty((0, labels.width), np.float32)
        basis = nodes.shared(("basis", self.engine, self.scaling, COLUMNS, self.seed_), find_basis)
        rows = reduced(engine, nodes, self._scaled(nodes, labels.nodes), basis)
        weights, _ = tuned_ridge(rows, labels.target.matrix(labels.values))
        return basis @ weights if basis.size else weights

    def _fit_rounds(
        self,
        engine: Engine,
        nodes: NodeData,
        runs: Sequence[Rounds],
        hidden: Sequence[Labels],
        request: Request,
    ) -> None:
        """It leaves the runs ready for their last round."""
        self.rounds_ = np.tile(_UNFITTED, (self.rounds, 1))
        self.n_iter_ = self.rounds
        graph = engine.operator(without_loops(nodes))
        edges = [engine.operator(without_loops(nodes, own.nodes)) for own in hidden]
        for number in range(1, self.rounds + 1) if runs else ():
            votes = list(map(Rounds.votes, runs, [own.nodes for own in hidden], edges))
            self.rounds_[number - 1], _ = self._weigh(votes, hidden)
            scores = partial(self._last_round, runs[0], nodes, np.arange(nodes.graph.size), number)
            if request.stops_after(Step(number, self.rounds, scores)) or number == self.rounds:
                self.n_iter_, self.rounds_ = number, self.rounds_[:number]
                return
            for run in runs:
                run.advance(graph, self.rounds_[number - 1])

    def _weigh(
        self, by_fold: Sequence[np.ndarray], hidden: Sequence[Labels], guess: Any = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The weights of the votes. Given a `guess` of the bias, that is fitted too."""
        votes = np.concatenate(by_fold, axis=1)
        nodes, values = zip(*((own.nodes, own.values) for own in hidden), strict=True)
        labels = Labels(np.concatenate(nodes), np.concatenate(values), hidden[0].target)
        has_bias = guess is not None
        means = votes.mean(1) * has_bias
        votes -= means[:, None]
        # The solver needs votes on one scale, which is that of their lead over the other classes.
        leads = (votes.max(2) - votes.mean(2)).mean(1)
        scales = (leads > _LEAST_LEAD) / leads.clip(_LEAST_LEAD)
        votes *= scales[:, None, None]
        guess = guess if has_bias else np.zeros(labels.width)
        penalties = _PENALTY + (0 if has_bias else _RAW_PENALTY) * scales**2
        belief = Belief(np.zeros(len(votes)), penalties, has_bias=has_bias)
        weights, bias = stack(votes, guess, labels, self.label_weights(labels), belief)
        return weights * scales, guess + bias - (weights * scales) @ means

    def _start(self, engine: Engine, nodes: NodeData, shown: Labels) -> Rounds:
        ones = engine.features(np.ones((nodes.graph.size, 1), np.float32), training=False)
        own: Rows = engine.project(ones, engine.weights(self.bias_[None]))
        if self.weights_.size:
            features = engine.features(nodes.scaled(self.scaler_), training=False)
            scores = engine.project(features, engine.weights(self.weights_))
            del features
            own = engine.combine(1, own, 1, scores)
        return Rounds(engine, own, shown, self.class_prior_, self.affinities_)

    def _replay(self, run: Rounds, nodes: NodeData) -> None:
        """All rounds but the last."""
        graph = run.engine.operator(without_loops(nodes))
        for weights in self.rounds_[:-1]:
            run.advance(graph, weights)

    def _last_round(self, run: Rounds, nodes: NodeData, rows: Index, number: int = 0) -> np.ndarray:
        """The scores of these rows after the round of this `number`, by default the last."""
        edges, weights = run.engine.operator(without_loops(nodes, rows)), self.rounds_[number - 1]
        if rows is ALL:
            return run.engine.collect(run.scores(edges, weights))
        return np.tensordot(weights, run.votes(rows, edges), 1)

    def _score(self, engine: Engine, nodes: NodeData, labels: Labels) -> np.ndarray:
        columns, width = nodes.features.shape[1] * (not self.featureless_), labels.width
        paired = width * (width <= MOST_PAIRED)
        check_shapes(
            [self.weights_, self.bias_, self.affinities_, self.rounds_],
            [(columns, width), (width,), (paired, paired), (self.n_iter_, len(_UNFITTED))],
        )
        run = self._start(engine, nodes, labels.subset(~self._stay_hidden(nodes, labels)))
        self._replay(run, nodes)
        return self._last_round(run, nodes, ALL)


def hidden_share(labels: Labels) -> float:
    """Of plentiful labels, those that fit the weights are never shown. Else this is 0."""
    share = ENOUGH_HELD_OUT / max(labels.size, 1)
    return share if share <= _RARELY_MISSED else 0.0


def folds_needed(size: int, labels: Labels) -> int:
    """To fit the weights, on a graph of this size."""
    wanted = _FOLDS * min(rows_needed(labels), _ENOUGH_HIDDEN) // max(labels.size, 1) + 1
    return max(min(wanted, _FOLDS, _MOST_SCORES // (size * labels.width)), 1)


def runs_needed(size: int, labels: Labels) -> int:
    """Through all rounds, in one fit."""
    return 1 if hidden_share(labels) else folds_needed(size, labels) + 1
