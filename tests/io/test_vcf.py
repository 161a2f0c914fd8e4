import gzip
import json
import random

import pandas as pd
import pytest

from enhancer_ray import DataError
from enhancer_ray.io.vcf import frame_alleles, read_vcf

HEADER = '##fileformat=VCFv4.3\n##INFO=<ID=A,Description="a, b">\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\n'
BODY = "chr1\t5\trs1\tA\tC,GT\t.\nchr2\t70\t.\tac\t<DEL>\t9\n"
ROWS = [
    ("chr1", 5, "rs1", "A", "C"),
    ("chr1", 5, "rs1", "A", "GT"),
    ("chr2", 70, ".", "ac", "<DEL>"),
]


def rows_of(*batches):
    return [row for batch in batches for row in zip(*vars(batch).values(), strict=True)]


@pytest.fixture
def read(tmp_path):
    def run(content):
        (tmp_path / "a.vcf").write_bytes(content.encode() if isinstance(content, str) else content)
        return rows_of(*read_vcf(tmp_path / "a.vcf"))

    return run


FORMS = {
    "clean": HEADER + BODY,
    "no header or last newline": BODY.strip(),
    "windows": "\ufeff" + (HEADER + BODY).replace("\n", "\r\n"),
    "blank lines": (HEADER + BODY).replace("\n", "\n\n\t\t\t\t\t\n"),
    "gzip": gzip.compress((HEADER + BODY).encode()),
    "spaces": (HEADER + BODY).replace("\t", "  "),
    "padded": (HEADER + BODY).replace("\t", " \t "),
    "spreadsheet": '"##a=<b,c>"\t\t\t\t\nchrom\tpos\tid\tref\talt\n'
    + BODY.replace("C,GT", '"C,GT"').replace("70\t.", "70\t"),
    "samples": HEADER + BODY.replace("\n", "\t0|1" * 300_000 + "\n"),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_same_rows(read, form):
    assert read(FORMS[form]) == ROWS


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("chr1\t5\tA\tC", "is not a VCF record"),
        (">chr1", "is not a VCF record"),
        ("chr1\t1.2E+07\t.\tA\tC", "POS is '1.2E"),
        ("chr1\t" + "9" * 30 + "\t.\tA\tC", "POS is '999"),
        ("alt\tref\tid\tpos\tchrom", "the first five columns must be"),
        ("chrom\tpos\tref\talt\tid", "the first five columns must be"),
    ],
)
def test_an_error_names_its_line(read, line, message):
    with pytest.raises(DataError, match=f"a.vcf, line 60004: .*{message}"):
        read(HEADER + BODY * 30_000 + line)


def test_a_data_frame_is_read_by_its_column_names():
    frame = pd.DataFrame({"ALT": ["C,G"], "REF": "A", "POS": 5.0, "#CHROM": 1})
    assert rows_of(frame_alleles(frame)) == [("1", 5, ".", "A", "C"), ("1", 5, ".", "A", "G")]
    with pytest.raises(DataError, match=r"POS is '5\.5'"):
        frame_alleles(frame.assign(POS=5.5))
    with pytest.raises(DataError, match="needs one column each"):
        frame_alleles(frame.drop(columns="REF"))


def test_damaged_files_are_read_or_refused_in_one_line(read):
    rng, outcomes = random.Random(0), set()
    for _ in range(400):
        text = list(HEADER + BODY * 2)
        for _ in range(rng.randint(1, 5)):
            start = rng.randrange(len(text))
            text[start : start + rng.randint(0, 3)] = rng.choices('\t\n\r ,"#.-0A\0é²٣', k=2)
        try:
            outcomes.add(all(row[1] >= 0 and row[0] and row[3] for row in read("".join(text))))
        except DataError as error:
            outcomes.add(len(str(error).splitlines()) == 1 and "refused")
    assert outcomes == {True, "refused"}


def test_the_files_of_htslib_and_the_specification(real_data):
    entries = json.loads((real_data / "formats/EXPECTED.json").read_text())
    entries = [entry for entry in entries if entry["file"].endswith(".vcf")]
    assert len(entries) == 5
    for entry in entries:
        rows = rows_of(*read_vcf(real_data / "formats" / entry["file"]))
        assert [(chrom, str(pos), ref, alt) for chrom, pos, _, ref, alt in rows] == [
            (*record[:3], alt) for record in entry["records"] for alt in record[3].split(",")
        ]


def test_bed_is_not_taken_for_vcf(tmp_path):
    (path := tmp_path / "a").write_text("track name=a\nchr1\t100\t300\tpeak\t0\t.\n")
    with pytest.raises(DataError, match="this is BED"):
        list(read_vcf(path))
    path.write_text("chr1\t100\t300\tA\tG\n")
    assert next(read_vcf(path)).ids == ["300"]
