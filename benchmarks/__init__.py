"""Benchmarks of semtype against its peers. Run `python -m benchmarks.run --help`."""
