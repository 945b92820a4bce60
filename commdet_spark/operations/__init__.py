"""What users call, one to a file: each reads, calls a method or a score, and writes."""
