"""A measured question: its metric, and the tiers in which its points come."""

from __future__ import annotations

from dataclasses import dataclass

from hwkit.core.model.conditions import LEAST_COST, Condition


@dataclass(frozen=True)
class Measure:
    """`tiers` holds each threshold with the share that it earns, the best first."""

    metric: str
    tiers: list[list[float]]
    lower_is_better: bool = False

    def margin(self, value: float, threshold: float) -> float:
        """How far `value` is on the good side. NaN is on neither."""
        return threshold - value if self.lower_is_better else value - threshold

    def share(self, value: float) -> float:
        return next((share for threshold, share in self.tiers if self.margin(value, threshold) >= 0), 0.0)

    def shortfall(self, value: float) -> Condition | None:
        """What a value below the top tier costs, named by the next tier up."""
        missed = [threshold for threshold, share in self.tiers if share > self.share(value)]
        if not missed:
            return None
        text = f"its {self.metric} is {'above' if self.lower_is_better else 'below'} {missed[-1]:g}"
        return Condition(text, max(LEAST_COST, round(1 - self.share(value), 6)), of_result=True)

    def in_words(self) -> str:
        bound = "at most" if self.lower_is_better else "at least"
        return ", ".join(f"{share:.0%} for {bound} {threshold:g}" for threshold, share in self.tiers)
