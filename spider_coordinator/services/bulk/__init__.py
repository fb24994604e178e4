"""One command for many runs: retry, move, skip or abort."""
