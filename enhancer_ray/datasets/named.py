"""Public data sets that are known by name, downloaded once and checked against their hashes."""

import os
from dataclasses import dataclass
from pathlib import Path

from enhancer_ray.errors import DataError


@dataclass(frozen=True)
class RemoteFile:
    label: str | None
    """The class of its rows, unless it is a table."""
    name: str
    sha256: str


@dataclass(frozen=True)
class NamedSet:
    description: str
    url: str
    folder: str
    files: tuple[RemoteFile, ...]

    def fetch(self) -> list[tuple[str | None, Path]]:
        """Each class with its local file, downloading those that are missing or damaged."""
        return [(file.label, self._fetch(file)) for file in self.files]

    def _fetch(self, file: RemoteFile) -> Path:
        import pooch

        cache = os.environ.get("ENHANCER_RAY_DATA") or pooch.os_cache("enhancer-ray")
        path, url = Path(cache).expanduser() / self.folder / file.name, self.url + file.name
        if path.is_file() and pooch.file_hash(path) == file.sha256:
            return path
        try:
            return Path(pooch.retrieve(url, f"sha256:{file.sha256}", file.name, path.parent))
        except ValueError:
            raise DataError(f"{url} does not have the expected checksum; not saved") from None
        except OSError as error:
            raise DataError(
                f"could not download {url} ({type(error).__name__}); fetch it and the set's "
                f"other files some other way, and put them in {path.parent}"
            ) from None


def _liu(description: str, part: str, **hashes: str) -> NamedSet:
    commit = "7f7f12d3c7347bb8092a053f28aa21e80d3e3b9e"
    url = f"https://raw.githubusercontent.com/WamesM/iEnhancer-DCLA/{commit}/data/"
    files = (RemoteFile(c, f"{part}_{c}_enhancers.txt", sha256) for c, sha256 in hashes.items())
    return NamedSet(description, url, "liu", tuple(files))


NAMED_SETS = {
    "liu": _liu(
        "2,968 human sequences of 200 bases: strong, weak and non-enhancers (Liu et al. 2016)",
        "train",
        strong="a2efd6df4a5504152a81e09e85da1fd393b8817835182dc531879545076f56d0",
        weak="6383fd9b87fd3d72917405c2b273fcd0f61705e4b49682f7bc8110140bf6c3b7",
        non="d95445b12a7f79e2cc05fbd20a517725eda7dd5e8d8f61d6def8d800a75af529",
    ),
    "liu-test": _liu(
        "its test set of 400 sequences, 100 of them copies of training rows (Liu et al. 2018)",
        "test",
        strong="3f7f890fc41684833e552af774c7ff77d2c64bf0550d1e8459dd370ca63c2aa5",
        weak="f91fa64756a6f8d2a8a118a128a300be1017b15b1a88f9ad844792de86433106",
        non="920c73da3fde5d438d90bb9bb0e283401a9f22e676de21a5c3e571368d315521",
    ),
    "hepg2": NamedSet(
        "lentiMPRA activity of 12,295 human elements of 200 bases in HepG2 (Agarwal et al. 2025)",
        "https://raw.githubusercontent.com/autosome-imtf/MPRA-MNIST/"
        "0a4b122102a076e52c14dbfc1c38f9ca55988fb4/datasets/Vikram_splited/",
        "hepg2",
        (
            RemoteFile(
                None,
                "val_HepG2.tsv",
                "18ae15e1ec4325d02ed682b9a78579e72198ea2eb00100d4dbca0ba41ccfca1c",
            ),
            RemoteFile(
                None,
                "test_HepG2.tsv",
                "bb41689f33ec0488ed483d0bd8653367eb03766b0d57cd9f06f8cd8127755930",
            ),
        ),
    ),
}
