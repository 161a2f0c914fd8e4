"""Print a run's results as lines of text, for a job's log to carry them off a cluster."""

import base64
import io
import sys
import zipfile

from enhancer_ray.io.folder import Folder

PREFIX = "parcel:"
RESULTS = ["model.safetensors", "report.html", "scores.tsv", "test_scores.tsv", "metrics.json"]
_LINE = 1 << 14


def print_parcel(folder: Folder) -> None:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as parcel:
        for name in filter(folder.exists, RESULTS):
            parcel.writestr(name, folder.read(name))
    encoded = base64.b64encode(content.getvalue()).decode()
    for start in range(0, len(encoded), _LINE):
        print(PREFIX + encoded[start : start + _LINE])


if __name__ == "__main__":
    print_parcel(Folder.at(sys.argv[1]))
