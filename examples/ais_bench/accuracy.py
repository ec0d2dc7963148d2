"""Score the results of ais_bench: accuracy.py RESULT_FOLDER LABELS.json"""

import json
import sys
from pathlib import Path

import numpy as np

folder, labels = Path(sys.argv[1]), json.loads(Path(sys.argv[2]).read_bytes())
right = sum(np.loadtxt(folder / f"{name}_0.txt").argmax() == labels[name] for name in labels)
print(f"top-1 accuracy: {right / len(labels):.1%} of {len(labels)} pictures")
