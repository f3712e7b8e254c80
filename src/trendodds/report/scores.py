"""The tables and JSON of the predictive scores of a comparison."""

from collections.abc import Iterator, Sequence

from trendodds.comparison.scores import SCORE_NAMES, Scores, describe_scores
from trendodds.report.document import Block, Paragraph, TableFile, TableView
from trendodds.report.presenter import Json, summarize_rows
from trendodds.report.tables import Table

HEADINGS = ["elpd", "±", "difference", "its standard error", "Pareto k"]


def summarize_scores(scores: Sequence[Scores], best_name: str) -> Json:
    """Build the JSON of the scores."""
    tables = {each.kind: {"lead": each.lead or None, "models": summarize_rows(each.table())} for each in scores}
    return tables | {"conclusion": describe_scores(list(scores), best_name)}


def build_score_blocks(scores: Sequence[Scores], best_name: str) -> Iterator[Block]:
    """Build a table for each kind of score, and the sentence that compares them with the evidence."""
    for each in scores:
        frame = each.table().sort_values(f"elpd_{each.kind}", ascending=False)
        table = Table(frame, dict.fromkeys(frame.columns, ".2f"), dict(zip(frame.columns, HEADINGS, strict=True)))
        yield TableFile(f"{each.kind}_scores", table)
        observations = f"{len(each.pointwise):,} observations"
        yield TableView(table, f"The {SCORE_NAMES[each.kind]} log predictive density of {observations}, in nats.")
    yield Paragraph(describe_scores(list(scores), best_name), "lead")
