"""Do Barrow, Mauna Loa and the South Pole share one trend, and when does each reach 450 ppm?

The trend and the slow noise are those of co2_450.py. Each station gets an offset, a season and noise of its own.

    trendodds compare barrow,mauna_loa,south_pole --joint --study models/three_stations.py --threshold 450
"""

import runpy
from pathlib import Path

SINGLE_STATION_MODELS = runpy.run_path(str(Path(__file__).with_name("co2_450.py")))["models"]

models = [model for model in SINGLE_STATION_MODELS if model.name in ("quadratic", "exponential")]
