"""The performance summary: printed, and saved as JSON."""

import json
import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ge.files import write_atomically

__all__ = ["Summary", "summary"]


@dataclass
class Summary:
    """Times in milliseconds, and the `infiles` and `outfiles` of each sample."""

    npu_compute_time_list: list[float] = field(default_factory=list)
    h2d_latency_list: list[float] = field(default_factory=list)
    d2h_latency_list: list[float] = field(default_factory=list)
    samples: list[dict[str, list[str]]] = field(default_factory=list)

    def report(
        self, batchsize: float, output_prefix: str | None, display_all_summary: bool = False
    ) -> None:
        """Print the summary, and write `<output_prefix>_summary.json` unless that is None.

        `batchsize` scales the throughput. `display_all_summary` also prints the copy times.
        """
        times = {
            "H2D_latency": _statistics(self.h2d_latency_list),
            "NPU_compute_time": _statistics(self.npu_compute_time_list),
            "D2H_latency": _statistics(self.d2h_latency_list),
        }
        mean = times["NPU_compute_time"]["mean"]
        throughput = 1000 * float(batchsize) / mean if mean else 0.0
        print("[INFO] -----------------Performance Summary------------------")
        for name in times if display_all_summary else ["NPU_compute_time"]:
            figures = (f"{key} = {value}" for key, value in times[name].items() if key != "count")
            print(f"[INFO] {name} (ms): {', '.join(figures)}")
        formula = f"1000*batchsize.mean({batchsize})/NPU_compute_time.mean({mean})"
        print(f"[INFO] throughput {formula}: {throughput}")
        print("[INFO] ------------------------------------------------------")
        if output_prefix is not None:
            contents = {
                "filesinfo": dict(enumerate(self.samples)),
                "args": sys.argv,
                **times,
                "throughput": throughput,
                "npu_compute_time_list": [*map(float, self.npu_compute_time_list)],
                "pid": os.getpid(),
            }
            with write_atomically(f"{output_prefix}_summary.json") as file:
                file.write(json.dumps(contents).encode())


summary = Summary()
"""One for scripts to fill and to report."""


def _statistics(times: Sequence[float]) -> dict[str, float]:
    values = np.array(times if len(times) else [0], float)
    return {
        "min": float(values.min()),
        "max": float(values.max()),
        "mean": float(values.mean()),
        "median": float(np.median(values)),
        "percentile(99%)": float(np.percentile(values, 99)),
        "count": len(times),
    }
