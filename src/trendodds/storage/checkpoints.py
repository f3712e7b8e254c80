"""Checkpoints of finished fits, from which an interrupted comparison resumes."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from trendodds import __version__
from trendodds._blas import limit_blas_threads
from trendodds._rng import make_rng
from trendodds.comparison.result import Comparison
from trendodds.comparison.settings import BoundCandidates, ComparisonConfig
from trendodds.errors import InputError
from trendodds.inference.fit import Fit
from trendodds.inference.target import build_target
from trendodds.inference.variants import combine_variants
from trendodds.model.mixture import ModelMixture
from trendodds.storage.atomic import TEMPORARY_SUFFIX
from trendodds.storage.container import compute_checksum
from trendodds.storage.encoding import to_json
from trendodds.storage.models import encode_model
from trendodds.storage.results import reopen, save

CHECKPOINT_DIRECTORY = ".unfinished"
KEY_LENGTH = 24
PROBE_POINT_COUNT = 32


class Checkpoints:
    """One result file for each finished model, named by a digest of everything that determines its fit."""

    def __init__(self, output_directory: Path, config: ComparisonConfig, candidates: BoundCandidates) -> None:
        self.directory, self.config, self.candidates = output_directory / CHECKPOINT_DIRECTORY, config, candidates
        self.keys = {mixture.name: self._compute_key(mixture) for mixture in candidates.mixtures}

    def load_fits(self) -> list[Fit]:
        """Load the fits that have an intact checkpoint."""
        fits = []
        for mixture in self.candidates.mixtures:
            # The models of this run replace the stored ones, which lack any user code.
            models = {to_json(encode_model(model)): model for model in mixture.variants}
            with suppress(InputError, KeyError):
                variants = [
                    replace(fit, model=models[to_json(encode_model(fit.model))], series=self.candidates.series)
                    for fit, _ in reopen(self._get_path(mixture.name)).best.variants
                ]
                fits.append(combine_variants(variants))
        return fits

    def save_fit(self, fit: Fit) -> None:
        """Write a checkpoint if possible. After a failure the run continues, and its final write reports the cause."""
        with suppress(InputError):
            save(Comparison(fit, fit_warnings=()), self._get_path(fit.name), overwrite=True)

    def delete_files(self) -> None:
        """Delete all checkpoints. The directory stays if it holds any other file."""
        with suppress(OSError):
            for pattern in ("[0-9a-f]" * KEY_LENGTH + ".nc", f"*{TEMPORARY_SUFFIX}"):
                for path in self.directory.glob(pattern):
                    path.unlink()
            self.directory.rmdir()

    def _compute_key(self, mixture: ModelMixture) -> str:
        """Digest the data, priors and settings, and some log likelihoods as a fingerprint of user code."""
        series = self.candidates.series
        with limit_blas_threads():
            target = build_target(mixture.variants[0], series)
            points = make_rng(0, "probe").random((PROBE_POINT_COUNT, target.dimension_count))
            probes = target.compute_log_likelihood(points)
        descriptions = [to_json(encode_model(model)) for model in mixture.variants]
        text = repr([__version__, self.config.seed, self.config.sampler, descriptions])
        return compute_checksum(text, {"time": series.time, "value": series.value, "probes": probes})[:KEY_LENGTH]

    def _get_path(self, model_name: str) -> Path:
        return self.directory / f"{self.keys[model_name]}.nc"
