"""The papers' claims, measured. Each claim is a module with `measure`, `tabulate` and `draw`."""
