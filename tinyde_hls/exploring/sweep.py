"""The order of the trials. Each is made only if the estimates and earlier trials leave it a chance.

1. The plain network, at the widest width that fits, folded or else tiled. If none does, nothing is
   trained.
2. Each ensemble, likewise, unless a smaller one did not fit.
3. Narrower widths of the best few, for as long as they keep their quality.
4. The unrolled style for those.
"""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain

import numpy as np

from tinyde_hls.data import Signature
from tinyde_hls.errors import InputError
from tinyde_hls.exploring.candidates import Candidate, Design, Ranking
from tinyde_hls.exploring.hardware import Build, Target
from tinyde_hls.exploring.measuring import ENERGY, Measured, measure
from tinyde_hls.exploring.networks import Network
from tinyde_hls.exploring.rows import Rows
from tinyde_hls.reporting.quality import FIGURES

_log = logging.getLogger("tinyde_hls")

_FINALISTS = 2  # ensembles that go on to other widths and styles, beside the best plain network

Fitted = tuple[Design, Target, Build]


@dataclass
class Sweep:
    lower: Callable[[Network, int | None], Design]
    rows: Rows
    signature: Signature
    target: Target
    widths: Sequence[int | None]  # the widest first
    unrolls: bool | None  # whether to try that style too; None if it is quick and may fit
    candidates: list[Candidate] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)  # each trial's name, and the cause

    def run(self, plain: Sequence[Network], ensembles: Iterable[Network]) -> Ranking | None:
        """None if nothing fits. ``ensembles`` are then never asked for."""
        if (first := self._widest(plain[0])) is None:
            return None
        self._measure([first, *self._those_that_fit(chain(plain[1:], ensembles))])
        task = self.signature.task
        decisive = "auroc" if task == "classification" or self.rows.has_foreign else "nll"
        ranking = Ranking(FIGURES[task][0], decisive, original=self.candidates[0])
        self._narrow(ranking)
        if self.unrolls is not False:
            self._unroll(ranking)
        return ranking

    def _those_that_fit(self, networks: Iterable[Network]) -> Iterator[Fitted]:
        too_large: list[Network] = []
        for network in networks:
            if smaller := next(filter(network.is_larger_than, too_large), None):
                self.left_out[network.title] = f"Not tried, as {smaller.title} gave no design."
                continue
            if network.kind == "trained":
                _log.info("%s: training", network.title)
            try:
                _ = network.model
            except InputError as error:
                self.left_out[network.title] = str(error)
                continue
            if fitted := self._widest(network):
                yield fitted
            else:
                too_large.append(network)

    def _widest(self, network: Network) -> Fitted | None:
        trials = (self._fitted(network, bits, self.target) for bits in self.widths)
        return next(filter(None, trials), None)

    def _fitted(self, network: Network, bits: int | None, target: Target) -> Fitted | None:
        name = _trial_name(network, bits)
        try:
            design = self.lower(network, bits)
            target, build = target.fitted(design.graph)
        except InputError as error:
            _log.info("%s: left out", name)
            self.left_out[name] = str(error)
            return None
        _log.info("%s: an input every %s cycles", name, f"{build.interval_cycles:,}")
        return design, target, build

    def _measure(self, fitted: Sequence[Fitted]) -> list[Candidate]:
        _log.info("Running %d designs in the golden model", len(fitted))
        graphs, rows = [design.graph for design, *_ in fitted], self.rows
        figures = (
            measure(graphs, self.signature, trial) for trial in (rows.choosing, rows.reported)
        )
        new = [
            candidate
            for one, *measured in zip(fitted, *figures, strict=True)
            for candidate in self._scored(one, *measured)
        ]
        self.candidates += new
        return new

    def _scored(
        self, fitted: Fitted, choosing: Measured, reported: Measured
    ) -> Iterator[Candidate]:
        """With its own score. The plain network also with the energy, from its raw outputs."""

        def candidate(score: str, target: Target, build: Build) -> Candidate:
            return Candidate(
                design,
                score,
                target,
                build,
                choosing=choosing.with_score(score),
                reported=reported.with_score(score),
            )

        design, target, build = fitted
        network, scores = design.network, design.graph.scores
        best = scores[int(np.argmax([choosing.aurocs[score].values[0] for score in scores]))]
        own = scores[0] if network.members == 1 else network.model.score or best
        yield candidate(own, target, build)
        if network.kind == "plain" and ENERGY in choosing.aurocs:
            target = replace(target, all_outputs=True)
            if raw := self._built(design, target, "with its raw outputs for the energy"):
                yield candidate(ENERGY, target, raw)

    def _built(self, design: Design, target: Target, variant: str) -> Build | None:
        try:
            return target.build(design.graph)
        except InputError as error:
            self.left_out[f"{_trial_name(design.network, design.bits)}, {variant}"] = str(error)
            return None

    def _finalists(self, ranking: Ranking) -> list[Candidate]:
        ordered = ranking.ordered(self.candidates)
        ensembles = [one for one in ordered if not one.is_plain]
        return [next(one for one in ordered if one.is_plain), *ensembles[:_FINALISTS]]

    def _narrow(self, ranking: Ranking) -> None:
        last = {one.design.network: one.design.bits for one in self._finalists(ranking)}
        target = replace(self.target, may_tile=False)  # fewer bits save a tiled design nothing
        for wider, bits in zip(self.widths, self.widths[1:], strict=False):
            due = [network for network, width in last.items() if width == wider]
            trials = {network: self._fitted(network, bits, target) for network in due}
            last |= {network: bits for network, one in trials.items() if one is None}
            if fitted := [*filter(None, trials.values())]:
                kept = filter(ranking.keeps_quality, self._measure(fitted))
                last |= {one.design.network: bits for one in kept}

    def _unroll(self, ranking: Ranking) -> None:
        for one in self._finalists(ranking):
            design, target = one.design, one.target.unrolled()
            name = _trial_name(design.network, design.bits)
            if bar := not self.unrolls and target.bar_to_unrolling(design.graph):
                self.left_out[f"{name}, unrolled"] = f"Not tried, as {bar}."
                continue
            _log.info("%s: unrolling", name)
            if build := self._built(design, target, "unrolled"):
                self.candidates.append(replace(one, target=target, build=build))


def _trial_name(network: Network, bits: int | None) -> str:
    return network.title if bits is None else f"{network.title}, {bits} bits"
