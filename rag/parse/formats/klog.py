"""klog and glog: `E0102 15:04:05.000000  12 file.go:7]`."""

from rag.parse.dialects import Format

FORMAT = Format(prefix=r"(?P<letter>[IWEF])\d{4}\ [\d:.]{8,20}\ {1,9}\d{1,20}\ [^\s\]]{1,200}\]")
