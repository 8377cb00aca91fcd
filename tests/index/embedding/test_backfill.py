"""What is embedded, in which order, and what is dropped if the index changes meanwhile."""

from index.provenance import ADDED
from index.store import vectors
from tests.support import WordEncoder, record
from whyerr.library import Library


class Interrupted(WordEncoder):
    """Something else happens while it is encoding."""

    def __init__(self, meanwhile):
        super().__init__()
        self.meanwhile = meanwhile

    def encode(self, texts, role):
        self.meanwhile()
        return super().encode(texts, role)


def count_vectors(library):
    return library.index.store.db.value("SELECT count(*) FROM vectors")


def test_documented_entries_come_first_and_then_the_newest(index):
    library = Library.open(index, encoder=(encoder := WordEncoder()))
    records = [record("first", documentation="Why."), record("second"), record("third")]
    library.writer.add(records, ADDED)
    sum(library.writer.embed())
    for text, message in zip(encoder.documents, ["first", "third", "second"], strict=True):
        assert message in text


def test_the_solutions_of_a_long_record_get_a_vector_of_their_own(index):
    library = Library.open(index, encoder=(encoder := WordEncoder()))
    long = record("the kiln is hot", documentation="Why. " * 500, solutions=["Fan it."])
    library.writer.add([long], ADDED)
    sum(library.writer.embed())
    whole, end = encoder.documents
    assert "Why." in whole and "Fan it." in end and "Why." not in end


def test_vectors_of_a_model_that_was_switched_meanwhile_are_dropped(library, index):
    library.writer.add([record("the kiln is hot")], ADDED)
    encoder = Interrupted(lambda: vectors.use_model(library.index.store, "another/model"))
    sum(Library.open(index, encoder=encoder).writer.embed())
    assert (library.reader.count_unembedded(), count_vectors(library)) == (1, 0)


def test_a_fix_that_was_erased_meanwhile_leaves_no_vector(library, index):
    saved = library.fix("Tighten it.", error="ERROR flange 7 came loose in the hopper")
    encoder = Interrupted(lambda: library.delete_fix(saved.id))
    sum(Library.open(index, encoder=encoder).writer.embed())
    assert encoder.documents and count_vectors(library) == 0
