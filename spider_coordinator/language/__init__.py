"""Process files: reading, checking and editing them, and their expressions."""
