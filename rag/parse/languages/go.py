"""Go."""

from rag.parse.dialects import Language, frame_reader

LANGUAGE = Language(
    "go",
    frame_reader(r"(?P<path>\S{1,400}\.(?:go|s)):(?P<line>\d{1,9})(?: \+0x[0-9a-f]+.*)?$"),
    markers=("goroutine ", ".go:", "rpc error: code"),
    library=r".*/pkg/mod/[^@]*?([^/@]+)(?:/v\d+)?@",
    summary=r"exit status \d+$|FAIL\b",
    runtime_path=r".*/src/runtime/",
    noise=r"goroutine\ \d+\ \[ | created\ by\ | [\w./*()\[\]-]{1,300}\((?:[{0.].{0,400})?\)$",
)
