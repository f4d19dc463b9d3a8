"""What goes wrong across runs, grouped by cause."""
