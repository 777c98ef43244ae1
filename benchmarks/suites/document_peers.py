"""Reuters at support 15 beside other programs. Each is a whole process, from file to patterns."""

import sys
from collections.abc import Iterator

from benchmarks.harness import MOTIFD, REUTERS, Row, duration, megabytes, usage_of, yardstick

SUPPORT = 15
READ = (
    "import re, sys\n"
    "stories = [re.findall(r'\\w+', line.lower()) for line in open(sys.argv[1]) if line.strip()]\n"
)
SEQ2PAT = f"""
from sequential.seq2pat import Attribute, Seq2Pat
stories = [story for story in stories if story]
miner = Seq2Pat(stories, max_span=None)
miner.add_constraint(Attribute([list(range(len(story))) for story in stories]).gap() <= 1)
miner.get_patterns(min_frequency={SUPPORT})
"""
SCIKIT_LEARN = f"""
from sklearn.feature_extraction.text import CountVectorizer
CountVectorizer(
    tokenizer=list, preprocessor=list, token_pattern=None, ngram_range=(1, 6), min_df={SUPPORT}
).fit(stories)
"""
COMMANDS = {
    "`motifd mine --json`": (MOTIFD, "mine", "--min-support", SUPPORT, "--json"),
    "seq2pat: all frequent runs but single words": (sys.executable, "-c", READ + SEQ2PAT),
    "scikit-learn: frequent runs of up to 6 words": (sys.executable, "-c", READ + SCIKIT_LEARN),
}


def rows() -> Iterator[Row]:
    for name, command in COMMANDS.items():
        seconds, peak = usage_of(*command, REUTERS)
        yield Row(name, f"{duration(seconds)} = {seconds / yardstick():.2g} Y, {megabytes(peak)}")
