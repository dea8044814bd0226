"""Stance toward a named target: VTN and the commonsense graph, over the shared encoder."""
