"""How far predictions can be trusted, judged by labels that were held out from the model."""

from nodelabel.trust.coverage import check_coverage, coverage_notes, plausible_from

__all__ = ["check_coverage", "coverage_notes", "plausible_from"]
