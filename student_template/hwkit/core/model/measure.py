"""A measured question: its metric, and the tiers in which its points come."""

from __future__ import annotations

from dataclasses import dataclass

from hwkit.core.model.conditions import LEAST_COST, Condition


@dataclass(frozen=True)
class Measure:
    """How a measured question is scored. `tiers` holds each threshold with its share, the best first."""

    metric: str
    tiers: list[list[float]]
    lower_is_better: bool = False

    def margin(self, value: float, threshold: float) -> float:
        """How far `value` is on the good side. NaN is on neither."""
        return threshold - value if self.lower_is_better else value - threshold

    def share(self, value: float) -> float:
        """The share of the best tier that `value` reaches."""
        for threshold, share in self.tiers:
            if self.margin(value, threshold) >= 0:
                return share
        return 0.0

    def shortfall(self, value: float) -> Condition | None:
        """What a value below the top tier costs, named by the next tier up."""
        missed = [threshold for threshold, share in self.tiers if share > self.share(value)]
        if not missed:
            return None
        side = "above" if self.lower_is_better else "below"
        cost = max(LEAST_COST, round(1 - self.share(value), 6))
        return Condition(f"its {self.metric} is {side} {missed[-1]:g}", cost, of_result=True)

    def in_words(self) -> str:
        bound = "at most" if self.lower_is_better else "at least"
        return ", ".join(f"{share:.0%} for {bound} {threshold:g}" for threshold, share in self.tiers)
