"""The source for the three ErrLookup records that a new index starts with."""

from pathlib import Path

from index.provenance import Kind, Provenance
from whyerr.ingest.files import note_dataset_version
from whyerr.ingest.formats.files import FileReader
from whyerr.ingest.source import Batch, Run, Steps
from whyerr.ingest.validation import good_records

FOLDER = Path(__file__).parents[3] / "seeds"


class Seeds:
    def read(self, run: Run) -> Steps:
        files = FileReader(sorted(FOLDER.glob("*.txt")))
        yield Batch(
            Provenance(Kind.SEED), list(good_records(files, run.on_problem)), complete=False
        )
        note_dataset_version(run, files.dataset_version)
