"""Takes each run of vowels in a word for a syllable."""

import re
import sys
from pathlib import Path

words = Path(sys.argv[1], "words.txt").read_text(encoding="utf-8").split()
counts = [len(re.findall("[aeiouy]+", word)) for word in words]
Path(sys.argv[2], "syllables.txt").write_text("".join(f"{count}\n" for count in counts))
