"""Results as the API returns them: with their ranks as a DataFrame, and shown in a notebook."""

from dataclasses import dataclass

import pandas as pd

from segbench.store.results import Results


@dataclass(frozen=True)
class RankedResults(Results):
    """`Results` with their leaderboard, which a notebook shows with some pictures."""

    def leaderboard(self, rank_by: str | None = None) -> pd.DataFrame:
        """A row for each dataset and method, by rank, with the columns of ``DATASET.leaderboard.csv``.

        ``score`` is the average of the ranking ``metric``, and ``low`` and ``high`` are its 95% interval.
        """
        from segbench.reports.averages import ranked_by
        from segbench.reports.leaderboard import leaderboards
        from segbench.reports.render.board_tables import record_of

        leading = ["task", "dataset", "rank", "method", "metric", "score", "low", "high", "ties", "tied_with"]
        rows = [
            record_of(board, item)
            | {"task": board.task.name, "dataset": board.name, "metric": board.metric.name}
            | {"score": item.averages.get(board.metric.name), **board.marks}
            for board in leaderboards(ranked_by(self, rank_by))
            for item in board.standings
        ]
        frame = pd.DataFrame(rows)
        return frame.reindex(columns=list(dict.fromkeys([*leading, *frame]))).astype({"rank": "Int64"})

    def _repr_html_(self) -> str:
        from segbench.reports.render.notebook import results_html

        return results_html(self)
