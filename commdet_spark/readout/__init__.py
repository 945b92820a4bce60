"""From any method's labels to the result's tables."""
