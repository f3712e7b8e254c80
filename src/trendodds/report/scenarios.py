"""The table, figure and JSON of the scenarios or the several series of a comparison."""

from collections.abc import Iterator, Mapping
from typing import Any

from trendodds.comparison.scenarios import ScenarioForecast, tabulate_scenarios
from trendodds.forecast.crossing import choose_horizon
from trendodds.report.crossings import summarize_crossing
from trendodds.report.document import Block, Figure, TableFile, TableView
from trendodds.report.presenter import INTERVAL_COLUMNS, Json, format_interval_name, make_time_formats
from trendodds.report.tables import Table


def summarize_scenarios(forecasts: Mapping[str, ScenarioForecast], level: float) -> list[Json]:
    """Build a JSON object for each scenario."""
    return [
        {"name": name, "crossings": [summarize_crossing(crossing, level) for crossing in forecast.crossings]}
        for name, forecast in forecasts.items()
    ]


def build_scenario_blocks(
    forecasts: Mapping[str, ScenarioForecast], level: float, kind: str = "scenario"
) -> Iterator[Block]:
    """Build one table of the crossings, and one figure of the forecasts, by scenario or by series."""
    if not forecasts:
        return
    crossings = next(iter(forecasts.values())).crossings
    horizon, name = crossings[0].spec.horizon if crossings else None, "scenarios" if kind == "scenario" else "by_series"
    if crossings and kind == "series":
        horizon = choose_horizon(
            crossings[0].series, [each for forecast in forecasts.values() for each in forecast.crossings], level
        )
    if crossings:
        first, interval = crossings[0], format_interval_name(level)
        formats = make_time_formats(first.series, INTERVAL_COLUMNS) | {
            "probability_not_reached": ".0%",
            "threshold": ".13g",
        }
        table = Table(tabulate_scenarios(forecasts, level).rename_axis(kind), formats)
        limit = first.series.format_time(first.horizon_end)
        yield TableFile(name, table)
        yield TableView(table, f"The {first.spec.definition} crossing by {kind}, with its {interval}, up to {limit}.")

    def draw_figure(ax: Any) -> None:
        from trendodds.plot.scenario_forecasts import draw_scenarios  # imports Matplotlib

        draw_scenarios(forecasts, horizon, level, ax=ax)

    caption = f"The median forecast by {kind}, with its {format_interval_name(level)}."
    yield Figure(name, caption, draw_figure)
