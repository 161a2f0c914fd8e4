import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pandas as pd
import pytest

import enhancer_ray as er
from enhancer_ray.datasets.named import NAMED_SETS, NamedSet, RemoteFile

TEXTS = er.simulate(3, length=40).sequences.decode()


@pytest.fixture
def load(tmp_path):
    def load(column, **options):
        rows = [f"{text};{label}\n" for text, label in zip(TEXTS, column, strict=True)]
        (tmp_path / "t.csv").write_text("Seq;Class\n" + "".join(rows))
        return er.load_dataset(tmp_path / "t.csv", **options)

    return load


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (["Strong", "Weak enhancer", "non_enhancer"], [2, 1, 0]),
        (["STRONG_ENHANCER", " weak ", "Non-Enhancers"], [2, 1, 0]),
        (["1", "0", "1,0"], [3, 0, 3]),
        (["TRUE", "FALSE", "false"], [3, 0, 0]),
    ],
)
def test_spellings_of_labels(load, labels, expected):
    assert load(labels).labels.tolist() == expected


@pytest.mark.parametrize(
    "labels", [["0", "1", "2"], ["strong", "1", "0"], ["strong", "", "non"], ["weak", "non", "?"]]
)
def test_unclear_labels_are_listed_with_the_cure(load, labels):
    with pytest.raises(er.DataError, match=r"t.csv, line \d.*found '.*--label"):
        load(labels)


def test_labels_can_be_mapped_and_dropped(load):
    data = load(["0", "1", "2"], labels={0: "drop", "1": "weak", 2: "strong"})
    assert (data.counts(), data.stages) == ({"weak": 1, "strong": 1}, ["strength"])


def test_a_star_stands_for_every_label_not_named(load):
    found = ["Strong enhancer", "Weak enhancer", "Silencer"]
    labels = {"strong enhancer": "enhancer", "Silencer": "non", "*": "drop"}
    assert load(found, labels=labels).labels.tolist() == [3, 0]
    with pytest.raises(er.DataError, match="is empty"):
        load(["a", "b", ""], labels={"a": "enhancer", "*": "non"})


def test_one_class_is_not_enough(load):
    with pytest.raises(er.DataError, match="found 3 strong"):
        er.train(load(["strong"] * 3))
    with pytest.raises(er.DataError, match="found 3 enhancer"):
        er.train(load(["1"] * 3))


def test_tables_files_by_class_and_python_objects_agree(tmp_path):
    classes = dict(zip(["strong", "weak", "non"], TEXTS, strict=True))
    for name, text in classes.items():
        (tmp_path / f"{name}.fa").write_text(f">x\n{text.lower()}\n")
    for data in [
        [f"{name}={tmp_path / name}.fa" for name in classes],
        {name: [text] for name, text in classes.items()},
        pd.DataFrame({"label": list(classes), "sequence": TEXTS}),
    ]:
        loaded = er.load_dataset(data)
        assert (loaded.sequences.decode(), loaded.labels.tolist()) == (TEXTS, [2, 1, 0])


def test_coordinates_in_columns():
    frame = pd.DataFrame(
        {
            "sequence": TEXTS,
            "label": 1,
            "chr": ["chr1", "1", "2"],
            "start": ["99,500", "1e+05", "99500.0"],
        }
    )
    assert er.load_dataset(frame).groups.tolist() == [0, 0, 1]


def test_a_missing_group_is_no_group():
    frame = pd.DataFrame({"sequence": TEXTS, "label": 1, "group": "NA", "chrom": "NA"})
    assert er.load_dataset(frame).groups.tolist() == [0, 1, 2]


def test_blank_rows_are_left_out_aloud(caplog):
    data = er.load_dataset({"enhancer": {"good": TEXTS[0], "blank": "N" * 40}, "non": TEXTS[1:]})
    assert len(data) == 3
    assert "Left out 1 rows" in caplog.text
    assert "'blank'" in caplog.text


@pytest.fixture
def remote(tmp_path, monkeypatch):
    """A named set on a loopback server. Gives the file that it serves, and the requests so far."""
    served, requests = tmp_path / "server/a.fa", []
    served.parent.mkdir()
    served.write_text(f">a\n{TEXTS[0]}\n")

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *arguments):
            requests.append(self.path)

    with HTTPServer(("127.0.0.1", 0), partial(Handler, directory=served.parent)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        file = RemoteFile("weak", "a.fa", hashlib.sha256(served.read_bytes()).hexdigest())
        url = f"http://127.0.0.1:{server.server_port}/"
        monkeypatch.setitem(NAMED_SETS, "tiny", NamedSet("", url, "tiny", (file,)))
        monkeypatch.setenv("ENHANCER_RAY_DATA", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "*")
        yield served, requests
        server.shutdown()


def test_a_named_set_downloads_once_and_again_if_damaged(remote, tmp_path):
    _, requests = remote
    assert er.load_dataset("tiny").digest == er.load_dataset("tiny").digest
    assert requests == ["/a.fa"]
    (tmp_path / "cache/tiny/a.fa").write_text(">a\nAC")
    assert er.load_dataset("tiny").sequences.decode() == TEXTS[:1]


def test_a_changed_or_missing_download_is_explained(remote, tmp_path):
    served, _ = remote
    served.write_text(">a\nchanged\n")
    with pytest.raises(er.DataError, match="checksum"):
        er.load_dataset("tiny")
    assert not list((tmp_path / "cache/tiny").iterdir())
    served.unlink()
    with pytest.raises(er.DataError, match=r"could not download http.*a\.fa.*put them in .*tiny"):
        er.load_dataset("tiny")


def test_the_benchmark(real_data):
    assert er.load_dataset("liu").counts() == {"non-enhancer": 1484, "weak": 742, "strong": 742}
    assert er.load_dataset("liu-test").counts() == {"non-enhancer": 200, "weak": 100, "strong": 100}


def test_a_misspelt_label_does_not_fall_to_the_catch_all(simulated):
    labels = ["Strong enhancer", "Weak enhancer", "Silencer", "Inactive"] * 100
    frame = pd.DataFrame({"sequence": simulated.sequences.decode(), "label": labels})
    data = er.load_dataset(frame, labels={"Strong": "enhancer", "*": "non"})
    assert data.counts() == {"non-enhancer": 300, "enhancer": 100}
    with pytest.raises(er.UsageError, match="no row has the label 'Week'; found 'Inactive'"):
        er.load_dataset(frame, labels={"Strong": "enhancer", "Week": "enhancer", "*": "non"})
