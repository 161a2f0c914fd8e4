import pickle

import numpy as np
import pytest

from enhancer_ray import UsageError
from enhancer_ray.io import folder as folder_module
from enhancer_ray.io.folder import LOCK, Folder, save_to


@pytest.fixture(params=["disk", "s3"])
def folder(request, tmp_path, monkeypatch):
    monkeypatch.setattr(folder_module, "_HEARTBEAT_SECONDS", 0.25)
    return Folder.at(tmp_path / "run" if request.param == "disk" else request.getfixturevalue("s3"))


def test_files_and_arrays(folder):
    assert folder.names() == set()
    folder.write("a.gz", b"not compressed")
    (folder / "inner").write_arrays("b", {"x": np.arange(3)})
    save_to(str(folder / "c"), lambda path: path.write_text("saved"))
    elsewhere = pickle.loads(pickle.dumps(folder))
    assert elsewhere.names() == {"a.gz", "inner", "c"}
    assert (elsewhere.read("a.gz"), elsewhere.read("c")) == (b"not compressed", b"saved")
    assert elsewhere.read_arrays("inner/b")["x"].tolist() == [0, 1, 2]
    (folder / "inner").delete()
    assert not folder.exists("inner/b")


def test_one_writer_at_a_time(folder):
    with folder.locked(), pytest.raises(UsageError, match="another process"), folder.locked():
        pass
    folder.write(LOCK, b"left by a process that died")
    with folder.locked():
        folder.write("proof", b"")
    assert folder.exists("proof")
