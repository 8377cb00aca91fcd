"""The source for `scan`: the errors that one package or folder of code raises."""

from dataclasses import replace

from index.provenance import FOLDER, Kind, Origin, Provenance, is_gone, path_of
from whyerr.ingest.code.locating import locate
from whyerr.ingest.code.scanning import scan
from whyerr.ingest.code.spool import Spool
from whyerr.ingest.source import Batch, Missing, Run, Steps
from whyerr.ingest.validation import good_records


class Code:
    def __init__(self, target: str, repo: str | None = None, python: str | None = None) -> None:
        project = locate(target, python)
        self.project = replace(project, repo=repo or project.repo)

    def read(self, run: Run) -> Steps:
        records, provenance = Spool(), Provenance(Kind.SCAN, self.project.key)
        for done, items in enumerate(scan(self.project), 1):
            records += good_records(items, run.on_problem)
            run.on_progress(done, len(self.project.files))
        yield Batch(provenance, records)
        if provenance.key.startswith(FOLDER):
            folders = (key for key in run.writer.keys(Origin.SCANNED) if key.startswith(FOLDER))
            gone = {path_of(key): [Provenance(Kind.SCAN, key)] for key in folders if is_gone(key)}
            yield Missing(gone, [provenance])
