import gzip

import pytest

from enhancer_ray import DataError
from enhancer_ray.io.meme import read_motifs

TEXT = """MEME version 4

Background letter frequencies
A 0.25 C 0.25 G 0.25 T 0.25

MOTIF MA0001.1 First::Second
letter-probability matrix: alength= 4 w= 2 nsites= 20 E= 0
 0.200000  0.800000  0.000000  0.000000
 1.000000  0.000000  0.000000  0.000000
URL http://example.org/MA0001.1

MOTIF nameless
log-odds matrix: alength= 4 w= 1
 -120 130 -7 2
letter-probability matrix:
1e-1\t.2\t0.3\t0.4
"""


@pytest.mark.parametrize(
    "content",
    [
        TEXT.encode(),
        TEXT.rstrip().replace("\n", " \r\n\r\n").encode("utf-8-sig"),
        gzip.compress(TEXT.encode(), mtime=0),
    ],
    ids=["plain", "windows", "gzip"],
)
def test_motifs_are_read(tmp_path, content):
    (tmp_path / "motifs").write_bytes(content)
    assert [(m.id, m.name, m.matrix.tolist()) for m in read_motifs(tmp_path / "motifs")] == [
        ("MA0001.1", "First::Second", [[0.2, 0.8, 0, 0], [1, 0, 0, 0]]),
        ("nameless", "nameless", [[0.1, 0.2, 0.3, 0.4]]),
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (">MA0001.1 AGL3\nA [ 0 3 ]\n", "download the motifs in MEME format"),
        (TEXT[: TEXT.index(" 1.0")], "line 6: motif 'MA0001.1' lacks a whole"),
        (TEXT.replace("0.200000", "20"), "line 8: expected the probabilities"),
        (TEXT.replace("0.200000", "0,2"), "line 8: expected the probabilities"),
        (TEXT.replace("0.4\n", "0.2 0.2\n"), "line 16: expected the probabilities"),
    ],
)
def test_a_fault_is_placed(tmp_path, text, cause):
    (tmp_path / "motifs").write_text(text)
    with pytest.raises(DataError, match=cause):
        read_motifs(tmp_path / "motifs")
