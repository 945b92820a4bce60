"""Whether the theory of the averaging protocol applies to a graph, and which method suits it."""
