"""Make records from source code, which is parsed and never run."""
