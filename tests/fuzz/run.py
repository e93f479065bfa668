"""Fuzz readers, or without names all of them: run.py FUZZER SECONDS [READER ...]

What a reader has learnt stays in corpus/ beside the fuzzer, for the next run.
"""

import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from seeds import ROOT, seeds

# The sanitizer makes a reader several times slower and larger.
LIMITS = ["-timeout=25", "-rss_limit_mb=3000", "-malloc_limit_mb=1700", "-max_len=70000"]


def fuzz(fuzzer, seconds, reader, files):
    corpus = fuzzer.parent / "corpus" / reader
    corpus.mkdir(parents=True, exist_ok=True)
    for index, file in enumerate(files):
        (corpus / f"seed{index}").write_bytes(file.encode() if isinstance(file, str) else file)
    log = corpus.with_suffix(".log")
    # In memory, since every write is flushed to its disk.
    with tempfile.TemporaryDirectory(dir="/dev/shm") as scratch, log.open("w") as output:
        status = subprocess.run(
            [fuzzer, corpus, *LIMITS, f"-max_total_time={seconds}", f"-artifact_prefix={corpus}-"],
            env=os.environ | {"ASSAY_READER": reader, "TMPDIR": scratch, "XDG_CACHE_HOME": scratch},
            cwd=ROOT,
            stderr=output,
            check=False,
        ).returncode
    text = log.read_text(errors="replace")
    if status == 0:
        print(f"{reader}: nothing found in {re.findall(r'Done (\d+) runs', text)[-1]} runs", flush=True)
    else:
        print(f"{reader}: see {log}, mend it, and move the file to tests/fuzz/findings/{reader}/", flush=True)
    return status == 0


def main():
    fuzzer, seconds, *names = sys.argv[1:]
    known = seeds()
    if unknown := set(names) - set(known):
        sys.exit(f"there is no reader {', '.join(unknown)}; the readers are {', '.join(known)}")
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = pool.map(
            lambda name: fuzz(Path(fuzzer).resolve(), seconds, name, known[name]), names or known
        )
    sys.exit(0 if all(results) else 1)


if __name__ == "__main__":
    main()
