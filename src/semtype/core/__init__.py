"""What every package builds on: tables, arrays, errors, threads, the JIT policy and files."""
