"""Fitting and benchmarks. Run the modules with `python -m bench.NAME` from the checkout."""
