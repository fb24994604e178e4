"""The published releases of modules."""
