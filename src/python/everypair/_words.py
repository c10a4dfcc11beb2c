"""Puts the library's messages, which name the command line's flags, in Python's words."""

import re

_VALUES = "double|single|sum|all|file|point|comma|bits|hex|uint64|fps|fasta|packed|hamming|snp|tanimoto|tversky"
_VALUES += "|euclidean|manhattan|chebyshev|cosine|dot|alleles|minhash|minmax"
_TAKE_WORDS = "precision|reduce|position|box|decimal|format|metric"
_SWITCHES = "allow-nonfinite|one-based|all-sites|sites|count|self|forces|total|virial"

# In order: phrases first, and then the remaining flags by rule.
_RULES = [
    (r"^--(pair|formula)\b(?!-)", "the formula"),
    (r"^--score\b", "the score"),
    (r"^(`\w+) as (?:numbers|text)`", r"\1`"),
    (r"run the same command as `everypair compile \.\.\.`", "first make the same call"),
    (r" in the header or with --columns", ""),
    (r"for such a file, --", "--"),
    (r"take that line out", "take that pair out"),
    (r"; save (numpy\.argwhere|the labels)", r"; pass \1"),
    (r"else save values", "else pass values"),
    (r" a rank, and (.*) is free for each", r", and \1 is free"),
    (r"the array is empty or NaN", "the label is empty or NaN"),
    (r" or nothing in column", " in column"),
    (r"\bTABLE\b(?= and --)", "the table"),
    (r"--set (\S+)=NUMBER", r'set={"\1": ...}'),
    (r"--set (\w+)(?=:| is\b)", r'set["\1"]'),
    (r"--position a,b,\.\.\.", 'position=["a", "b", ...]'),
    (r"--(column|id) '(#\d+)'", r'\1="\2"'),
    (r"metric cosine or dot", 'metric cosine or "dot"'),
    (r"such as 0,0\.5,4 or (lin:\S+\d)", r'such as [0, 0.5, 4] or "\1"'),
    (r"--((?:query-)?header) yes or no\b", r"`--\1`=True or False"),
    (r"--((?:query-)?header) yes\b", r"`--\1`=True"),
    (r"--((?:query-)?header) no\b", r"`--\1`=False"),
    (rf"--({_TAKE_WORDS}) ({_VALUES})\b(?! says)", r'\1="\2"'),
    (rf"--({_SWITCHES})\b(?!-)", r"`--\1`=True"),
    (r"(--[a-z-]+) (?:[A-Z]|FILE)\b", r"\1"),
    (r"`--([a-z-]+)`", lambda flag: flag[1].replace("-", "_")),
    (r"(?<![^ (])--(?!constraint)([a-z][a-z-]*)", lambda flag: f"`{flag[1].replace('-', '_')}`"),
]


def in_python_words(message: str) -> str:
    """Lines after the first quote a formula or a compiler, and stay as they are."""
    line, end, rest = message.partition("\n")
    for pattern, replacement in _RULES:
        line = re.sub(pattern, replacement, line)  # type: ignore[call-overload]
    return line + end + rest
