"""The presenters of a backtest, a validation, a sensitivity study and a cross-check."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import override

import pandas as pd

import trendodds  # trendodds.plot is loaded on first use, so terminal output does not import Matplotlib
from trendodds.data.series import Series
from trendodds.forecast.crossing_definitions import DEFINITIONS
from trendodds.report.document import Block, Document, Figure, Heading, Paragraph, TableFile, TableView
from trendodds.report.frames import build_results_blocks
from trendodds.report.presenter import (
    INTERVAL_COLUMNS,
    Json,
    Presenter,
    describe_extrapolation,
    format_crossing_time,
    format_interval_name,
    format_title,
    make_time_formats,
    summarize_rows,
    summarize_spec,
)
from trendodds.report.tables import Table
from trendodds.studies.backtest import AVERAGE, Backtest
from trendodds.studies.point_estimates import PointFit
from trendodds.studies.sensitivity import Sensitivity
from trendodds.studies.validation import Validation

BACKTEST_FORMATS = {"crps": ".3g", "width": ".3g", "coverage": ".0%", "lead": ".3g"}
VALIDATION_FORMATS = {"train_rmse": ".3g", "validation_rmse": ".3g", "rmse": ".3g", "aic": ".1f", "bic": ".1f"}
VARIANT_FORMATS = {"probability": ".2f", "evidence_change": "+.1f", "not_reached": ".0%"}


@dataclass(frozen=True, eq=False)
class BacktestPresenter(Presenter):
    """Presents the scores of a backtest."""

    study: Backtest

    @override
    def build_document(self) -> Document:
        study, series = self.study, self.study.series
        statistic = "annual mean" if series.calendar else "value"
        subject = f"the {statistic}" if study.definition == "annual-mean" else DEFINITIONS[study.definition].subject
        blocks = [
            Figure(
                "backtest",
                f"From each origin, with only the data known then: when does {subject} change by each amount?",
                lambda ax: trendodds.plot.backtest(study, ax=ax),
            ),
            Paragraph(
                "The CRPS is a forecast's mean distance from the outcome, allowing for its spread: lower is better. "
                f"Coverage is the fraction of outcomes inside the {format_interval_name(study.level)}, and width is "
                "that interval's. Forecasts and outcomes of crossings are censored at the end of the series.",
                medium="html",
            ),
            Heading(f"When {subject} has changed by a given amount"),
            *self._build_score_tables("crossing", "years" if series.calendar else series.axis, "change"),
            Heading(f"The {statistic} itself"),
            *self._build_score_tables("value", series.label, "steps_ahead"),
            TableFile("forecasts", Table(study.forecasts.set_index("origin"))),
        ]
        for kind in self._derivative_kinds:
            table = Table(study.table(kind), BACKTEST_FORMATS)
            caption = "Scores by model, against the estimate from the whole series."
            blocks += [
                Heading(f"The {kind} around the origin"),
                TableFile(f"{kind}_scores", table),
                TableView(table, caption),
            ]
        return _build_study_document(self, f"Backtest of {format_title(series)}", series, study.conclusion, blocks)

    @property
    def _derivative_kinds(self) -> list[str]:
        return [kind for kind in self.study.kinds if kind not in ("crossing", "value")]

    def _build_score_tables(self, kind: str, unit: str, target_name: str) -> Iterator[Block]:
        by_model = Table(self.study.table(kind), BACKTEST_FORMATS)
        by_lead = Table(self.study.by_lead(kind).rename_axis(target_name), BACKTEST_FORMATS)
        yield from (TableFile(f"{kind}_scores", by_model), TableView(by_model, f"Scores by model, in {unit}."))
        yield from (TableFile(f"{kind}_by_lead", by_lead), TableView(by_lead, "The model average, by lead time."))

    @override
    def build_summary(self) -> Json:
        study, scores = self.study, self.study.table()
        return {
            "data": self.summarize_series(study.series),
            "level": study.level,
            "crps": scores["crps"][AVERAGE],
            "coverage": scores["coverage"][AVERAGE],
            "width": scores["width"][AVERAGE],
            "crossings": self._summarize_scores("crossing"),
            "values": self._summarize_scores("value"),
            **{kind: self._summarize_scores(kind) for kind in self._derivative_kinds},
            "definition": study.definition,
            "forecasts": study.forecasts[study.forecasts["model"] == AVERAGE].drop(columns="model").to_dict("records"),
            "conclusion": study.conclusion,
        }

    def _summarize_scores(self, kind: str) -> list[Json]:
        rows = summarize_rows(self.study.table(kind))
        return [row | {"by_lead": summarize_rows(self.study.by_lead(kind, row["name"]), "target")} for row in rows]


@dataclass(frozen=True, eq=False)
class ValidationPresenter(Presenter):
    """Presents a validation and, for least squares, the crossings of `thresholds` by the fits to the whole series."""

    study: Validation
    thresholds: Sequence[float] = ()

    @override
    def build_document(self) -> Document:
        study, series, scores = self.study, self.study.series, Table(self.study.scores, VALIDATION_FORMATS)
        procedure = (
            f"Each model was fitted ({study.method}) up to {series.format_date(study.train_end)}, and scored on what "
            f"follows, up to {series.format_date(study.validation_end)}."
        )
        if study.test_rmse is not None:
            procedure += " The chosen model was refitted to both periods, and tested on the rest."
        caption = "A more flexible model fits the training data better, but may predict worse."
        blocks = [
            Paragraph(procedure),
            Figure("validation", caption, lambda ax: trendodds.plot.validation(study, ax=ax)),
            TableFile("scores", scores),
            TableView(scores, f"Root mean square errors of {series.label}."),
        ]
        if study.full_fits:
            rows = {name: self._tabulate_full_fit(fit) for name, fit in study.full_fits.items()}
            frame = pd.DataFrame.from_dict(rows, orient="index").rename_axis("model")
            blocks.append(TableFile("whole_record", Table(frame[["rmse", "aic", "bic"]], VALIDATION_FORMATS)))
            blocks.append(TableView(Table(frame, VALIDATION_FORMATS), "Each model fitted to the whole series."))
            if self.thresholds:
                limitation = "Least squares gives no reliable interval; the command compare does."
                blocks.append(Paragraph(f"{limitation} {describe_extrapolation(series)}", "note"))
        return _build_study_document(self, f"Validation on {format_title(series)}", series, study.conclusion, blocks)

    def _tabulate_full_fit(self, fit: PointFit) -> dict[str, float | str]:
        row: dict[str, float | str] = {"rmse": fit.rmse(), "aic": fit.aic, "bic": fit.bic}
        if swing := fit.swing:
            row["seasonal swing"] = f"{swing.size:.3g} ({swing.high} high, {swing.low} low)"
        for crossing in self._summarize_crossings(fit):
            cell = format_crossing_time(fit.series, crossing["date"])
            if crossing["first_year"]:
                cell += f" (first mid-year: {crossing['first_year']})"
            row[f"trend at {fit.series.format_quantity(crossing['threshold'])}"] = cell
        return row

    @override
    def build_summary(self) -> Json:
        study, rows = self.study, summarize_rows(self.study.scores)
        if study.full_fits:
            rows = [row | {"whole_record": self._summarize_full_fit(study.full_fits[row["name"]])} for row in rows]
        return {
            "data": self.summarize_series(study.series),
            "method": study.method,
            "train_end": study.train_end,
            "validation_end": study.validation_end,
            "models": rows,
            "chosen": study.chosen,
            "test_rmse": study.test_rmse,
        }

    def _summarize_full_fit(self, fit: PointFit) -> Json:
        swing = fit.swing
        return {
            "rmse": fit.rmse(),
            "aic": fit.aic,
            "bic": fit.bic,
            "swing": {"size": swing.size, "high": swing.high, "low": swing.low} if swing else None,
            "crossings": self._summarize_crossings(fit),
        }

    def _summarize_crossings(self, fit: PointFit) -> list[Json]:
        return [
            {
                "threshold": threshold,
                "date": fit.crossing(threshold),
                "first_year": fit.first_year(threshold) if fit.series.calendar else None,
            }
            for threshold in self.thresholds
        ]


@dataclass(frozen=True, eq=False)
class SensitivityPresenter(Presenter):
    """Presents the variants of a sensitivity study."""

    study: Sensitivity

    @override
    def build_document(self) -> Document:
        study, series, title = self.study, self.study.series, f"Sensitivity of {format_title(self.study.series)}"
        return _build_study_document(self, title, series, study.conclusion, list(self._build_blocks()))

    def _build_blocks(self) -> Iterator[Block]:
        study, variants = self.study, self.study.variants
        formats = make_time_formats(study.series, INTERVAL_COLUMNS) | VARIANT_FORMATS
        caption, crossing_columns = "The models' probabilities under each variant.", []
        if study.crossing:
            yield Paragraph(f"{study.crossing.title}: {study.crossing.describe(study.level)}")
            yield Paragraph(describe_extrapolation(study.series), "note", medium="html")
            caption = 'Each crossing. The band is the interval as given, and an arrow means "not reached".'
            crossing_columns = [*INTERVAL_COLUMNS, "not_reached"]
        yield Figure("sensitivity", caption, lambda ax: trendodds.plot.sensitivity(study, ax=ax))
        yield TableFile("variants", Table(variants, formats))

        exclusion = "A variant that the data rule out does not count against the result."
        marked_labels = {label: f"{label} *" for label in variants.index[variants["ruled_out"]]}
        marked = variants.drop(columns=["kind", "ruled_out"]).rename(index=marked_labels)
        yield TableView(Table(marked, formats), medium="terminal")
        if marked_labels:
            yield Paragraph(f"* {exclusion}", "note", medium="terminal")

        for number, (name, frame) in enumerate(study.quantities.items(), start=1):
            table = Table(frame, dict.fromkeys(frame.columns, ".4g"))
            yield TableFile(f"quantity_{number}", table)
            yield TableView(table, f"The {name}, with its {format_interval_name(study.level)}.")

        # The page is too narrow for all columns in one table.
        if crossing_columns:
            caption = f"The crossing, with its {format_interval_name(study.level)}."
            yield TableView(Table(variants[crossing_columns], formats), caption, medium="html")
        best_models = Table(variants.drop(columns=["kind", *crossing_columns]), formats)
        yield TableView(best_models, f"Each variant's best model. {exclusion}", medium="html")
        probabilities = Table(study.probabilities, dict.fromkeys(study.probabilities.columns, ".2f"))
        yield TableFile("probabilities", probabilities)
        yield TableView(probabilities, "Each model's probability under each variant.", medium="html")

    @override
    def build_summary(self) -> Json:
        study, rows = self.study, summarize_rows(self.study.variants)
        return {
            "data": self.summarize_series(study.series),
            "question": summarize_spec(study.crossing.spec) if study.crossing else None,
            "level": study.level,
            "variants": [row | {"probabilities": study.probabilities.loc[row["name"]].to_dict()} for row in rows],
            "quantities": {name: summarize_rows(frame) for name, frame in study.quantities.items()},
            "conclusion": study.conclusion,
        }


@dataclass(frozen=True, eq=False)
class CrossCheckPresenter(Presenter):
    """Presents the table of `cross_check`."""

    frame: pd.DataFrame
    model_name: str
    series: Series

    @override
    def build_document(self) -> Document:
        finding = "agrees with nested sampling."
        if not self.frame["agree"].all():
            finding = self.translate("does not confirm nested sampling. Increase `live_points`.")
        title, conclusion = f"Cross-check on {format_title(self.series)}", f"On {self.model_name}, emcee {finding}"
        return _build_study_document(self, title, self.series, conclusion, build_results_blocks(self.frame))

    @override
    def build_summary(self) -> Json:
        return {
            "data": self.summarize_series(self.series),
            "model": self.model_name,
            "agree": self.frame["agree"].all(),
            "parameters": summarize_rows(self.frame),
        }


def _build_study_document(
    presenter: Presenter, title: str, series: Series, conclusion: str, blocks: Sequence[Block]
) -> Document:
    """Put the conclusion where the reader starts: first on a page, and last in a terminal."""
    opening = [
        Paragraph(presenter.describe_series(series), medium="terminal"),
        Paragraph(conclusion, "lead", medium="html"),
    ]
    closing = [Paragraph(conclusion, "lead", medium="terminal"), *presenter.build_data_section(series)]
    return Document(title, [*opening, *blocks, *closing])
