"""Rust: its panics and its compiler."""

from rag.parse.dialects import Language, frame_reader

LANGUAGE = Language(
    "rust",
    frame_reader(r"(?:at|-->) (?P<path>\S{1,400}\.rs):(?P<line>\d{1,9})(?::\d+)?$"),
    markers=("panicked at", "RUST_BACKTRACE", "Cargo.toml", "(os error "),
    frames_mean_exception=False,
    library=r".*/registry/src/[^/]+/([\w-]+?)-\d+\.",
    summary=r"aborting due to|[Cc]ould not compile|For more information about (?:this|an) error"
    r"|test failed, to rerun",
    runtime_path=r"/rustc/",
    noise=r"stack\ backtrace: | note:\ run\ with | \d{1,3}:\ {1,9}(?:0x|[\w<]{1,80}::)",
    failure_label=r"thread '[^']{0,80}' (?:\(\d+\) )?panicked at "
    r"(?:(?P<path>\S{1,300}\.rs)[:\d]*$)?",
)
