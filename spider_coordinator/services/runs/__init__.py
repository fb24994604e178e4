"""Starting, advancing, repairing, showing and purging runs."""
