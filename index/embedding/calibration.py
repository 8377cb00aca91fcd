"""Fixed pairs of texts that calibrate any model's cosines.

Models differ in what a cosine means: unrelated texts score about 0.1 under one and 0.7 under
another. Measuring both ends on these pairs lets one fitted ranking serve every model, and needs no
statistics from an index that may hold three records.
"""

import numpy as np

from index.embedding import Encoder

PAIRS = [
    (
        "postgres won't take new connections when traffic spikes",
        "postgres FATAL: sorry, too many clients already. Every connection slot is in use. "
        "Put a pooler in front of the database or raise max_connections.",
    ),
    (
        "my shell script says permission denied although the file is mine",
        "bash Permission denied. The script lacks the execute bit. Run chmod +x on it.",
    ),
    (
        "java app dies after some hours, heap something",
        "java OutOfMemoryError: Java heap space. Live objects no longer fit in the heap, often "
        "through a leak. Take a heap dump, then raise -Xmx if the use is legitimate.",
    ),
    (
        "browser blocks my fetch to another domain",
        "http Request blocked by CORS policy. The response has no Access-Control-Allow-Origin "
        "header. Allow the page's origin on the server.",
    ),
    (
        "how do I read a csv that has strange characters in python",
        "python UnicodeDecodeError: codec can't decode byte. The file is in another encoding "
        "than the one it was opened with. Pass the right encoding to open().",
    ),
    (
        "linker can't find a function that I declared in the header",
        "gcc undefined reference to symbol. No object file or library on the link line defines "
        "it. Add the library after the objects that use it.",
    ),
    (
        "can't write files though df shows free space",
        "linux No space left on device. The file system has run out of inodes or blocks. Check "
        "df -i and delete directories of many small files.",
    ),
    (
        "login tokens are rejected on one server only, clock maybe",
        "jwt Token used before issued. The verifier's clock is behind the issuer's. Synchronise "
        "time with NTP and allow a few seconds of leeway.",
    ),
]
QUESTIONS = [question for question, _ in PAIRS]
DOCUMENTS = [document for _, document in PAIRS]


def measure_scale(encoder: Encoder) -> tuple[float, float]:
    """Return the mean cosine of unrelated pairs, and of related ones."""
    cosines = encoder.encode(QUESTIONS, "query") @ encoder.encode(DOCUMENTS, "document").T
    related = np.eye(len(cosines), dtype=bool)
    return float(cosines[~related].mean()), float(cosines[related].mean())
