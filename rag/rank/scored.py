"""A candidate that has been weighed."""

from dataclasses import dataclass

from rag.rank.linear import Values, probability
from rag.retrieve import Candidate


@dataclass(frozen=True, slots=True, eq=False)
class Scored:
    candidate: Candidate
    features: Values
    log_odds: float

    @property
    def probability(self) -> float:
        return probability(self.log_odds)

    @property
    def is_exact(self) -> bool:
        """Whether its line is quoted, or its words fill a clause of the message."""
        found = self.candidate.alignment
        return self.candidate.quoted or bool(
            found and found.fills_clause and not found.only_in_class
        )
