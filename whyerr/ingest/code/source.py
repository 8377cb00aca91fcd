"""The source for `scan`: the errors that one package or folder of code raises."""

from dataclasses import replace

from index.provenance import FOLDER, Kind, Origin, Provenance, is_gone, path_of
from whyerr.ingest.code.locating import locate
from whyerr.ingest.code.scanning import scan
from whyerr.ingest.source import Batch, Missing, Run, Steps


class Code:
    def __init__(self, target: str, repo: str | None = None, python: str | None = None) -> None:
        codebase = locate(target, python)
        self.codebase = replace(codebase, repo=repo or codebase.repo)

    def read(self, run: Run) -> Steps:
        provenance = Provenance(Kind.SCAN, self.codebase.key)
        (records,) = scan([self.codebase], run.on_problem, run.on_progress)
        yield Batch(provenance, records)
        if provenance.key.startswith(FOLDER):
            folders = (key for key in run.writer.keys(Origin.SCANNED) if key.startswith(FOLDER))
            gone = {path_of(key): [Provenance(Kind.SCAN, key)] for key in folders if is_gone(key)}
            yield Missing(gone, [provenance])
