"""The stated errors of the default models, against their scatter over 20 seeds.

python benchmarks/errors.py [DATASET ...]
"""

import sys

import pandas as pd

import trendodds as to

if __name__ == "__main__":
    for dataset in sys.argv[1:] or ["mauna_loa", "global_temperature"]:
        runs = pd.concat([to.compare(dataset, seed=seed, jobs=2).table() for seed in range(20)])
        runs["z_score"] = (runs["log_evidence"] - runs.groupby("model")["log_evidence"].transform("mean")).abs() / runs[
            "error"
        ]
        models = runs.groupby("model")
        table = {
            "largest error": models["error"].max(),
            "scatter / error": models["log_evidence"].std() / models["error"].mean(),
            "furthest run, in errors": models["z_score"].max(),
        }
        print(dataset, pd.DataFrame(table).round(3), sep="\n", flush=True)
