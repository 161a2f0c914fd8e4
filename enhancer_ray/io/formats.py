"""What to tell a user who gives a file of another format."""

import re

_BINARY = {
    "PK\x03\x04": "this is an Excel workbook or a zip archive; save it as CSV, or unpack it",
    r"\\xd0\\xcf\x11": "this is an Excel or Word file; save it as CSV or as plain text",
    r"\\xff\\xfe|\\xfe\\xff|(.\0){8}": "this is UTF-16 (Excel's Unicode Text); save it as UTF-8",
    "BAM\x01|CRAM": "this is BAM or CRAM; convert it with `samtools fasta`",
    "BCF\x02": "this is BCF; convert it with `bcftools view`",
    "C'A\x1a": "this is a 2bit genome; convert it with `twoBitToFa`",
    "PAR1": "this is Parquet, which is read only as an uncompressed file of sequences",
    ".{200,260}ustar": "this is a tar archive; unpack it",
}
_TEXT = {
    r"LOCUS +\S": "this is GenBank; export it as FASTA",
    r"ID   \S.*\nXX\n": "this is EMBL; export it as FASTA",
    r"CLUSTAL|# STOCKHOLM|#NEXUS|##maf": "this is an alignment; export it as FASTA without gaps",
    r"##fileformat=VCF|#CHROM\tPOS\t": "this is VCF; score it with `variants FILE -g GENOME`",
    r"##gff-version|(#.*\n)*([^\t\n]*\t){3}\d+\t\d+\t[^\t\n]*\t[-+.]\t[012.]\t": (
        "this is GFF or GTF; convert it to BED, and give its genome with -g"
    ),
    r"@(HD|SQ|PG|RG)\t[A-Z]{2}:": "this is SAM; convert it with `samtools fasta`",
    r"\{\\rtf": "this is rich text; save it as plain text",
    r"(?i:<!doctype html|<html)": "this is a web page; download the raw file",
    r"version https://git-lfs": "this is a Git LFS pointer; fetch the file with `git lfs pull`",
    r'[\[{]\s*["{]': "this is JSON; save the sequences as FASTA or CSV",
}


def explain_binary(text: str) -> str:
    """The cause and the cure for a file that is not text."""
    causes = (cause for start, cause in _BINARY.items() if re.match(start, text, re.DOTALL))
    return next(causes, "this is a binary file; give plain or compressed UTF-8 text")


def explain_foreign(head: str) -> str | None:
    """The cause and the cure, if a text that starts with `head` is known not to be read."""
    start = head[:10_000].lstrip()
    return next((cause for mark, cause in _TEXT.items() if re.match(mark, start)), None)


def explain_letter(letter: str) -> str:
    """The cure for a sequence that holds `letter`."""
    if letter in "-.~":
        return "remove the gaps of an alignment"
    if letter == ">":
        return "start each FASTA header on a line of its own"
    if letter.upper() in "EFILPQ*":
        return "give DNA, not protein"
    return "only IUPAC nucleotides are read, so delete any notes, units or totals"
