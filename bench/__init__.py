"""Measures perfmill beside its peers. `make bench` runs it: see docs/benchmarks.md."""
