"""The presenter of a comparison."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from math import ceil
from typing import override

import numpy as np
import pandas as pd

import trendodds  # trendodds.plot is loaded on first use, so terminal output does not import Matplotlib
from trendodds.comparison.result import Comparison
from trendodds.comparison.scenarios import ScenarioForecast, compute_member_forecasts
from trendodds.comparison.scores import Scores
from trendodds.data.calendar import get_year
from trendodds.data.formatting import MIN_PRINTED_PROBABILITY, format_count, format_probability
from trendodds.data.sampling import covers_a_year
from trendodds.diagnostics.checks import describe_autocorrelation
from trendodds.errors import MissingUserCodeError
from trendodds.forecast.crossing import Crossing
from trendodds.forecast.distribution import Distribution, pool_samples
from trendodds.inference.fit import Fit, WeightedFit
from trendodds.report.changes import Change, build_change_blocks
from trendodds.report.crossings import (
    describe_not_reached,
    describe_years,
    format_crossing_cell,
    format_question,
    format_year_histogram,
    summarize_crossing,
    summarize_distribution,
    tabulate_crossings,
    tabulate_years,
)
from trendodds.report.document import (
    Answer,
    Block,
    Contents,
    Deferred,
    Document,
    Figure,
    Heading,
    Paragraph,
    TableFile,
    TableView,
)
from trendodds.report.methods import describe_methods
from trendodds.report.parameters import tabulate_parameters
from trendodds.report.presenter import (
    INTERVAL_COLUMNS,
    Json,
    Presenter,
    describe_extrapolation,
    format_interval_name,
    format_title,
    summarize_rows,
)
from trendodds.report.references import REFERENCES_FILE, find_references, format_bibliography
from trendodds.report.scenarios import build_scenario_blocks, summarize_scenarios
from trendodds.report.scores import build_score_blocks, summarize_scores
from trendodds.report.tables import ColumnFormat, Table
from trendodds.storage.output_directory import RESULT_FILE
from trendodds.storage.report_options import ReportOptions

MAX_FORECAST_ROWS = 8
MAX_CLOSE_UP_LEAD = 0.4  # of the span; a later crossing is legible in the whole figure
QUANTITY_FORMAT = ".4g"
MODEL_FORMATS = {"log_evidence": ".2f", "error": ".2f", "probability": ".3f", "mean_fit": ".1f", "occam_penalty": ".1f"}
CONVERGENCE_FORMATS = {"nested_log_evidence": ".2f", "nested_error": ".2f", "effective_size": ".0f", "pareto_k": ".2f"}
DIAGNOSTICS_HEADING = "How far to trust it"

type Quantities = dict[str, Distribution]  # value, growth and acceleration


@dataclass(frozen=True, eq=False)
class ComparisonPresenter(Presenter):
    """The terminal leads with the table of models, and HTML with the crossings.

    Attributes
    ----------
    result : Comparison
        The fits.
    options : ReportOptions
        The crossings, the interval level and the dates to report.
    prints_priors : bool, default False
        Whether the terminal shows the priors too, as HTML always does.
    """

    result: Comparison
    options: ReportOptions
    prints_priors: bool = False

    @cached_property
    def crossings(self) -> list[Crossing]:
        """The crossings of `options.specs`."""
        return self.result.average.compute_crossings(self.options.specs)

    @cached_property
    def quantities_by_date(self) -> dict[str, Quantities | MissingUserCodeError]:
        """The posteriors at each date of `options.at`, or the error if they need code that was not supplied."""
        outcomes: dict[str, Quantities | MissingUserCodeError] = {}
        for when in dict.fromkeys(self.options.at):
            try:
                outcomes[when] = self.result.at(when, self.options.over)
            except MissingUserCodeError as error:
                outcomes[when] = error
        return outcomes

    @cached_property
    def changes(self) -> list[Change]:
        """The posteriors of `options.changes`."""
        return [Change.compute(self.result, start, end) for start, end in self.options.changes]

    @cached_property
    def scenarios(self) -> dict[str, ScenarioForecast]:
        """The forecasts of `options.scenarios`."""
        return self.options.scenarios.compute_forecasts(self.result.average) if self.options.scenarios else {}

    @cached_property
    def members(self) -> dict[str, ScenarioForecast]:
        """The forecasts of each series of a joint result, unless they need code that was not supplied."""
        with suppress(MissingUserCodeError):
            return compute_member_forecasts(self.result.average, self.options.specs) if self.crossings else {}
        return {}

    @cached_property
    def scores(self) -> list[Scores]:
        """The cross-validations of `options.scores`."""
        return [self.result.scores(kind, lead=self.options.lead) for kind in self.options.scores]

    def _build_change_blocks(self) -> Iterator[Block]:
        return build_change_blocks(self.changes, self.result.series.unit, self.options.level)

    @cached_property
    def _warnings(self) -> list[str]:
        return list(map(self.translate, self.result.warnings(*self.crossings)))

    @cached_property
    def _notes(self) -> list[str]:
        return list(map(self.translate, self.result.notes))

    @cached_property
    def _findings(self) -> str:
        return " ".join(map(self.translate, self.result.findings))

    @cached_property
    def _methods(self) -> str:
        return describe_methods(self.result, self.crossings, self.options.level)

    @property
    def _ranked_fits(self) -> list[Fit]:
        return [self.result[name] for name in self.result.probabilities]

    @override
    def build_document(self) -> Document:
        series = self.result.series
        specs = self.options.specs or (self.options.scenarios.specs if self.options.scenarios else ())
        terminal = Deferred(self._build_terminal_blocks, medium="terminal")
        blocks = [terminal, Deferred(self._build_html_blocks, medium="html")]
        return Document(format_question(series, specs), blocks, "" if series.is_placeholder else format_title(series))

    @override
    def build_data_files(self) -> dict[str, bytes]:
        from trendodds.storage.encoding import serialize_result  # imports the netCDF libraries

        bibliography = format_bibliography(self._methods).encode()
        return {RESULT_FILE: serialize_result(self.result, self.options), REFERENCES_FILE: bibliography}

    # JSON

    @override
    def build_summary(self) -> Json:
        result, level, verdict, season = self.result, self.options.level, self.result.verdict, self.result.season
        summary = {
            "data": self.summarize_series(result.series),
            "weighting": "stacking" if result.stacking_weights else "evidence",
            "seed": result.best.seed,
            "season": {"harmonics": season.count, "probabilities": season.probabilities} if season else None,
            "verdict": {
                "best": verdict.best,
                "too_close": verdict.too_close,
                "trend": verdict.trend,
                "text": verdict.text,
            },
            "models": [self._summarize_fit(fit) for fit in self._ranked_fits],
            "crossings": [
                summarize_crossing(each, level) | {"not_reached_by_model": each.not_reached_by_model}
                for each in self.crossings
            ],
            "transforms": result.transforms,
            "events": result.events().to_dict("records"),
            "findings": list(map(self.translate, result.findings)),
            "notes": self._notes,
            "warnings": self._warnings,
        }
        if dates := self._list_available_dates():
            summary["at"] = [{"date": when, "over": self.options.over} | self._summarize_date(when) for when in dates]
        if self.changes:
            summary["changes"] = [change.summarize(level) for change in self.changes]
        if self.scenarios:
            summary["scenarios"] = summarize_scenarios(self.scenarios, level)
        if result.sharing:
            summary |= {"sharing": result.sharing, "series": summarize_scenarios(self.members, level)}
        if self.scores:
            summary["scores"] = summarize_scores(self.scores, verdict.best)
        return summary

    def _summarize_fit(self, fit: Fit) -> Json:
        return {
            "name": fit.name,
            "log_evidence": fit.log_evidence,
            "log_evidence_error": fit.error,
            "probability": self.result.probabilities[fit.name],
            "log_bayes_factor": fit.log_evidence - self.result.best.log_evidence,
            "mean_fit": fit.mean_fit,
            "occam_penalty": fit.occam_penalty,
            "seconds": fit.seconds,
            "formula": fit.model.formula,
            "transform": fit.model.transform.name,
            "bounds": {"lower": fit.model.bounds.lower, "upper": fit.model.bounds.upper},
            "variants": [_summarize_variant(variant) for variant in fit.variants],
            "convergence": _summarize_convergence(fit),
            "parameters": summarize_rows(fit.summary(self.options.level)),
            "crossings": [summarize_crossing(each.by_model[fit.name], self.options.level) for each in self.crossings],
        }

    def _summarize_date(self, when: str) -> Json:
        return {
            name: summarize_distribution(each, self.options.level) | {"probability_positive": each.probability_above(0)}
            for name, each in self._get_quantities(when).items()
        }

    # Parts of several outputs

    def _list_available_dates(self) -> list[str]:
        return [when for when in self.options.at if isinstance(self.quantities_by_date[when], dict)]

    def _get_quantities(self, when: str) -> Quantities:
        outcome = self.quantities_by_date[when]
        if isinstance(outcome, MissingUserCodeError):
            raise outcome
        return outcome

    def _format_date_title(self, when: str) -> str:
        if self.options.over is None:
            remark = self.translate("`over` includes a random walk in level")
            return f"At {when}, with the instantaneous derivatives ({remark})"
        unit = "years" if self.result.series.calendar else "units"
        return f"At {when}, with the derivatives averaged over the {self.options.over:g} {unit} around it"

    def _format_unit(self, quantity: str) -> str:
        series = self.result.series
        rate = "per year" if series.calendar else f"per unit of {series.axis}"
        suffixes = {"value": "", "growth": rate, "acceleration": f"{rate}²"}
        return f"{series.unit} {suffixes[quantity]}".strip()

    def _build_parameter_views(self) -> Iterator[Block]:
        for fit in self._ranked_fits:
            table = tabulate_parameters([fit], self.options.level)
            yield TableView(table, f"{fit.name}: {fit.model.formula}", "" if fit is self.result.best else fit.name)

    # Terminal

    def _build_terminal_blocks(self) -> Iterator[Block]:
        result, series, level = self.result, self.result.series, self.options.level
        yield Paragraph(f"{self.describe_series(series)}\n{' '.join(self._notes)}".rstrip())
        frame = result.table().rename(columns={"error": "±"})
        for crossing in self.crossings:
            heading = f"{series.format_quantity(crossing.spec.threshold)} ({crossing.spec.direction})"
            frame[heading] = [format_crossing_cell(crossing.by_model[name], level) for name in frame.index]
        yield TableView(Table(frame, MODEL_FORMATS | {"±": MODEL_FORMATS["error"]}))
        yield Paragraph(result.verdict.text, "lead")
        yield Paragraph(self._findings, "detail")
        for fit in result.probable_fits:
            for name in fit.model.date_parameters:
                estimate = _format_estimate(
                    pool_samples([fit.draws[name]], [fit.draw_count]), level, series.format_time
                )
                yield Paragraph(f"In {fit.name}, {name} is at {estimate}.", "detail")
        yield from build_score_blocks(self.scores, result.verdict.best)
        for crossing in self.crossings:
            yield Answer(crossing.title, crossing.describe(level))
            if crossing.probability_not_reached < 1 - MIN_PRINTED_PROBABILITY:
                yield Paragraph(describe_not_reached(crossing), "detail")
            yield Paragraph(format_year_histogram(crossing), "preformatted")
        yield from build_scenario_blocks(self.scenarios, level)
        yield from build_scenario_blocks(self.members, level, "series")
        if any(crossing.quantile(0.99) > series.end for crossing in self.crossings):
            yield Paragraph(describe_extrapolation(series), "note")
        yield from (Paragraph(warning, "warning") for warning in self._warnings)
        for when in self._list_available_dates():
            yield Paragraph(f"{self._format_date_title(when)}:")
            for name, distribution in self._get_quantities(when).items():
                yield Paragraph(self._describe_quantity(name, distribution), "detail")
        yield from self._build_change_blocks()
        if self.prints_priors:
            yield from self._build_parameter_views()

    def _describe_quantity(self, name: str, distribution: Distribution) -> str:
        estimate = _format_estimate(distribution, self.options.level, lambda value: format(value, QUANTITY_FORMAT))
        text = f"{name}: {estimate} {self._format_unit(name)}".rstrip()
        if name != "value":
            text += f"; positive with probability {format_probability(distribution.probability_above(0))}"
            if (zero_probability := distribution.probability_of(0)) >= MIN_PRINTED_PROBABILITY:
                text += f", and exactly zero with {format_probability(zero_probability)}"
        return text

    # HTML

    def _build_html_blocks(self) -> Iterator[Block]:
        yield from self._build_answer_section()
        yield from self._build_evidence_section()
        yield from self._build_diagnostics_section()
        yield from self._build_priors_section()
        yield Heading("Methods")
        yield Paragraph(self._methods)
        if not self.result.series.is_placeholder:
            yield from self.build_data_section(self.result.series)
        yield Heading("Reproduction")
        if self.options.command:
            yield Paragraph("This command fits the models again:")
            yield Paragraph(self.options.command, "preformatted")
        yield Paragraph("In the directory of this report, this one writes it again from the saved fits:")
        yield Paragraph(f"trendodds report {RESULT_FILE} --out copy", "preformatted")
        yield Heading("References")
        yield from (Paragraph(reference.describe(), "reference") for reference in find_references(self._methods))
        yield Paragraph(f"These works and trendodds itself are in {REFERENCES_FILE}.", "note")

    def _build_answer_section(self) -> Iterator[Block]:
        result, series, level, plot = self.result, self.result.series, self.options.level, trendodds.plot
        caption = "The series and its forecast, averaged over the models by their probabilities."
        if self.crossings:
            yield from (Answer(crossing.title, crossing.describe(level)) for crossing in self.crossings)
            yield Paragraph(describe_extrapolation(series), "note")
            caption += f" On a threshold, the dot is the median and the bar the {format_interval_name(level)}."
        yield Paragraph(result.verdict.text, "lead")
        yield Paragraph(self._findings)
        if self._warnings:
            warning_count = format_count(len(self._warnings), "warning")
            yield Paragraph(f'The checks raised {warning_count}: see "{DIAGNOSTICS_HEADING}".', "warning")
        yield from (Contents(), Heading("The forecast"))
        fallback = None if series.is_placeholder else Figure("record", "The series.", partial(plot.record, series))
        yield from build_scenario_blocks(self.scenarios, level)
        if self.crossings or not self.scenarios:
            yield Figure("forecast", caption, partial(plot.forecast, result, self.crossings, level=level), fallback)
            yield Deferred(self._build_close_up, "the close-up")
            yield from self._build_year_tables()
            yield Deferred(self._build_forecast_table, "the forecast table")
        yield from build_scenario_blocks(self.members, level, "series")
        yield Deferred(self._build_change_blocks, "the table of changes")
        for number, when in enumerate(self.options.at, start=1):
            yield Deferred(
                partial(self._build_date_table, _number_name("at", number), when), f"the estimates at {when}"
            )

    def _build_close_up(self) -> Iterator[Block]:
        series, level = self.result.series, self.options.level
        lead = max((crossing.interval(level)[1] for crossing in self.crossings), default=np.inf) - series.end
        if 0 < lead < MAX_CLOSE_UP_LEAD * series.span and min(each.median for each in self.crossings) > series.end:
            lead = max(lead, 3 * series.step)
            start, horizon = series.end - lead / 2, min(1.2 * lead, self.crossings[0].spec.horizon)
            draw = partial(
                trendodds.plot.forecast, self.result, self.crossings, level=level, start=start, horizon=horizon
            )
            yield Figure("forecast_close_up", "The end of the series and the crossing, enlarged.", draw)

    def _build_year_tables(self) -> Iterator[Block]:
        for number, crossing in enumerate(self.crossings, start=1):
            if not (years := tabulate_years(crossing)).empty:
                table = Table(years, dict.fromkeys(years.columns, ".1%"))
                yield TableFile(_number_name("crossing_years", number), table)
                threshold = crossing.series.format_quantity(crossing.spec.threshold)
                yield TableView(table, f"{threshold}. {describe_years(crossing)}.")

    def _build_forecast_table(self) -> Iterator[Block]:
        series, level = self.result.series, self.options.level
        frame = self.result.forecast(max((spec.horizon for spec in self.options.specs), default=None), level)
        formats: dict[str, ColumnFormat] = dict.fromkeys(INTERVAL_COLUMNS, _choose_value_format(series.value.std()))
        near_count, subject = max(int((frame.index <= series.end + series.span / 2).sum()), 1), series.label
        if covers_a_year(series) and np.allclose(np.diff(frame.index), 1):
            frame = frame.set_axis(pd.Index(get_year(frame.index.to_numpy()), name="year"))
            subject += " by year"
        else:
            formats[series.axis] = ".9g" if series.span < 1 else series.format_time
        yield TableFile("forecast", Table(frame, formats))
        yield TableView(
            Table(frame.iloc[: near_count : ceil(near_count / MAX_FORECAST_ROWS)], formats),
            f"The forecast of {subject}, with its {format_interval_name(level)}. Every row is in tables/forecast.csv.",
        )

    def _build_date_table(self, name: str, when: str) -> Iterator[Block]:
        frame = pd.DataFrame.from_dict(self._summarize_date(when), orient="index").drop(columns="level")
        frame.insert(0, "unit", [self._format_unit(quantity) for quantity in frame.index])
        formats = dict.fromkeys(INTERVAL_COLUMNS, QUANTITY_FORMAT) | {"probability_positive": ".2f"}
        table = Table(frame.rename_axis("quantity"), formats)
        yield TableFile(name, table)
        yield TableView(table, f"{self._format_date_title(when)}. The intervals hold {100 * self.options.level:g}%.")

    def _build_evidence_section(self) -> Iterator[Block]:
        result, level, plot = self.result, self.options.level, trendodds.plot
        yield Heading("Why")
        yield Paragraph(
            "A model's evidence, or marginal likelihood, is the probability that it gave these data before it saw "
            "them. Its logarithm is the mean fit (the posterior mean log likelihood), less an Occam penalty for the "
            "part of its prior that the data ruled out."
        )
        models = Table(result.table(), MODEL_FORMATS)
        yield TableFile("models", models)
        yield TableView(models, "The models, from the most probable down. Logarithms are natural (nats).")
        if len(result.fits) > 1:
            if not result.series.is_placeholder:
                caption = "The underlying level under each model. The grey line marks the last observation."
                yield Figure("rivals", caption, partial(plot.rivals, result))
            yield Figure("evidence", "Mean fit less Occam penalty is log evidence.", partial(plot.evidence, result))
            yield TableFile("log_bayes_factors", Table(result.log_bayes_factors(), dict.fromkeys(result.fits, ".2f")))
            caption = "Above zero favours the row: 1 nat is odds of about 3 to 1, and 5 nats about 150 to 1."
            yield Figure("bayes_factors", caption, partial(plot.bayes_factors, result))
        yield from build_score_blocks(self.scores, result.verdict.best)
        for number, crossing in enumerate(self.crossings, start=1):
            if crossing.values.min() == crossing.values.max() < np.inf:
                continue  # an observed crossing is equal under all models
            caption = "The crossing under each model of 1% or more, whose probability is in brackets."
            yield Figure(_number_name("crossing", number), caption, partial(plot.crossing, crossing, level=level))
            table = tabulate_crossings([crossing], level)
            table = replace(table, frame=table.frame[[*INTERVAL_COLUMNS, "not_reached"]])
            yield TableView(table, f"{crossing.title}, with the {format_interval_name(level)}.")
            yield Paragraph(describe_not_reached(crossing))
        if self.crossings:
            yield TableFile("crossings", tabulate_crossings(self.crossings, level))
        if fit := next((fit for fit in result.probable_fits if fit.model.date_parameters), None):
            probability = format_probability(result.probabilities[fit.name])
            caption = f"Where the trend changes, if {fit.name} is right ({probability})."
            yield Figure("change", caption, partial(plot.change, fit, level=level))

    def _build_diagnostics_section(self) -> Iterator[Block]:
        from trendodds.plot.curves import find_longest_period

        best, plot = self.result.best, trendodds.plot
        yield Heading(DIAGNOSTICS_HEADING)
        yield from (Paragraph(warning, "warning") for warning in self._warnings)
        limitation = (
            "The probabilities weigh only the models listed, under their priors: all of them could be wrong. The "
            "commands backtest and sensitivity score past forecasts, and show how the result depends on these choices."
        )
        yield Paragraph(limitation if self._warnings else f"No automatic check exceeded its limit. {limitation}")
        if len(events := self.result.events()):
            table = Table(
                events.set_index("time"), {"time": ".8g", "value": ".6g", "size": "+.3g", "probability": ".2f"}
            )
            yield TableFile("events", table)
            yield TableView(table, "Outliers, which are errors of observation and make no crossing, and level shifts.")
        caption = "The data less the best model's curve. Its noise model must account for these residuals."
        yield Figure("residuals", caption, partial(plot.residuals, best))
        yield Deferred(
            lambda: [Figure("autocorrelation", describe_autocorrelation(best), partial(plot.autocorrelation, best))],
            "the autocorrelation figure",
        )
        if find_longest_period(best.model):
            caption = "The best model's seasonal cycle, over the series folded by phase."
            yield Figure("season", caption, partial(plot.season, best, level=self.options.level))
        frame = pd.DataFrame(map(_summarize_convergence, self._ranked_fits), self.result.table().index)
        yield TableFile("convergence", Table(frame, CONVERGENCE_FORMATS))

    def _build_priors_section(self) -> Iterator[Block]:
        best, level, plot = self.result.best, self.options.level, trendodds.plot
        yield Heading("The priors")
        yield Paragraph(
            " ".join(["An evidence depends on the priors: a wider one has a larger Occam penalty.", *self._notes])
        )
        yield Figure("prior_curves", "Trends sampled from the best model's priors.", partial(plot.prior_curves, best))
        caption = "The best model's parameters. Where the prior is low and flat, the data determine the posterior."
        yield Figure("parameters", caption, partial(plot.parameters, best))
        yield TableFile("parameters", tabulate_parameters(self._ranked_fits, level))
        yield Paragraph(
            "Each prior, whether it was scaled from the series, and the posterior with its "
            f"{format_interval_name(level)}. Those of every model are also in tables/parameters.csv."
        )
        yield from self._build_parameter_views()


def _summarize_variant(variant: WeightedFit) -> Json:
    return {
        "formula": variant.fit.model.formula,
        "transform": variant.fit.model.transform.name,
        "prior_probability": variant.fit.prior_probability,
        "log_evidence": variant.fit.log_evidence,
        "probability": variant.probability,
    }


def _summarize_convergence(fit: Fit) -> Json:
    convergence = fit.convergence
    return {
        "converged": convergence.converged,
        "nested_log_evidence": convergence.nested_log_evidence,
        "nested_error": convergence.nested_error,
        "effective_size": convergence.effective_sample_size,
        "pareto_k": convergence.pareto_k,
        "live_points": convergence.live_points,
        "calls": convergence.likelihood_call_count,
    }


def _format_estimate(distribution: Distribution, level: float, format_value: Callable[[float], str]) -> str:
    median, (lower, upper) = format_value(distribution.median), distribution.interval(level)
    if lower == upper:
        return median
    return f"{median} ({format_interval_name(level)} {format_value(lower)} to {format_value(upper)})"


def _choose_value_format(data_sd: float) -> str:
    """Choose a format that resolves about a hundredth of `data_sd`."""
    decimal_count = 2 - int(np.floor(np.log10(data_sd or 1)))
    return f".{max(decimal_count, 0)}f" if -6 < decimal_count < 7 else ".4g"


def _number_name(name: str, number: int) -> str:
    return name if number == 1 else f"{name}_{number}"
