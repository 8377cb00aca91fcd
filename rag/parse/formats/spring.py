"""Spring Boot's process id: `4242 ---`."""

from rag.parse.dialects import Format

FORMAT = Format(prefix=r"\d{1,7}\ ---(?=\ )")
